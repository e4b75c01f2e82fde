"""Timelines and saved profiles, which often repeat the steps of a better trace beside them."""

from collections.abc import Iterator

from tfprof_core.formats.content import read_content
from tfprof_core.formats.contract import Piece, ReadContext, Status
from tfprof_core.formats.timeline.reader import TIMELINE
from tfprof_core.formats.timeline.repeats import KnownSteps
from tfprof_core.runs.plan import Share

_SUPERSEDED = "other traces in this folder are read instead: they tell more"


def further_shares(kind: str, known: KnownSteps, context: ReadContext) -> Iterator[Share]:
    """The run's files of a deferred kind that add to the `known` steps. The rest are noted."""
    for path in context.run_files[kind]:
        with context.rejecting(path):
            if not known or (
                kind == TIMELINE.kind and not known.may_include(read_content(context.storage, path))
            ):
                yield Share(kind, (Piece(path),), work=0)
            else:
                context.note(path, Status.SKIPPED, _SUPERSEDED)
