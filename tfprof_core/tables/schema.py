"""How a table is declared. Parquet metadata, SQL and the docs are all made from this."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

# The only types that every warehouse reads alike.
INTEGER = pa.int64()
REAL = pa.float64()
TEXT = pa.string()
FLAG = pa.bool_()
TIMESTAMP = pa.timestamp("us", tz="UTC")

Row = dict[str, Any]  # by column name


class Column(NamedTuple):
    name: str
    type: pa.DataType
    description: str
    unit: str = ""
    nullable: bool = False


RUN = Column("run", TEXT, "The run's name.")


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    own_columns: tuple[Column, ...]  # all but `run`, which comes first in every table
    # Whether the table is there even with no rows, so that a query on it never fails.
    always: bool = True

    @property
    def columns(self) -> tuple[Column, ...]:
        return (RUN, *self.own_columns)

    @property
    def text_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.type == TEXT]

    @functools.cached_property
    def schema(self) -> pa.Schema:
        fields = [
            pa.field(
                column.name,
                column.type,
                column.nullable,
                {"description": column.description, "unit": column.unit},
            )
            for column in self.columns
        ]
        return pa.schema(fields, {"description": self.description})

    def rows(self, **columns: Any) -> pa.Table:
        """Rows from arrays or lists, each given its declared type. They may lack some columns."""
        return pa.table({name: self._typed(name, values) for name, values in columns.items()})

    def rows_from(self, records: list[Mapping[str, Any]]) -> pa.Table:
        return pa.Table.from_pylist(records, self.schema.remove(0))

    def _typed(self, name: str, values: Any) -> Any:
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return values
        return pa.array(values, self.schema.field(name).type)
