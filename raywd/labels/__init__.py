"""Annotation formats, and the examples that annotations make of segments.

Audio that nobody reviewed is never a negative, and what is ambiguous is an error with its row.
"""

from raywd.labels.examples import label_segments
from raywd.labels.label import Label, Labels, Verdict
from raywd.labels.labelling import Example, Labelling
from raywd.labels.reading import read_labels

__all__ = ["Example", "Label", "Labelling", "Labels", "Verdict", "label_segments", "read_labels"]
