"""The rows of the tables that only a capture fills."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tfprof_core.accounting.names import NO_OP_TYPE, Names
from tfprof_core.accounting.nodes import node_figures
from tfprof_core.arrays import Ints, renumber, sum_by
from tfprof_core.executions import UNKNOWN, Executions, Step
from tfprof_core.formats.contract import TableRows
from tfprof_core.formats.xplane.steps import Marker
from tfprof_core.formats.xplane.tables import CAPTURE_STEPS, NODE_TRAFFIC, OUTSIDE_STEPS
from tfprof_core.storage import printable


@dataclass
class JoinedStep:
    """A step, with what each host says of it."""

    step: Step
    markers: list[Marker] = field(default_factory=list)
    input_waits_ns: list[int] = field(default_factory=list)
    hosts: int = 0


def outside_rows(executions: Executions) -> TableRows:
    names = Names()
    nodes = node_figures(executions, names)
    rows = OUTSIDE_STEPS.rows(
        path=[printable(executions.steps[0].path)] * len(nodes.node),
        node=names.nodes.column(nodes.node),
        op_type=names.op_types.column(nodes.op_type, null=NO_OP_TYPE),
        device=names.devices.column(nodes.device),
        **nodes.figures.columns(),
    )
    return TableRows(OUTSIDE_STEPS.name, rows)


def traffic_rows(executions: Executions, accessed: Ints, names: Names) -> TableRows:
    known, sites = accessed != UNKNOWN, executions.sites
    placement = sites.derive(names.placement)[executions.site[known]]
    placements = len(names.placements)
    keys, row = renumber(
        executions.step[known] * placements + placement, len(executions.steps) * placements
    )
    site = np.empty(len(keys), np.int64)
    site[row] = executions.site[known]
    rows = NODE_TRAFFIC.rows(
        step_id=np.array([step.id for step in executions.steps])[keys // placements],
        node=names.nodes.column(sites.derive(names.node)[site]),
        device=names.devices.column(sites.derive(names.device)[site]),
        bytes_accessed=pa.array(sum_by(row, accessed[known], len(keys))),
    )
    return TableRows(NODE_TRAFFIC.name, rows)


def step_rows(steps: list[JoinedStep]) -> TableRows:
    rows = CAPTURE_STEPS.rows(
        step_id=[each.step.id for each in steps],
        hosts=[each.hosts for each in steps],
        marker_ns=[
            max((x.end_ns - x.start_ns for x in each.markers if x.name is not None), default=None)
            for each in steps
        ],
        input_wait_ns=[max(each.input_waits_ns, default=None) for each in steps],
    )
    return TableRows(CAPTURE_STEPS.name, rows)
