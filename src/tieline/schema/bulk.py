"""Moving Arrow tables into and out of the store, past the ORM's per-row cost."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from pyarrow import csv

_ROWS_PER_CHUNK = 100_000
_ROWS_PER_STATEMENT = 100


def insert(connection: sa.Connection, name: str, rows: pa.Table) -> None:
    cursor = connection.connection.cursor()
    write = _insert_sqlite if connection.dialect.name == "sqlite" else _copy_postgresql
    for start in range(0, len(rows), _ROWS_PER_CHUNK):
        chunk = rows.slice(start, _ROWS_PER_CHUNK)
        # Columns default to null, and sending nulls costs as much as sending values.
        write(cursor, name, chunk.select([c for c in chunk.column_names if chunk[c].null_count < len(chunk)]))


def _insert_sqlite(cursor: Any, name: str, rows: pa.Table) -> None:
    slots, bound = [], []
    for column in rows.columns:
        is_integer = pa.types.is_integer(column.type) and column.null_count == 0
        if is_integer and len(set(pc.min_max(column).as_py().values())) == 1:
            slots.append(str(column[0].as_py()))
        else:
            slots.append("?")
            bound.append(_python_values(column))
    if not bound:
        slots[0], bound = "?", [_python_values(rows.column(0))]
    flat = list(chain.from_iterable(zip(*bound, strict=True)))
    width = len(bound) * _ROWS_PER_STATEMENT
    whole = len(flat) - len(flat) % width
    # OR FAIL spares SQLite a journal per statement. The revision's transaction is what rolls back.
    head, one_row = f"INSERT OR FAIL INTO {name} ({', '.join(rows.column_names)}) VALUES ", f"({','.join(slots)})"
    if whole:
        statement = head + ",".join([one_row] * _ROWS_PER_STATEMENT)
        cursor.executemany(statement, (flat[start : start + width] for start in range(0, whole, width)))
    if whole < len(flat):
        cursor.execute(head + ",".join([one_row] * ((len(flat) - whole) // len(bound))), flat[whole:])


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.string())
    # NumPy turns a null into NaN, which SQLite stores as null. It would make floats of integers, though.
    if column.null_count and not (pa.types.is_floating(column.type) or pa.types.is_string(column.type)):
        return column.to_pylist()
    return column.to_numpy().tolist()


def _copy_postgresql(cursor: Any, name: str, rows: pa.Table) -> None:
    text = io.BytesIO()
    csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
    with cursor.copy(f"COPY {name} ({', '.join(rows.column_names)}) FROM STDIN (FORMAT csv)") as copy:
        copy.write(text.getbuffer())


def select(connection: sa.Connection, query: sa.Select[Any], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """The query's rows in batches, with bounded memory."""
    for rows in connection.execute(query.execution_options(yield_per=_ROWS_PER_CHUNK)).partitions():
        columns = zip(zip(*rows, strict=True), schema.types, strict=True)
        yield pa.record_batch([pa.array(values, kind) for values, kind in columns], schema=schema)
