"""The steps that a profiler holds, and their figures by node and executed op type."""

import dataclasses
import textwrap
from collections.abc import Iterator, Mapping

import numpy as np

from tfprof_core.accounting.figures import ROW_OF
from tfprof_core.accounting.memory import allocator_marks
from tfprof_core.accounting.names import NO_OP_TYPE, Names
from tfprof_core.accounting.nodes import node_figures
from tfprof_core.arrays import NO_INTS, Ints, sum_by
from tfprof_core.errors import UsageError
from tfprof_core.executions import BYTE_FIGURES, UNKNOWN, Executions, Kind, Memory, Outputs, Site
from tfprof_core.profiler.measures import ACCELERATOR, BYTES, CPU, FLOPS, MEASURES, RUNS, TIME
from tfprof_core.profiler.nodes import Nodes
from tfprof_core.profiler.packing import Packed
from tfprof_core.vocabulary import Memo, Vocabulary

# The executor's own start, and the wait for another task's tensor: neither is the model's work.
_NOT_NODES = ("_SOURCE", "RecvTensor")
_SCRATCH_BYTES = 30 << 20
_TYPE_BITS = 32
_LEFT_OUT, _UNSEEN = -1, -2


class _Names(Names):
    def op_type(self, site: Site) -> int:
        """A kernel has the type of the op that launched it."""
        return super().op_type(site) if site.kind == Kind.HOST else NO_OP_TYPE


