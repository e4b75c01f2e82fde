"""Reading one run in this process, for the commands that print and start no job."""

import itertools
from collections import Counter
from collections.abc import Iterator

from tfprof_beam.filesystems import storage_for
from tfprof_core.accounting.intervals import step_extents
from tfprof_core.executions import Executions
from tfprof_core.formats.contract import Note, Piece, Status
from tfprof_core.formats.outcomes import notes_by_path, outcome
from tfprof_core.formats.timeline.repeats import KnownSteps
from tfprof_core.runs.deferred import further_shares
from tfprof_core.runs.plan import Share, survey
from tfprof_core.runs.reduce import read_shares
from tfprof_core.runs.run import Run


class RunReading:
    def __init__(self, run: Run) -> None:
        storage = storage_for(run.source)
        self._run = run
        self._surveyed = survey(run, storage)
        self._known = KnownSteps()
        self._steps = Counter[str]()
        self.context = self._surveyed.context(storage)

    def executions(self) -> Iterator[Executions]:
        files, deferred = self._surveyed.files_by_kind, self._surveyed.deferred_kinds
        first = [kind for kind in files if kind not in deferred]
        yield from self._read([Share(kind, tuple(map(Piece, files[kind])), 0) for kind in first])
        for kind in deferred:
            yield from self._read(list(further_shares(kind, self._known, self.context)))

    def _read(self, shares: list[Share]) -> Iterator[Executions]:
        for item in read_shares(shares, self.context):
            if isinstance(item, Executions):
                self._steps.update(step.path for step in item.steps)
                if self._surveyed.deferred_kinds:
                    first_ns, last_ns, _ = step_extents(item)
                    self._known.add(first_ns // 1000, last_ns - first_ns)
                yield item

    def verdicts(self) -> list[Note]:
        """What became of each file, once `executions` has run out."""
        paths = itertools.chain(*self._surveyed.files_by_kind.values())
        notes: dict[str, list[Note]] = {path: [] for path in paths}
        notes |= notes_by_path(self.context.notes)
        read = [Note(path, *outcome(its, self._steps[path])) for path, its in notes.items()]
        aside = self._run.set_aside.items()
        return read + [Note(file.path, Status(was), why) for file, (was, why) in aside]
