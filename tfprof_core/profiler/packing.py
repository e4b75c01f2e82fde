"""Executions at rest, each column in the narrowest type that holds it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from tfprof_core.arrays import Bools, Ints
from tfprof_core.executions import Executions


class Packed:
    """Keeps what timelines and saved profiles need, in a fraction of the memory."""

    def __init__(self, executions: Executions, chosen: Bools) -> None:
        self._chosen = chosen
        step = executions.steps[0]._replace(partition_graphs=(), function_graphs=())
        needed = dataclasses.replace(executions, steps=[step], thread=None, occupied_us=None)
        self._narrow = _converted(needed, np.ndarray, _Narrow)

    def unpack(self) -> Executions:
        executions: Executions = _converted(self._narrow, _Narrow, _Narrow.widened)
        return executions.where(self._chosen)


class _Narrow:
    """An array as its least value and the distances from that, which are far smaller."""

    __slots__ = ("_distances", "_least", "_type")

    def __init__(self, column: Ints) -> None:
        self._type = column.dtype
        self._least, most = (int(column.min()), int(column.max())) if column.size else (0, 0)
        self._distances = (column - self._least).astype(np.min_scalar_type(most - self._least))

    def widened(self) -> Ints:
        return (self._distances.astype(np.int64) + self._least).astype(self._type, copy=False)


def _converted(columns: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    """A copy of nested dataclasses, with each field of the type `kind` converted."""

    def converted(value: Any) -> Any:
        if isinstance(value, kind):
            return convert(value)
        return _converted(value, kind, convert) if dataclasses.is_dataclass(value) else value

    return type(columns)(**{name: converted(value) for name, value in vars(columns).items()})