class Steps:
    """Sums have a row for each of MEASURES and a column for each role.

    A role is a node's name with the op type that it ran as, empty if that is not recorded. Fusion
    can give one node several.
    """

    def __init__(self, nodes: Nodes) -> None:
        # glibc keeps freed memory up to the size of the largest block so far. Without this one,
        # it would return each step's scratch space to the system and fault it in again.
        np.empty(_SCRATCH_BYTES, np.uint8)
        self.sites = Vocabulary[Site]()
        self.roles = Vocabulary[tuple[str, str]]()
        self.lacks_streams = False
        # Rises whenever a step changes more than figures.
        self.revision = 0

        self._nodes = nodes
        self._packed: dict[int, list[Packed]] = {}
        self._names = _Names()
        self._role_numbers = Memo[int](self._number_role)
        self._latest_roles = NO_INTS, NO_INTS
        self._sums = np.zeros((len(MEASURES), 0), np.int64)
        self._node_of_site = NO_INTS
        self._records_by_site = NO_INTS
        self._merged_lanes: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._packed)

    @property
    def numbers(self) -> list[int]:
        return sorted(self._packed)

    def check_number(self, step: int) -> None:
        if step >= 0 and step not in self._packed:
            known = textwrap.shorten(", ".join(map(str, self.numbers)), 100) or "none"
            raise UsageError(f"step: there is no step {step}. Steps: {known}; -1 is their mean")

    def renumber(self, new_numbers: Mapping[int, int]) -> None:
        self._packed = {new_numbers.get(step, step): each for step, each in self._packed.items()}

    def add(self, step: int, executions: Executions) -> None:
        """Add one step's prepared executions, to those that it may hold already."""
        self._meet_sites(executions.site)
        self._records_by_site += np.bincount(executions.site, minlength=len(self.sites))
        is_node = self._node_of_site[executions.site] != _LEFT_OUT
        chosen = is_node & (executions.start_ns > 0)
        # Figures need neither of these, which are most of the cost of choosing rows.
        bare = dataclasses.replace(executions, outputs=Outputs(), memory=Memory())
        sums = self._sums_of(bare.where(chosen))
        self._sums = _widened(self._sums, len(self.roles))
        self._sums += sums
        self._packed.setdefault(step, []).append(Packed(executions, chosen))

    def executions(self, step: int) -> Iterator[Executions]:
        """Those of one step, or of all if `step` is negative, a RunMetadata's at a time."""
        for number in self.numbers if step < 0 else [step]:
            yield from map(Packed.unpack, self._packed[number])

    def sums(self, step: int) -> Ints:
        """Those of one step, or of all if `step` is negative."""
        if step < 0:
            return self._sums
        total: Ints = np.sum([self._sums_of(part) for part in self.executions(step)], axis=0)
        return total

    def high_water(self, step: int) -> dict[str, int]:
        """The most that each allocator held at once, in one step or, if negative, in any."""
        names, highest = self._names, dict[str, int]()
        for executions in self.executions(step):
            marks = allocator_marks(executions, names)
            for task, allocator, size in zip(
                marks.task, marks.allocator, marks.peak_bytes.tolist(), strict=True
            ):
                where = f" of {names.tasks[task]}" if len(names.tasks) > 1 else ""
                name = names.allocators[allocator] + where
                highest[name] = max(size, highest.get(name, UNKNOWN))
        return {name: size for name, size in sorted(highest.items()) if size != UNKNOWN}

    @property
    def coverage(self) -> float:
        named = self._node_of_site >= 0
        records = sum_by(self._node_of_site[named], self._records_by_site[named], len(self._nodes))
        needed = np.where(self._nodes.defined, 1, 2)
        return int(np.count_nonzero(records >= needed)) / (len(needed) + 1e-10)

    def lane(self, site: Site) -> str:
        """tfprof's name for a lane. It knows a device's streams by the lane that merges them."""
        merged = self._merged_lanes.get(site.device) if site.kind != Kind.HOST else None
        return (merged or site.lane).lower()

    def _meet_sites(self, site: Ints) -> None:
        """Find or add the node of each site that runs for the first time."""
        known = len(self._node_of_site)
        if added := self.sites.values[known:]:
            self._node_of_site = np.append(self._node_of_site, [_UNSEEN] * len(added))
            self._records_by_site = _widened(self._records_by_site, len(self.sites))
            merged = (each for each in added if "stream:all" in each.lane.lower())
            self._merged_lanes |= {each.device: each.lane for each in merged}
        for number in dict.fromkeys(site[self._node_of_site[site] == _UNSEEN].tolist()):
            self._node_of_site[number] = self._node_id(self.sites[number])

    def _node_id(self, site: Site) -> int:
        if not site.node or (site.node in _NOT_NODES and site.node not in self._nodes.by_name):
            return _LEFT_OUT
        node = self._nodes.get_or_add(site.node, site.op_type or site.node)
        if site.kind == Kind.HOST and self.lane(site) not in node.devices:
            node.devices += (self.lane(site),)
        self.revision += 1
        return node.id

    def _roles_of(self, keys: Ints) -> Ints:
        # Most steps run the same nodes as the one before.
        if not np.array_equal(keys, self._latest_roles[0]):
            self._latest_roles = keys, self._role_numbers.column(keys.tolist())
        return self._latest_roles[1]

    def _number_role(self, key: int) -> int:
        node, op_type = divmod(key, 1 << _TYPE_BITS)
        self.revision += 1
        return self.roles.number((self._names.nodes[node], self._names.op_types[op_type]))

    def _sums_of(self, executions: Executions) -> Ints:
        if not len(executions):
            return np.zeros((len(MEASURES), len(self.roles)), np.int64)
        rows = node_figures(executions, self._names)
        role = self._roles_of(rows.node << _TYPE_BITS | rows.op_type)
        figures = rows.figures.summed_by(role, len(self.roles))
        self.lacks_streams |= bool(figures.incomplete[ROW_OF["accelerator_ns"]].any())

        sums = np.zeros((len(MEASURES), len(self.roles)), np.int64)
        for measure, name in zip(BYTES, BYTE_FIGURES, strict=True):
            sums[measure.row] = figures.of(name)
        sums[TIME.row] = figures.of("time_ns") // 1000
        sums[CPU.row] = figures.of("host_ns") // 1000
        sums[ACCELERATOR.row] = sums[TIME.row] - sums[CPU.row]
        sums[FLOPS.row] = figures.of("flops")
        sums[RUNS.row] = figures.of("executions")
        return sums


def _widened(values: Ints, columns: int) -> Ints:
    missing = columns - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)]) if missing else values
