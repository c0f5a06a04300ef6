"""Finds the header of a grid, and sets titles, notes and repeated headers apart from the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from tieline.chem.units import is_unit
from tieline.etl.readers.table.cells import MISSING, Notation, parse_cell, plain_text
from tieline.etl.readers.table.chunks import Chunk, Grid, Indices, matches
from tieline.etl.readers.table.grammar import Heading, is_condition
from tieline.etl.readers.table.headings import HeadingParser
from tieline.etl.readers.table.scales import percentage_of

MAX_TITLE_ROWS = 500
MAX_COLUMNS = 2000

_NUMBER = r"^[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$"
_SUMMARY = r'(?i)^"?(grand )?(total|sum|mean|average):?"?( *[,;\t|]| +[-\d]|$)'
_SUMMARY_ROWS = 5
_LOOK_AHEAD = 50
_UNIT_ROW_FILLERS = MISSING | {"unit", "units", "1"}

Header = tuple[Heading, ...]


@dataclass
class Section:
    """Data rows under one header."""

    header: Header
    rows: Chunk
    notes: list[tuple[int, str]]
    """The titles, comments and footers around them, by row number."""
    title: str = ""
    """What stands above the first header of a grid."""


def sections(grid: Grid, parser: HeadingParser) -> Iterator[Section]:
    """A grid may hold several tables, one below the other. A long table comes as several sections."""
    if grid.headings is not None:
        header = tuple(map(parser.parse, grid.headings))
        yield from (Section(header, rows, []) for rows in grid.chunks())
        return
    chunks = grid.chunks()
    chunk = next(chunks, None)
    if chunk is None:
        return
    if (second := next(chunks, None)) is not None:
        chunk += second
    start = _first_header(chunk, parser)
    notes = [_note(chunk, row) for row in range(start) if not _is_blank(chunk.row(row))]
    titles = {text for _, text in notes}
    title = " ".join(text for _, text in notes)
    header, end = _header_at(chunk, start, parser)
    chunk = chunk[end:]
    while chunk is not None:
        later = next(chunks, None)
        wordy = _rows_without_numbers(chunk)
        # A header or a footer is judged whole, so the words that end a chunk wait for the next.
        tail = len(chunk) - int(np.sum(wordy[::-1] == len(chunk) - 1 - np.arange(len(wordy))))
        if later is not None:
            tail = max(tail, len(chunk) - _LOOK_AHEAD)
            chunk, later, wordy = (
                chunk[:tail],
                chunk[tail:] + later if tail < len(chunk) else later,
                wordy[wordy < tail],
            )
        is_note = matches(chunk.texts, r"^#(\s|#|$)").copy()
        if later is None:
            is_note[-_SUMMARY_ROWS:] |= matches(chunk.texts[-_SUMMARY_ROWS:], _SUMMARY)
        keep, begin, after_gap = ~is_note, 0, False
        for row in wordy.tolist():
            cells = chunk.row(row)
            if _is_blank(cells):
                keep[row], is_note[row], after_gap = False, False, after_gap or row >= tail
            elif row < begin or not (keep[row] or is_note[row]):
                continue
            elif _is_header(cells, parser):
                found, end = _header_at(chunk, row, parser)
                keep[row:end] = is_note[row:end] = after_gap = False
                if found != header:
                    yield Section(header, chunk[begin:row].where(keep[begin:row]), notes, title)
                    header, begin, notes, title = found, end, [], ""
            elif _note(chunk, row)[1] in titles:
                keep[row] = False
            elif cells[0].startswith("#") or (row >= tail and _is_footer(cells, after_gap)):
                keep[row], is_note[row] = False, True
        notes += [_note(chunk, row) for row in np.flatnonzero(is_note).tolist()]
        yield Section(header, chunk[begin:].where(keep[begin:]), notes, title)
        chunk, notes = later, []


def _is_blank(cells: list[str]) -> bool:
    """An empty row, or a rule drawn in punctuation."""
    return not any(cell.strip("-=_:+|` ") for cell in cells)


def _note(chunk: Chunk, row: int) -> tuple[int, str]:
    return int(chunk.numbers[row]), " ".join(filter(None, chunk.row(row)))[:200]


def _rows_without_numbers(chunk: Chunk) -> Indices:
    rows = np.arange(len(chunk))
    for index in reversed(range(min(int(np.median(chunk.widths)), MAX_COLUMNS) if len(chunk) else 0)):
        rows = rows[~matches(chunk.column(index, rows), _NUMBER)]
    return rows


def _understood(cells: list[str], parser: HeadingParser) -> list[Heading]:
    return [heading for cell in cells[:MAX_COLUMNS] if cell and (heading := parser.parse(cell)).key]


def _first_header(chunk: Chunk, parser: HeadingParser) -> int:
    """The row with the most known headings before the data begin; failing that, the first of the widest."""
    top = chunk[:MAX_TITLE_ROWS]
    wordy = set(_rows_without_numbers(top).tolist())
    best, best_score = 0, (0, 0)
    for row in range(len(top)):
        cells = top.row(row)
        if row not in wordy and best_score[0] > 1 and _is_header(top.row(best), parser):
            break
        known = len(_understood(cells, parser))
        score = (known, sum(map(bool, cells)))
        if score > best_score and (known or row in wordy):
            best, best_score = row, score
    return best


def _is_header(cells: list[str], parser: HeadingParser) -> bool:
    known = _understood(cells, parser)
    measured = [heading for heading in known if parser.si_unit(heading.key) or heading.key == "value"]
    # A row of a long table names a property too, and may name a method or a phase.
    return any(heading.unit or heading.key == "value" for heading in measured) or (
        bool(measured) and len(known) > 1 and 2 * len(known) > sum(map(bool, cells))
    )


def _header_at(chunk: Chunk, row: int, parser: HeadingParser) -> tuple[Header, int]:
    """The header that starts at `row`, with the rows of units or conditions below it, and the row after them."""
    names, below, end = chunk.row(row)[:MAX_COLUMNS], [""] * MAX_COLUMNS, row + 1
    for following in range(end, min(end + 4, len(chunk))):
        cells = [plain_text(cell) for cell in chunk.row(following)[:MAX_COLUMNS]]
        if _is_blank(cells):
            end = following + 1
            continue
        if not _continues_header(names, cells, parser):
            break
        end = following + 1
        names += [""] * (len(cells) - len(names) if any(cells[len(names) :]) else 0)
        for index, cell in enumerate(cells):
            if cell.lower().strip("()[]:") not in _UNIT_ROW_FILLERS:
                # A merged heading stands over the first of its columns.
                names[index] = names[index] or (names[index - 1] if index and is_condition(cell) else "")
                below[index] = f"{below[index]}) ({cell}" if below[index] else cell
    return tuple(map(parser.parse, names, below)), end


def _continues_header(names: list[str], cells: list[str], parser: HeadingParser) -> bool:
    says_something = False
    for name, cell in zip_longest(names, cells, fillvalue=""):
        if cell.lower().strip("()[]:") in _UNIT_ROW_FILLERS:
            continue
        heading = parser.parse(name)
        takes_unit = parser.si_unit(heading.key) or heading.key in ("value", "uncertainty")
        if is_condition(cell):
            if heading.key in ("temperature", "pressure") or (heading.key and not takes_unit):
                return False
            says_something = True
        elif _holds_number(cell) and not is_unit(cell):
            return False
        elif takes_unit or heading.key is None:
            # A broken unit counts too, so that the message can name it.
            says_something |= bool(cell[0] in "([" or "/" in cell or is_unit(cell) or percentage_of(cell))
        elif cell[0] != "(":
            return False
    return says_something


def _holds_number(cell: str) -> bool:
    try:
        return parse_cell(cell, Notation(True)) is not None
    except ValueError:
        return False


def _is_footer(cells: list[str], after_gap: bool) -> bool:
    is_prose = ": " in cells[0] or (" " in cells[0] and not any(cells[1:]))
    return (is_prose and not _holds_number(cells[0])) or (after_gap and not any(map(_holds_number, cells)))
