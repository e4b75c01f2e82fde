"""Timelines and saved profiles, which often repeat the steps of a better trace beside them."""

import pyarrow as pa

from tfprof_core.formats.content import read_content
from tfprof_core.formats.contract import Piece, ReadContext, Status
from tfprof_core.formats.timeline.reader import TIMELINE
from tfprof_core.formats.timeline.repeats import KnownSteps
from tfprof_core.runs.plan import Batch, Share
from tfprof_core.runs.reduce import RunState, reduce_batch
from tfprof_core.runs.staging import Staging
from tfprof_core.storage import Storage

_SUPERSEDED = "the RunMetadata or XPlane files in this folder are read instead: they tell more"


def with_deferred_files(
    state: RunState, steps: pa.Table | None, source: Storage, staging: Staging
) -> RunState:
    """Read those that add to the `steps` of the run's other files, and note the rest."""
    surveyed, context = state.surveyed, ReadContext(source)
    known = None if steps is None else KnownSteps(steps)
    shares = []
    for kind in surveyed.deferred_kinds:
        for path in surveyed.files_by_kind[kind]:
            with context.rejecting(path):
                if known is None or (
                    kind == TIMELINE.kind and not known.may_include(read_content(source, path))
                ):
                    shares.append(Share(kind, (Piece(path),), work=0))
                else:
                    context.note(path, Status.SKIPPED, _SUPERSEDED)
    if shares:
        state = state.merged(reduce_batch(Batch(surveyed, tuple(shares), False), source, staging))
    return state.merged(RunState(surveyed, notes=context.notes))
