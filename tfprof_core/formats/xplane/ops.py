"""Which events are executions of ops, and of which."""

import itertools
import re
from typing import Any

import numpy as np

from tfprof_core.arrays import Ints
from tfprof_core.executions import Kind, Site
from tfprof_core.formats.xplane.distinct import distinct_rows
from tfprof_core.formats.xplane.events import Events
from tfprof_core.formats.xplane.names import DATASET, Label, kernel_node, read_site
from tfprof_core.formats.xplane.nesting import enclosing
from tfprof_core.formats.xplane.programs import Programs
from tfprof_core.formats.xplane.tracks import HOST_DEVICE, HOST_LANE, View
from tfprof_core.vocabulary import Vocabulary

_LABEL_STATS = ("tf_op", "level 0", "name", "hlo_op", "hlo_module", "program_id")
_EAGER_CALL = re.compile(r"EagerLocalExecute: ")
_EAGER_KERNEL = re.compile(r"EagerKernelExecute$")
_FUNCTION_RUN = re.compile(r"FunctionRun$")
_OP_TYPE = re.compile(r"[A-Z]\w{0,200}")


def find_sites(events: Events, programs: Programs, launch: Ints, sites: Vocabulary[Site]) -> Ints:
    """Each event's site, or -1 if it is not an op."""
    site = _labelled_sites(events, programs, sites)
    kernels = np.flatnonzero(launch >= 0)
    calls = launch[kernels]
    # A driver call repeats its kernel's label, and may be made inside the op that it belongs to.
    site[events.having("correlation_id") & events.on(View.THREAD)] = -1
    _add_eager_ops(events, site, sites)
    op = enclosing(events.parent, site >= 0)[calls]

    def owned(kernel: int, owner: int) -> int:
        mine, its = sites[kernel], sites[owner]
        return sites.number(mine._replace(node=its.node, op_type=its.op_type))

    def launching(kernel: int, call: int, is_shared: int) -> int:
        # The launch of a whole graph of kernels belongs to none of them.
        name = events.texts[call]
        node, op_type = (kernel_node(name), "") if is_shared else sites[kernel][:2]
        return sites.number(Site(node, op_type, HOST_DEVICE, Kind.HOST, HOST_LANE, name))

    adopted = (op >= 0) & (sites.derive(_has_type)[site[kernels]] == 0)
    pairs, which = distinct_rows([site[kernels[adopted]], site[op[adopted]]])
    site[kernels[adopted]] = np.array(list(map(owned, *pairs)), np.int64)[which]

    kernels, calls = kernels[op < 0], calls[op < 0]
    launches, which = distinct_rows(
        [site[kernels], events.name_of(calls), (np.bincount(calls)[calls] > 1).astype(np.int64)]
    )
    site[calls] = np.array(list(map(launching, *launches)), np.int64)[which]
    return site


def _add_eager_ops(events: Events, site: Ints, sites: Vocabulary[Site]) -> None:
    """Recent TensorFlow shows an eager op only as the runtime's call of a kernel."""
    is_kernel = events.named(_EAGER_KERNEL)
    if not is_kernel.any():
        return
    # One that shows an op, or hands its work to another thread, is counted there.
    is_op = np.append(sites.derive(_is_stage) == 0, False)[site]
    shown = enclosing(events.parent, is_kernel)[is_op | events.named(_FUNCTION_RUN)]
    is_kernel[shown[shown >= 0]] = False
    call = enclosing(events.parent, events.named(_EAGER_CALL))
    rows = np.flatnonzero(is_kernel & (call >= 0))

    def number(name: int) -> int:
        op = events.texts[name].partition(" ")[2]
        if not _OP_TYPE.fullmatch(op):
            return -1
        return sites.number(Site(op, op, HOST_DEVICE, Kind.HOST, HOST_LANE, op))

    (names,), which = distinct_rows([events.name_of(call[rows])])
    site[rows] = np.array(list(map(number, names)), np.int64)[which]


def _is_stage(site: Site) -> bool:
    return site.op_type == DATASET


def _has_type(site: Site) -> bool:
    return bool(site.op_type)


def _labelled_sites(events: Events, programs: Programs, sites: Vocabulary[Site]) -> Ints:
    tracks = Vocabulary(events.tracks)
    absent = np.broadcast_to(np.int32(0), len(events))
    stats: dict[str, Any] = {
        name: events.column(name, 0).astype(np.int32) if events.states(name) else absent
        for name in _LABEL_STATS
    }
    if (is_module := events.on(View.MODULES)).any():
        module = enclosing(events.parent, is_module)
        stats["hlo_module"] = np.where(module < 0, stats["hlo_module"], events.name_of(module))
    (track, *texts), which = distinct_rows(
        [tracks.numbers(events.tracks)[events.track], events.name_of(...), *stats.values()]
    )
    labels = map(Label, *(map(events.texts.values.__getitem__, column) for column in texts))
    found = map(
        read_site, map(tracks.values.__getitem__, track), labels, itertools.repeat(programs)
    )
    return np.array([-1 if site is None else sites.number(site) for site in found], np.int64)[which]
