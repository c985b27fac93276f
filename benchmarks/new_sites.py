"""Accuracy at a site that training never heard, on six simulated deployments.

Run `python -m benchmarks.new_sites FOLDER`. A rerun in the same folder continues.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

import raywd

FILES, SECONDS, FINE_TUNING_LABELS = 100, 20, 50
RECIPES = {
    "`rms5`, window 512, as published": {"feature_sets": "rms5-512", "readout": "last"},
    "Default recipe": {"feature_sets": "contrast-512"},
    "`rms5`, window 2048, as published": {"feature_sets": "rms5-2048", "readout": "last"},
}
SNR_EDGES_DB = [0, 6, 10, 15, 20, 40]


def scored(audio, store, models):
    """The truth about each file, with its score from its own deployment's model."""
    truth, tables = pd.read_csv(audio.labels), []
    for site, model in zip(sorted(set(truth["deployment"])), models, strict=True):
        result = raywd.detect(Path(audio.archive, site), store, model=model)
        table = pd.read_parquet(
            result.output, columns=["file", "score", "present"], filters=[("deployment", "=", site)]
        )
        tables.append(table.assign(file=table["file"].str.removeprefix(f"{audio.archive}/")))
    return truth.merge(pd.concat(tables), on="file")


def from_scratch(audio, store, options):
    torch.set_num_threads(1)
    study = raywd.study(
        audio.archive, store, audio.labels, split="deployment", segments=240, **options
    )
    return scored(audio, store, study.comparisons[0].models)


def fine_tuned(audio, store, labels):
    torch.set_num_threads(1)
    models = []
    for site, own in labels.groupby("deployment"):
        own[["file", "label", "group"]].to_csv(store / f"{site}.csv", index=False)
        models.append(
            raywd.train(audio.archive, store, store / f"{site}.csv", from_model="builtin").output
        )
    return scored(audio, store, models)


def show(title, tables):
    bins = pd.IntervalIndex.from_breaks(SNR_EDGES_DB, closed="left")
    columns = [
        "Error",
        "Worst site",
        "AUC",
        "Recall",
        "FPR",
        *(f"{each.left}-{each.right} dB" for each in bins),
    ]
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, table in tables.items():
        table = table.astype({"present": bool})
        wrong, whales = table["present"] != table["label"], table[table["label"] == 1]
        figures = [
            wrong.mean(),
            wrong.groupby(table["deployment"]).mean().max(),
            roc_auc_score(table["label"], table["score"]),
            whales["present"].mean(),
            table["present"][table["label"] == 0].mean(),
            *whales["present"].groupby(pd.cut(whales["snr_db"], bins), observed=False).mean(),
        ]
        print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def main(folder):
    audio = raywd.simulate(
        folder / "audio", mix="hard", deployments=6, files=FILES, duration=SECONDS, seed=101
    )
    store, truth = folder / "store", pd.read_csv(audio.labels)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        tables = dict(
            zip(
                RECIPES,
                pool.map(partial(from_scratch, audio, store), RECIPES.values()),
                strict=True,
            )
        )
    builtin = scored(audio, store, ["builtin"] * 6)
    show(f"Leaving one site out, {len(truth)} files", tables | {"Built-in model": builtin})

    labels = truth.groupby("deployment").head(FINE_TUNING_LABELS)
    tuned = fine_tuned(audio, store, labels)
    rest = {
        "Built-in model": builtin,
        f"Fine-tuned on {FINE_TUNING_LABELS} labels from the site": tuned,
    }
    rest = {name: table[~table["file"].isin(labels["file"])] for name, table in rest.items()}
    show(f"The other {len(truth) - len(labels)} files", rest)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
