"""Train a detector from weak labels.

A model's folder is named by its data and settings, so the same call resumes or returns it.
"""

import dataclasses
import hashlib
import logging
from dataclasses import dataclass
from typing import Any

import safetensors.torch
from pydantic import TypeAdapter

import raywd
from raywd.commands.survey import ArchiveResult, Survey, survey
from raywd.errors import RaywdError, UsageError
from raywd.features import feature_set
from raywd.fingerprint import fingerprint
from raywd.labels import read_labels
from raywd.learning.checkpoint import Checkpoint
from raywd.learning.detection import DetectionObjective
from raywd.learning.metrics import Assessment, assess, choose_threshold
from raywd.learning.training_set import Split, extracted_segments, planned_segments
from raywd.models.finding import MODELS, find_model
from raywd.models.folder import CARD, Card, Model
from raywd.pipeline import cluster
from raywd.pipeline.mapping import Tally
from raywd.pipeline.stages.features import FeatureStage
from raywd.pipeline.training import run_training
from raywd.settings.base import PathOrUri
from raywd.settings.training import LoopSettings, NetworkSettings, TrainSettings
from raywd.store.layout import write_json
from raywd.store.lease import Lease

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrainResult(ArchiveResult):
    """The figures are from the validation split, which also chose the epoch and the threshold."""

    auc: float | None
    accuracy: float | None
    recall: float | None
    fpr: float | None
    precision: float | None
    threshold: float
    epochs: int
    best_epoch: int
    validation: Assessment
    labels: dict[str, Any]

    def describe(self) -> str:
        heading = f"Validation, with the weights of epoch {self.best_epoch} of {self.epochs}:"
        return f"{heading}\n{self.validation.describe()}\n{super().describe()}"


@cluster.scope()
def train(archive: PathOrUri, out: PathOrUri, labels: PathOrUri, **options: Any) -> TrainResult:
    """Extract what the labels cover, and train. Options are `TrainSettings`' fields."""
    settings = TrainSettings.check({"archive": archive, "out": out, "labels": labels, **options})
    parent = find_model(settings.from_model, store=settings.out)[1] if settings.from_model else None
    settings = _inheriting(settings, parent.card) if parent else settings
    found, tally, split = _prepare(settings)
    for line in split.labelling.describe():
        log.info("%s", line)

    objective = DetectionObjective(
        tally.table.folder,
        feature_set(settings.features, settings.window),
        NetworkSettings.taken_from(settings),
        split.bags(split.training),
        split.bags(split.validation),
        parent.weights if parent else None,
        settings.augment and settings.features == "contrast",
        settings.cache_mb << 20,
    )
    loop = LoopSettings.taken_from(settings)
    recipe = {
        "table": tally.table.fingerprint,
        "data": _data_fingerprint(found, objective),
        "from": parent and parent.fingerprint,
        "augment": objective.augment,
        **objective.settings.model_dump(),
        **loop.model_dump(),
    }
    folder, state = (
        place(MODELS, fingerprint(recipe)) for place in (found.store.folder, found.store.state)
    )
    with Lease(state / "lease", purpose=str(folder)):
        write_json(state / "settings.json", recipe)
        if (folder / CARD).exists():
            log.info("This model has been trained already")
            model = Model.load(folder)
        else:
            trained = run_training(objective, loop, state, workers=settings.workers)
            model = _finished(trained, objective, split, settings, recipe)
        model.save(folder)

    validation = TypeAdapter(Assessment).validate_python(model.card.validation)
    return TrainResult(
        output=str(folder),
        **{name: getattr(validation, name) for name in validation.intervals},
        threshold=model.card.threshold,
        epochs=len(model.card.training["history"]),
        best_epoch=model.card.training["best_epoch"],
        validation=validation,
        labels=split.labelling.summary(),
        **found.figures(tally),
    )


def _inheriting(settings: TrainSettings, parent: Card) -> TrainSettings:
    """Fine-tuning keeps whatever the weights depend on."""
    kept = {"features": parent.features, "window": parent.window, **parent.network.model_dump()}
    for name in settings.model_fields_set & kept.keys() - {"dropout"}:
        if getattr(settings, name) != kept[name]:
            raise UsageError(f"{settings.from_model} has {name} {kept[name]}, which cannot change")
    return settings.model_copy(
        update={name: kept[name] for name in kept.keys() - settings.model_fields_set}
    )


def _prepare(settings: TrainSettings) -> tuple[Survey, Tally, Split]:
    """Labels are read, matched and split before any audio is, so that their faults show at once."""
    labels = read_labels(settings)
    found = survey(settings)
    if not any(recording.stretches for recording in found.recordings):
        causes = found.scanned.failed | found.scanned.left | found.scanned.notes
        raise RaywdError("there is no audio to train on; {}: {}".format(*min(causes.items())))
    planned = planned_segments(found.recordings, settings.segment)
    wanted = Split.of(labels, planned, settings, settings.seed).labelled_files

    features = feature_set(settings.features, settings.window)
    stage = FeatureStage(found.archive, settings.segment, features)
    chosen = [each for each in found.recordings if each.file in wanted or each.error]
    tally = found.map(stage, [stage.input_for(recording) for recording in chosen])
    committed = tally.table.committed()
    records = {file: committed.get(file, []) for file in wanted}
    segments = extracted_segments(planned, tally.table.folder, records)
    return found, tally, Split.of(labels, segments, settings, settings.seed)


def _data_fingerprint(found: Survey, objective: DetectionObjective) -> str:
    stamps = {recording.file: recording.stamp for recording in found.recordings}
    return fingerprint(
        [
            [
                (bag.present, [(stamps[each.file], each.offset_s) for each in bag.places])
                for bag in side
            ]
            for side in (objective.training, objective.validation)
        ]
    )


def _finished(
    trained: Checkpoint,
    objective: DetectionObjective,
    split: Split,
    settings: TrainSettings,
    recipe: dict[str, Any],
) -> Model:
    """The best epoch's weights, with a threshold and figures from the validation split."""
    weights = safetensors.torch.save(trained.best)
    scores = objective.validation_scores(trained.best)
    threshold = choose_threshold([bag.present for bag in objective.validation], scores)
    validation = assess(split.validation, scores, threshold=threshold, seed=settings.seed)
    card = Card(
        features=settings.features,
        window=settings.window,
        segment_s=settings.segment,
        network=objective.settings,
        threshold=threshold,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        validation=dataclasses.asdict(validation),
        training={
            "raywd": raywd.__version__,
            "settings": recipe,
            "examples": len(objective.training),
            "best_epoch": trained.best_epoch,
            "history": trained.history,
            "validation_scores": scores,
            "validation_labels": [bag.present for bag in objective.validation],
        },
    )
    return Model(card, weights)
