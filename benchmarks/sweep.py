"""A sweep with ASHA against the same grid run in full, on simulated audio.

Run `python -m benchmarks.sweep`. Epochs are counted, not timed.
"""

import tempfile
from pathlib import Path

import raywd
from raywd.pipeline import cluster

GRID = {
    "channels": [8, 15],
    "levels": [4, 8],
    "kernel": [10, 15],
    "learning_rate": [0.1, 0.01, 0.001, 0.0001],
}
EPOCHS = 24


def main(folder):
    audio = raywd.simulate(folder / "audio", mix="hard", deployments=6, files=50, duration=8)
    options = {
        "grid": GRID,
        "epochs": EPOCHS,
        "patience": EPOCHS,
        "window": 2048,
        "batch_size": 16,
        "test": 0.3,
    }
    print("| Sweep | Epochs | Best validation loss | Its test AUC |\n|---|---|---|---|")
    for title, asha in (("Every trial in full", False), ("ASHA", True)):
        result = raywd.tune(audio.archive, folder / "store", audio.labels, asha=asha, **options)
        loss, auc = result.leaderboard[0]["validation_loss"], result.test.cells()[2]
        print(f"| {title} | {result.epochs} | {loss:.3f} | {auc} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, cluster.scope():
        main(Path(scratch))
