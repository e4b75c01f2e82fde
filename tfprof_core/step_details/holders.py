"""Who held an allocator's memory at its highest mark in a step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfprof_core.accounting.intervals import groups_of
from tfprof_core.accounting.names import Names
from tfprof_core.arrays import Ints, sum_by
from tfprof_core.executions import Executions


class Holders(NamedTuple):
    task: str
    allocator: str
    site: Ints
    held_bytes: Ints


def peak_holders(step: Executions) -> Iterator[Holders]:
    """For each allocator of one step that has allocation records."""
    memory, names = step.memory, Names()
    site = step.site[memory.execution[memory.change_owner]]
    task, allocator = step.sites.derive(names.task)[site], memory.allocator[memory.change_owner]
    order = np.argsort(memory.change_ns, kind="stable")
    for rows in groups_of((task * len(memory.allocators) + allocator)[order], order):
        until_peak = rows[: np.cumsum(memory.change_bytes[rows]).argmax() + 1]
        held = sum_by(site[until_peak], memory.change_bytes[until_peak], len(step.sites))
        holding = np.flatnonzero(held > 0)
        owner = names.tasks[task[rows[0]]], memory.allocators[allocator[rows[0]]]
        yield Holders(*owner, holding, held[holding])
