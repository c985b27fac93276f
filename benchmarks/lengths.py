"""The built-in model's false-positive rate by segment length, on simulated audio with no whales.

Run `python -m benchmarks.lengths`. Each recording has its own place, recorder and confusers.
"""

from collections import defaultdict

import numpy as np
import soxr
import torch

from raywd.features import features_of
from raywd.features.base import MARGIN, RATE_HZ
from raywd.models.detector import ready_to_score
from raywd.models.finding import find_model
from raywd.simulation import record, varied_site

RECORDINGS = 150
LENGTHS_S = (1, 5, 20, 60, 240, 720)
# The longest takes this many recordings, to save time.
LONG_RECORDINGS = 50


def main():
    _, model = find_model("builtin", store="")
    features = features_of(model)
    detector = ready_to_score(model.weights, features.step_s, model.card.network)
    alarms = defaultdict(list)
    for number in range(RECORDINGS):
        seed, duration_s = (777, number), LENGTHS_S[-1 if number < LONG_RECORDINGS else -2]
        recording = record(duration_s + 1, site=varied_site(np.random.default_rng(seed)), seed=seed)
        audio = soxr.resample(recording.audio, recording.rate_hz, RATE_HZ)
        for length_s in LENGTHS_S[: LENGTHS_S.index(duration_s) + 1]:
            start = (duration_s - length_s) * RATE_HZ // 2
            segment = audio[start : start + MARGIN + length_s * RATE_HZ].copy()
            score = detector.score(features.compute(segment, recorded_rate_hz=recording.rate_hz))
            alarms[length_s].append(score.value >= model.card.threshold)
    print("| Segment | False alarms | Rate |\n|---|---|---|")
    for length_s, raised in alarms.items():
        print(f"| {length_s} s | {sum(raised)} of {len(raised)} | {np.mean(raised):.3f} |")


if __name__ == "__main__":
    torch.set_num_threads(1)
    main()
