"""The row of the summary that a record belongs to."""

import functools
import re
from typing import NamedTuple

from tfprof_core.executions import Kind, Site
from tfprof_core.formats.lanes import Role, read_lanes

NO_TYPE = "<>"

# The profiler's own remarks, such as `#id=5,device=/job:localhost#`, which may hold colons.
_REMARKS = re.compile(r"#.*#")
_SUFFIX = {Kind.KERNEL: "Kernel", Kind.COPY: "MemCpy"}


class Row(NamedTuple):
    name: str
    accelerator: str  # empty for work on the host, where a name is one row on all devices
    type: str


@functools.lru_cache(maxsize=4096)
def role_of(lane: str) -> Role:
    return read_lanes([lane])[0].role


def row_of_node(site: Site) -> Row:
    """For formats other than StepStats: a row for the node that the work was for."""
    if site.kind is Kind.HOST:
        return Row(site.node, "", site.op_type or NO_TYPE)
    suffix = _SUFFIX[site.kind]
    return Row(f"{site.node} [{suffix}]", site.device, f"gpu:{site.op_type or suffix}")


def row_of_record(site: Site) -> Row:
    """By the original's rules for a StepStats record, wherever they give it a type."""
    role = role_of(site.lane)
    if role is Role.EXECUTOR:
        return Row(site.recorded_name, "", site.op_type or NO_TYPE)
    owner, *rest = _REMARKS.sub("", site.recorded_name).split(":")
    if role is Role.ALL_STREAMS and len(rest) == 1:
        return Row(f"{owner} [Kernel]", site.device, f"gpu:{rest[0]}")
    if site.kind is not Kind.COPY:
        return row_of_node(site)
    # The name ends with the copy's direction. If that is all it holds, the label named the node.
    node, direction = (owner, rest[-1]) if rest else (site.node, owner)
    return Row(f"{node} [MemCpy]", site.device, f"gpu:{direction}")
