"""Features for a surveyed archive."""

from collections.abc import Collection, Sequence

from raywd.features import FeatureSet
from raywd.pipeline.stages.features import FeatureStage
from raywd.pipeline.together import map_together
from raywd.pipeline.update import Tally
from raywd.workflows.survey import Survey


def extract_sets(
    found: Survey,
    sets: Sequence[FeatureSet],
    segment_s: float,
    files: Collection[str] | None = None,
) -> list[Tally]:
    """Do what each set's table lacks of these files, or of all, reading the audio once."""
    stages = [FeatureStage(found.archive, segment_s, each) for each in sets]
    return map_together(stages, found.rows(files), found.store, found.redo)
