"""What the summary takes from each execution."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfprof_core.accounting.intervals import step_extents
from tfprof_core.arrays import Bools, Ints, any_by
from tfprof_core.executions import Executions, Site
from tfprof_core.formats.lanes import Role
from tfprof_core.formats.repeats import find_counted
from tfprof_core.summarizer.rows import Row, role_of, row_of_node, row_of_record
from tfprof_core.summarizer.summary import StepOrder
from tfprof_core.vocabulary import Vocabulary


class Samples(NamedTuple):
    """The kept records of whole steps: in step order, then file order."""

    counts: Sequence[int]  # records per step
    row: Ints
    time_ns: Ints
    memory: Ints | None  # None where the format does not record it


class Sampler:
    """Keep one for many batches: it remembers each site's row, as a number in `rows`."""

    def __init__(self, rows: Vocabulary[Row]) -> None:
        self._rows = rows
        self._devices = Vocabulary[str]()
        self._events = Vocabulary[tuple[str, str]]()

    def samples(self, executions: Executions) -> Samples:
        kept = self._kept(executions)
        chosen = slice(None) if kept.all() else kept
        if executions.occupied_us is None:
            describe, time_ns = self._node_row, executions.own_ns[chosen]
        else:
            describe, time_ns = self._record_row, executions.occupied_us[chosen] * 1000
        memory = executions.allocated_bytes
        ends = np.searchsorted(executions.step[chosen], np.arange(len(executions.steps) + 1))
        return Samples(
            np.diff(ends).tolist(),
            executions.sites.derive(describe)[executions.site[chosen]],
            time_ns,
            None if memory is None else memory[chosen],
        )

    def _kept(self, executions: Executions) -> Bools:
        """Each event once. As in the original, `stream:all` speaks for a device's streams."""
        if executions.counted.all():
            return executions.counted
        sites, site, step = executions.sites, executions.site, executions.step
        role = sites.derive(_role)[site]
        if not (role == Role.ALL_STREAMS).any():
            return executions.counted
        device = sites.derive(self._device)[site]
        view = step * len(self._devices) + device
        spoken_for = any_by(view, role == Role.ALL_STREAMS, int(view.max()) + 1)[view]
        role[spoken_for & (role == Role.STREAM)] = Role.WAITS
        event = sites.derive(self._event)[site]
        return find_counted(step, role, event, executions.start_ns, executions.duration_ns)

    def _node_row(self, site: Site) -> int:
        return self._rows.number(row_of_node(site))

    def _record_row(self, site: Site) -> int:
        return self._rows.number(row_of_record(site))

    def _device(self, site: Site) -> int:
        return self._devices.number(site.device)

    def _event(self, site: Site) -> int:
        return self._events.number((site.device, site.recorded_name))


def _role(site: Site) -> int:
    return role_of(site.lane)


def step_orders(executions: Executions) -> list[StepOrder]:
    """The order of the table `steps`: by start, number, file and place, unknowns last."""
    first, _, found = step_extents(executions)
    return [
        (
            start_ns // 1000 if known else math.inf,
            math.inf if step.number is None else step.number,
            step.path,
            step.position,
        )
        for step, start_ns, known in zip(executions.steps, first.tolist(), found, strict=True)
    ]
