"""From the input flags of tfprof's commands to a profiler."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import click

from tfprof_beam.inputs.reading import RunReading
from tfprof_core.errors import BadInputError, UsageError
from tfprof_core.executions import Step
from tfprof_core.formats.catalog import identify
from tfprof_core.formats.content import read_content
from tfprof_core.formats.contract import Status
from tfprof_core.formats.events import EVENTS
from tfprof_core.formats.outcomes import NO_TIMINGS
from tfprof_core.formats.step_stats import Clock
from tfprof_core.graphs.embedded import event_graphs
from tfprof_core.graphs.files import GRAPH, OP_LOG
from tfprof_core.arguments import reading
from tfprof_core.profiler.option_builder import TRAINABLE_VARIABLES
from tfprof_core.profiler.profiler import Profiler
from tfprof_core.profiler.saved.files import SAVED_PROFILE, latest_first
from tfprof_core.protos.op_log_pb2 import OpLogEntry, OpLogProto
from tfprof_core.runs.run import Run
from tfprof_core.storage import LOCAL, FileInfo


@dataclass
class Inputs:
    """A folder may stand for the graph's path, the steps' or both."""

    folder: str = ""
    profile_path: str = ""
    graph_path: str = ""
    run_meta_path: str = ""
    op_log_path: str = ""
    checkpoint_path: str = ""

    def load(self) -> Profiler:
        graph, steps = self.graph_path or self.folder, self.run_meta_path or self.folder
        if self.profile_path and (graph or steps):
            raise BadInputError(
                "--profile_path holds a graph and steps of its own: give it alone, "
                "or give --graph_path and --run_meta_path"
            )
        if not (self.profile_path or graph or steps):
            raise UsageError("give a run's folder, --graph_path, --run_meta_path or --profile_path")
        if os.path.isdir(steps):
            graph = graph or steps
        saved = self.profile_path or _only_saved_profile(steps)
        profiler = Profiler.from_file(saved) if saved else Profiler()
        if graph and not saved:
            _add_graph(profiler, graph, required=bool(self.graph_path))
        if steps and not saved:
            _add_steps(profiler, steps, required=bool(self.run_meta_path))
        for path in [self.op_log_path] if self.op_log_path else _files_of(graph, OP_LOG.kind):
            with reading(path):
                profiler.add_graph(None, read_content(LOCAL, path))
        if not profiler.node_count:
            raise BadInputError(
                f"{graph or steps}: holds no graph and no step; name the folder of a single run"
            )
        if self.checkpoint_path:
            profiler.add_checkpoint(self.checkpoint_path)
        return profiler


def _reading_of(path: str) -> RunReading:
    """Of a file, or of the files directly in a folder."""
    with reading(path):
        paths = [entry.path for entry in os.scandir(path)] if os.path.isdir(path) else [path]
        files = [
            FileInfo(x, os.path.getsize(x), os.path.getmtime(x))
            for x in filter(os.path.isfile, paths)
        ]
    return RunReading(Run("", path, files))


def _files_of(folder: str, kind: str) -> list[str]:
    return _reading_of(folder).context.run_files.get(kind, []) if os.path.isdir(folder) else []


def _only_saved_profile(folder: str) -> str:
    """The latest profile_N of a folder that has no other steps. It holds the earlier ones."""
    saved = latest_first(_files_of(folder, SAVED_PROFILE.kind))
    first = next(_reading_of(folder).executions(), None) if saved else None
    return saved[0] if first and first.steps[0].path in saved else ""


def _is_event_file(path: str) -> bool:
    return identify(LOCAL, path) is EVENTS


def _add_graph(profiler: Profiler, path: str, required: bool) -> None:
    paths = [path]
    if os.path.isdir(path):
        # A checkpoint's graph has the saver's nodes too, so it is second choice.
        paths = sorted(_files_of(path, GRAPH.kind), key=lambda each: each.endswith(".meta"))
        paths += reversed(_files_of(path, EVENTS.kind))
    for each in paths:
        with reading(each):
            if _is_event_file(each):
                for graph_def, trainable in event_graphs(LOCAL, each):
                    entries = [
                        OpLogEntry(name=x, types=[TRAINABLE_VARIABLES]) for x in trainable or ()
                    ]
                    profiler.add_graph(graph_def, OpLogProto(log_entries=entries))
            else:
                profiler.add_graph(read_content(LOCAL, each))
        if profiler.node_count:
            return
    if required:
        raise BadInputError(f"{path}: holds no graph")


def _add_steps(profiler: Profiler, listed: str, required: bool) -> None:
    paths = [listed] if os.path.exists(listed) else list(filter(None, listed.split(",")))
    for path in paths:
        before = len(profiler.steps)
        if os.path.isdir(path) or _is_event_file(path):
            _add_run(profiler, path, keep_numbers=len(paths) == 1)
        else:
            with reading(path), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* is not added")
                profiler.add_step(before, read_content(LOCAL, path))
        if len(profiler.steps) > before:
            click.echo(f"run graph coverage: {profiler.coverage:.2f}", err=True)
        elif required:
            raise BadInputError(f"{path}: {NO_TIMINGS}")
        elif profiler.node_count:
            warnings.warn(f"{path}: {NO_TIMINGS}", stacklevel=1)


def _add_run(profiler: Profiler, path: str, keep_numbers: bool) -> None:
    run = _reading_of(path)
    run.context.sites, run.context.clock = profiler.sites, Clock.TFPROF
    batches = list(run.executions())
    for file, status, reason, *_ in run.verdicts():
        if status is Status.REJECTED:
            raise BadInputError(f"{file}: {reason}")
        if status is Status.PARTIAL:
            warnings.warn(f"{file}: {reason}", stacklevel=1)
    steps = [step for batch in batches for step in batch.steps]
    numbers = _step_numbers(steps, len(profiler.steps), keep_numbers)
    for batch in batches:
        profiler.add_executions([next(numbers) for _ in batch.steps], batch)


def _step_numbers(steps: list[Step], first: int, keep_numbers: bool) -> Iterator[int]:
    """The user's own numbers if they tell the steps apart, or else a count from `first`."""
    own = [step.number for step in steps if step.number is not None and step.number >= 0]
    if keep_numbers and len(set(own)) == len(steps):
        return iter(own)
    keys = [(step.number or 0, step.path, step.position) for step in steps]
    rank = {key: number for number, key in enumerate(sorted(keys), first)}
    return map(rank.__getitem__, keys)
