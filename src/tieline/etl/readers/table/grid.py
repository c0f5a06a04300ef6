"""Files as raw cells, before any heading is interpreted."""

from collections.abc import Iterator

from tieline.etl.readers.base import InputFile
from tieline.etl.readers.table import delimited, records, workbook
from tieline.etl.readers.table.chunks import Grid

__all__ = ["Grid", "grids", "has_grids"]

_CONTAINERS = (
    (workbook.is_workbook, workbook.sheets),
    (records.is_parquet, records.parquet),
    (records.is_sdf, records.sdf),
    (records.is_json_lines, records.json_lines),
    (delimited.is_text, delimited.text),
)


def has_grids(file: InputFile) -> bool:
    return any(recognises(file) for recognises, _ in _CONTAINERS)


def grids(file: InputFile) -> Iterator[Grid]:
    """Each sheet of a workbook, or the one grid of any other table. Raises ReadError for a damaged file."""
    for recognises, read in _CONTAINERS:
        if recognises(file):
            yield from read(file)
            return
