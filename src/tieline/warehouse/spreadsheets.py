"""CSV and xlsx in which text stays text. It imports nothing heavy, for the quick path of `tieline sql`."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from tieline import progress

if TYPE_CHECKING:
    import pyarrow as pa

Rows = Iterable[Sequence[Any]]

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_CUT = " [cut]"
# What a spreadsheet would run as a formula. Signed numbers and handbook cells such as -114.1(2) are left alone.
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?![-+\d.,\s()eE±]*(dec|sub)?$)")
_MAY_BE_FORMULA = r"^[\pZ\pC]*[-+=@]|^[\t\r]"


def csv_cell(cell: Any) -> Any:
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def distinct_names(columns: Sequence[str]) -> list[str]:
    """A join may repeat a column's name, which most readers refuse."""
    names: list[str] = []
    for name in columns:
        others = (other for number in count(1) if (other := f"{name}_{number}") not in (*columns, *names))
        names.append(next(others) if name in names else name)
    return names


def rows_of(batches: Iterable["pa.RecordBatch"]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def write_csv(schema: "pa.Schema", batches: Iterable["pa.RecordBatch"], path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv

    names = [csv_cell(name) for name in schema.names]
    plain = pa.record_batch([_for_csv(pa.nulls(0, kind)) for kind in schema.types], names).schema
    with csv.CSVWriter(path, plain) as writer:
        for batch in batches:
            writer.write_batch(pa.record_batch([_for_csv(column) for column in batch.columns], names))


def _for_csv(column: "pa.Array") -> "pa.Array":
    import pyarrow as pa
    import pyarrow.compute as pc

    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_timestamp)
    if any(is_kind(column.type) for is_kind in kinds):
        return column
    if not pa.types.is_string(column.type):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    is_doubtful = pc.match_substring_regex(column, _MAY_BE_FORMULA).fill_null(False)
    safe = pa.array(map(csv_cell, column.filter(is_doubtful).to_pylist()), pa.string())
    return pc.replace_with_mask(column, is_doubtful, safe)


def write_xlsx(title: str, columns: Sequence[str], rows: Rows, stream: IO[bytes]) -> None:
    """Rows that a sheet cannot hold go on in further sheets, each with the headings."""
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    rows, cut = iter(rows), 0
    with xlsxwriter.Workbook(stream, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for number in count(1):
            first = list(islice(rows, 1))
            if not first and number > 1:
                break
            sheet = book.add_worksheet(title[:25] + f" {number}" * (number > 1))
            sheet.freeze_panes(1, 0)
            for place, name in enumerate(columns):
                sheet.set_column(place, place, min(40, max(12, len(name) + 2)))
            for line, row in enumerate(chain([columns], first, islice(rows, SHEET_ROWS - 2))):
                for place, cell in enumerate(row):
                    if cell is not None:
                        cut += _write_cell(sheet, line, place, cell)
    if cut:
        progress.say(f"{title}: {cut:,} cells were cut to the {_CELL_CHARACTERS:,} characters that xlsx can hold")


def _write_cell(sheet: Any, line: int, place: int, cell: Any) -> bool:
    """Returns whether it was cut short."""
    kind = type(cell)
    # A spreadsheet's numbers are finite, and keep 15 digits.
    if (kind in (float, Decimal) and math.isfinite(cell)) or (kind is int and abs(cell) < 10**15):
        sheet.write_number(line, place, cell)
    elif kind is bool:
        sheet.write_boolean(line, place, cell)
    elif kind in (date, datetime):
        sheet.write_datetime(line, place, cell)
    else:
        text = str(cell)
        is_long = len(text) > _CELL_CHARACTERS
        text = text[: _CELL_CHARACTERS - len(_CUT)] + _CUT if is_long else text
        # XlsxWriter would take this for rich text of its own, and copy it into the sheet's XML unescaped.
        sheet.write_string(line, place, text + " " * (text.startswith("<r>") and text.endswith("</r>")))
        return is_long
    return False
