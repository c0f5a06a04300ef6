"""What spectra and time series have in common: columns of numbers, from a table or an .xvg file, about one solute."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.batch import Subject
from tieline.etl.readers.base import MAX_TEXT_BYTES, InputFile, Options

Array = NDArray[np.float64]

NUMBER = r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
XVG = re.compile(r"^@\s*(?:TYPE xy|xaxis +label|s\d+ legend)", re.MULTILINE)
_MOST_TITLE_ROWS = 200


class Columns(NamedTuple):
    headings: list[str]
    """ "column 1" and so on where the file has none."""
    values: Array
    line_number: int
    """Of the first values."""


def solute_in_solvent(options: Options) -> Subject:
    if not 0 < len(options.molecules) <= 2:
        raise ReadError("it does not name its molecule; give --molecule ID, and a second one for a solvent")
    solute, *solvent = (Claim(identifier=text) for text in options.molecules)
    return Subject((solute,), tuple((claim, 1.0) for claim in solvent))


def unit_in(heading: str) -> str:
    """From "time (fs)", "time [fs]" or "time / fs". Empty if there is none."""
    found = re.search(r"[(\[](.*)[)\]]|[/,](.+)", heading)
    return (found[1] or found[2] or "").strip() if found else ""


def xvg_setting(lines: Sequence[str], name: str) -> str:
    pattern = re.compile(rf'@\s*{name}\s+"(.*)"')
    return next((found[1] for line in lines if (found := pattern.match(line))), "")


def xvg_columns(lines: Sequence[str]) -> Columns:
    """The first is headed by the label of the x axis, and the others by their legends."""
    settings = [line for line in lines if line.startswith("@")]
    rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and line[0] not in "#@&"]
    if not rows:
        raise ReadError("it has no samples")
    legends = [found[1] for line in settings if (found := re.match(r'@\s*s\d+\s+legend\s+"(.*)"', line))]
    headings = [xvg_setting(settings, r"xaxis\s+label"), *legends]
    values = np.empty((len(rows), len(headings)))
    for row, (number, line) in zip(values, rows, strict=True):
        try:
            row[:] = np.array(line.split(), float).reshape(row.shape)
        except ValueError:
            raise ReadError(f"line {number} should hold {len(row)} numbers, not {line[:100]!r}; is it cut?") from None
    if np.isnan(values).any():
        raise ReadError(f"the run diverged: line {rows[np.isnan(values).any(axis=1).argmax()][0]} holds nan")
    return Columns(headings, values, rows[0][0])


def table_columns(file: InputFile) -> Columns:
    """From the first row that holds only numbers. Titles may stand above it, and comments anywhere."""
    from tieline.etl.readers.table.chunks import matches
    from tieline.etl.readers.table.grid import grids
    from tieline.etl.readers.table.numbers import Marks, read_numbers

    if file.path.stat().st_size > MAX_TEXT_BYTES:
        raise ReadError(f"files of this format are limited to {MAX_TEXT_BYTES // 1024**2} MiB")
    grid = next(grids(file), None)
    if grid is None or not (chunks := list(grid.chunks())):
        raise ReadError("it is not a table of numbers")
    rows, above = reduce(add, chunks), [list(grid.headings or ())]
    for first in range(min(len(rows), _MOST_TITLE_ROWS)):
        cells = {index: cell for index, cell in enumerate(rows.row(first)) if cell}
        if len(cells) > 1 and all(re.fullmatch(NUMBER, cell) for cell in cells.values()):
            break
        above.append([text for cell in cells.values() if (text := cell.lstrip("# "))])
    else:
        raise ReadError("it has no rows of numbers")
    rows = rows[first:].where(~matches(rows[first:].texts, r'^[\s,;"]*(#|$)'))
    columns, marks = {index: rows.column(index) for index in cells}, Marks(grid.typed)
    marks.learn(columns)
    found = [read_numbers(column, marks.notation(index)) for index, column in columns.items()]
    is_bad = rows.filled_beyond(max(cells) + 1)
    for numbers in found:
        is_bad |= np.isnan(numbers.values) | (numbers.codes >= 0) & ~np.isnan(numbers.part("maximum"))
    if is_bad.any():
        row = int(is_bad.argmax())
        text = rows.texts[row].as_py()[:100]
        raise ReadError(f"{grid.place} {rows.numbers[row]} should hold {len(cells)} numbers, not {text!r}")
    named = [row for row in above if len(row) == len(cells)]
    headings = named[-1] if named else [f"column {index + 1}" for index in range(len(cells))]
    return Columns(headings, np.column_stack([numbers.values for numbers in found]), int(rows.numbers[0]))
