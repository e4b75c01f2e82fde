"""The rows of a run's detailed steps."""

import functools
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tfprof_core.arrays import Ints
from tfprof_core.executions import Executions, Kind, Site
from tfprof_core.step_details.critical_path import critical_path
from tfprof_core.step_details.holders import peak_holders
from tfprof_core.step_details.tables import (
    CRITICAL_PATH,
    DETAILED_STEPS,
    MEMORY_HOLDERS,
    STEP_EXECUTIONS,
    TIMED_ROLES,
    Role,
)
from tfprof_core.step_details.timetables import SiteGroups
from tfprof_core.tables.schema import INTEGER, TEXT
from tfprof_core.vocabulary import Vocabulary

_KINDS = pa.array([kind.name.lower() for kind in Kind])


def detail_rows(roles: dict[Role, int], batches: Iterable[Executions]) -> dict[str, pa.Table]:
    """Rows by table for the steps that `roles` gives by id, out of prepared executions."""
    pieces: dict[str, list[pa.Table]] = {}
    wanted = set(roles.values())
    timed = {roles.get(role) for role in TIMED_ROLES}
    described = functools.cache(_SiteColumns)
    for batch in batches:
        for index, step_id in enumerate(step.id for step in batch.steps):
            if step_id not in wanted:
                continue
            wanted.remove(step_id)
            step, sites = batch.where(batch.step == index), described(batch.sites, len(batch.sites))
            timings = _timing_rows(step, sites) if step_id in timed else ()
            for table, rows in (*_holder_rows(step, sites), *timings):
                ids = pa.array(np.full(len(rows), step_id))
                pieces.setdefault(table, []).append(rows.append_column("step_id", ids))
        if not wanted:
            break
    found = {str(role): step_id for role, step_id in roles.items() if step_id not in wanted}
    return {
        DETAILED_STEPS.name: DETAILED_STEPS.rows(role=list(found), step_id=list(found.values())),
        **{table: pa.concat_tables(rows) for table, rows in pieces.items()},
    }


class _SiteColumns:
    """The text of the first `count` sites of a vocabulary, which may grow from batch to batch."""

    def __init__(self, vocabulary: Vocabulary[Site], count: int) -> None:
        sites = vocabulary.values[:count]
        self.groups = SiteGroups(sites)
        self._columns = {
            "node": pa.array([site.node for site in sites], TEXT),
            "op_type": pa.array([site.op_type or None for site in sites], TEXT),
            "device": pa.array([site.device for site in sites], TEXT),
            "lane": pa.array([site.lane for site in sites], TEXT),
        }

    def of(self, site: Ints, *names: str) -> dict[str, pa.Array]:
        rows = pa.array(site)
        return {name: self._columns[name].take(rows) for name in names}


def _holder_rows(step: Executions, sites: _SiteColumns) -> Iterable[tuple[str, pa.Table]]:
    for holders in peak_holders(step):
        count = len(holders.site)
        rows = MEMORY_HOLDERS.rows(
            task=[holders.task] * count,
            allocator=[holders.allocator] * count,
            held_bytes=holders.held_bytes,
            **sites.of(holders.site, "node", "op_type"),
        )
        yield MEMORY_HOLDERS.name, rows


def _timing_rows(step: Executions, sites: _SiteColumns) -> Iterable[tuple[str, pa.Table]]:
    step = step.where(step.placed)
    if not len(step):
        return
    executions = STEP_EXECUTIONS.rows(
        **sites.of(step.site, "node", "op_type", "device", "lane"),
        kind=_KINDS.take(step.kind),
        start_ns=step.start_ns - step.start_ns.min(),
        duration_ns=step.duration_ns,
        thread=pa.nulls(len(step), INTEGER) if step.thread is None else step.thread,
    )
    yield STEP_EXECUTIONS.name, executions

    row, path_ns, wait_ns, link = zip(*critical_path(step, sites.groups), strict=True)
    on_path = executions.drop_columns(["lane", "thread"]).take(np.array(row))
    path = CRITICAL_PATH.rows(
        path_index=np.arange(len(row)),
        **dict(zip(on_path.column_names, on_path.columns, strict=True)),
        path_ns=path_ns,
        wait_ns=wait_ns,
        link=link,
    )
    yield CRITICAL_PATH.name, path
