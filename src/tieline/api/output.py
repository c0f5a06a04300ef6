"""Writing rows as a table, CSV, JSON, Parquet or xlsx. It imports nothing heavy, so `tieline sql` starts quickly."""

import csv
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from tieline.errors import TielineError
from tieline.warehouse.spreadsheets import Rows, csv_cell, distinct_names, write_xlsx

FORMATS = ("table", "csv", "json", "parquet", "xlsx")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def write_frame(frame: Any, format: str | None = None, output: Path | None = None) -> None:
    import pyarrow as pa

    table = pa.Table.from_pandas(frame, preserve_index=False)
    if chosen_format(format, output) == "parquet":
        _write_parquet(table.to_reader(), output)
    else:
        _write_rows(
            table.column_names, zip(*table.to_pydict().values(), strict=True), chosen_format(format, output), output
        )


def write_result(connection: Any, query: str, format: str | None, output: Path | None) -> None:
    """Stream the result of a DuckDB query."""
    if chosen_format(format, output) == "parquet":
        _write_parquet(connection.sql(query).to_arrow_reader(250_000), output)
    else:
        result = connection.execute(query)
        rows = chain.from_iterable(iter(lambda: result.fetchmany(10_000), []))
        _write_rows([column[0] for column in result.description], rows, chosen_format(format, output), output)


def chosen_format(format: str | None, output: Path | None) -> str:
    suffix = output.suffix.lower().removeprefix(".") if output else None
    return format or (suffix if suffix in FORMATS else None) or "table"


@contextmanager
def opened(output: Path | None, is_binary: bool) -> Iterator[IO[Any]]:
    """A file is replaced only by a whole result."""
    if output is None:
        if is_binary and sys.stdout.isatty():
            raise TielineError("that format is binary: give --output FILE")
        yield sys.stdout.buffer if is_binary else sys.stdout
        return
    is_replaceable = not output.exists() or (output.is_file() and not output.is_symlink())
    partial = output.with_name(f".{output.name}.{os.getpid()}.partial") if is_replaceable else output
    if not output.parent.is_dir():
        raise TielineError(f"there is no folder {output.parent}")
    try:
        with partial.open("wb") if is_binary else partial.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        if is_replaceable:
            partial.replace(output)
    finally:
        if is_replaceable:
            partial.unlink(missing_ok=True)


def _write_parquet(batches: Any, output: Path | None) -> None:
    import pyarrow.parquet as pq

    with (
        opened(output, is_binary=True) as stream,
        pq.ParquetWriter(stream, batches.schema, compression="zstd") as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)


def _write_rows(columns: Sequence[str], rows: Rows, format: str, output: Path | None) -> None:
    with opened(output, is_binary=format == "xlsx") as stream:
        if format == "xlsx":
            write_xlsx("result", columns, rows, stream)
        elif format == "csv":
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerows([csv_cell(cell) for cell in row] for row in chain([columns], rows))
        elif format == "json":
            _write_json(columns, rows, stream)
        else:
            stream.writelines(f"{line}\n" for line in table_lines(columns, rows))


def _write_json(columns: Sequence[str], rows: Rows, stream: IO[str]) -> None:
    from decimal import Decimal

    keys = distinct_names(columns)
    encoder = json.JSONEncoder(
        ensure_ascii=False, default=lambda cell: float(cell) if isinstance(cell, Decimal) else str(cell)
    )
    stream.write("[")
    for number, row in enumerate(rows):
        cells = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row)
        stream.write((",\n " if number else "") + encoder.encode(dict(zip(keys, cells, strict=True))))
    stream.write("]\n")


def plain_text(text: str) -> str:
    """With no control characters, which a terminal would obey."""
    return _CONTROL.sub(" ", text)


def _table_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e10 else f"{cell:.6g}"
    if hasattr(cell, "microsecond"):
        return str(cell.replace(microsecond=0))
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else plain_text(str(cell))


def table_lines(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    """Aligned text. The first rows set the widths, so that a long result streams."""
    rows = iter(rows)
    first = list(islice(rows, 2000))
    if len(columns) == 2 and columns[0] == "explain_key":
        yield from (plan for _, plan in first)
        return
    cells = [[_table_cell(cell) for cell in row] for row in [columns, *first]]
    widths = [min(60, max(map(len, column))) for column in zip(*cells, strict=True)]
    is_number = [any(type(row[index]) in (int, float) for row in first) for index in range(len(columns))]
    rule = ["-" * width for width in widths]
    for row in chain(cells[:1], [rule], cells[1:], ([_table_cell(cell) for cell in row] for row in rows)):
        padded = zip(row, widths, is_number, strict=True)
        yield "  ".join(text.rjust(width) if right else text.ljust(width) for text, width, right in padded).rstrip()
