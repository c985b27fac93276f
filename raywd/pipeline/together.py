"""Filling the tables of several feature sets from one reading of the audio."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress

import numpy as np
import pyarrow as pa

from raywd import timings
from raywd.columns import where
from raywd.fingerprint import fingerprint
from raywd.pipeline.mapping import work_off
from raywd.pipeline.planning import Backlog
from raywd.pipeline.stages.features import FeatureStage, JointFeatureStage
from raywd.pipeline.update import Redo, Tally, updating
from raywd.store.layout import Store


def map_together(
    stages: Sequence[FeatureStage], files: pa.Table, store: Store, redo: Redo
) -> list[Tally]:
    """`map_archive` for each, but a file that several of them have yet to begin is read once."""
    names = [fingerprint(stage.settings) for stage in stages]
    with timings.timed(FeatureStage.table), ExitStack() as held:
        # Every run takes leases in one order, so that no two wait for each other.
        updates = {
            name: held.enter_context(updating(stage, files, store, redo))
            for name, stage in sorted(dict(zip(names, stages, strict=True)).items())
        }
        shared = np.zeros(len(files), bool)
        unbegun = np.stack([each.unbegun for each in updates.values()], axis=1)
        for pattern in np.unique(unbegun[unbegun.sum(axis=1) > 1], axis=0):
            chosen = (unbegun == pattern).all(axis=1)
            shared |= chosen
            takers = {each.backlog.stage: each for each in compress(updates.values(), pattern)}
            for joint in JointFeatureStage.passes(list(takers)):
                backlog = Backlog(joint, where(files, chosen), np.ones(chosen.sum()), {})
                work_off(backlog, [takers[member] for member in joint.members])
        for each in updates.values():
            work_off(each.backlog.without(where(files, shared & each.unbegun)["file"]), [each])
            each.finish()
    return [updates[name].tally for name in names]
