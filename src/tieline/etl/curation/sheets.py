"""Decisions in bulk, from a CSV file or a workbook."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from tieline.errors import ReadError, TielineError
from tieline.etl.curation.decisions import Decision, Verb, located
from tieline.etl.curation.identifying import Identification
from tieline.etl.curation.signature import Signature, signature
from tieline.etl.readers.base import InputFile
from tieline.etl.readers.table.cells import plain_text
from tieline.etl.readers.table.grammar import set_off_unit
from tieline.etl.readers.table.grid import grids

_TITLE_LINES = 30
_COLUMNS = {"measurement_id", "source", "property", "decision", "reason", "by", "corrected_value", "corrected_unit",
            "identifier", "cas", "name", "smiles"}  # fmt: skip
_SYNONYMS = {"id": "measurement_id", "reviewer": "by", "correction": "corrected_value", "corrected": "corrected_value",
             "new_value": "corrected_value", "new_unit": "corrected_unit"}  # fmt: skip
_VERBS: dict[str, Verb] = {"accept": "accept", "reject": "reject", "correct": "correct", "clear": "clear"}
# A spreadsheet may have written 1234 as 1,234 or 1234.0.
_ID = re.compile(r"(\d{1,18}|\d{1,3}(?:[,. ']\d{3}){1,5})(?:[.,]00?)?")


def read_decisions(path: Path, reason: str | None, by: str | None) -> list[Decision]:
    """Rows with no decision are passed over. `reason` and `by` fill empty cells."""
    decisions = []
    for place, row in _records(path, "decision", ("measurement_id", "source")):
        with located(place):
            word, value = row["decision"].lower(), row["corrected_value"]
            if not word and not value:
                continue
            if not (verb := _VERBS.get(word.removesuffix("ed"))):
                raise TielineError(f"the decision is {row['decision']!r}, and must be one of {', '.join(_VERBS)}")
            if bool(value) != (verb == "correct"):
                raise TielineError("the decision 'correct' and a corrected_value go together")
            value = f"{value} {row['corrected_unit']}".strip() if value else ""
            signed = _signature(row, reason, by)
            decisions.append(Decision(verb, _subject(row), signed, value or None, place, row["property"] or None))
    if not decisions:
        raise ReadError(f"{path.name}: no row has a decision")
    return decisions


def read_identifications(path: Path, reason: str | None, by: str | None) -> list[Identification]:
    """Rows with no SMILES are passed over. Of a CAS number and a name, the number is given the structure."""
    found = []
    for place, row in _records(path, "smiles", ("identifier", "cas", "name")):
        if row["smiles"]:
            with located(place):
                typed = (f"{kind}:{row[kind]}" for kind in ("cas", "name") if row[kind])
                if not (identifier := row["identifier"] or next(typed, None)):
                    raise TielineError("the row has no name or CAS number")
                found.append(Identification(identifier, row["smiles"], _signature(row, reason, by), place))
    if not found:
        raise ReadError(f"{path.name}: no row has a SMILES")
    return found


def _signature(row: dict[str, str], reason: str | None, by: str | None) -> Signature:
    return signature(row["reason"] or reason, row["by"] or by)


def _subject(row: dict[str, str]) -> int | str:
    if whole := _ID.fullmatch(plain_text(row["measurement_id"])):
        return int(re.sub(r"\D", "", whole[1]))
    if row["measurement_id"]:
        raise TielineError(f"{row['measurement_id']!r} is not a measurement id")
    # A row of flags that has lost its id must not decide on its whole source.
    if row["property"] or not row["source"]:
        raise TielineError("the row has no measurement_id. For a whole source, give the source and no property")
    return row["source"]


def _records(path: Path, needed: str, one_of: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and known columns, from every sheet that has the needed ones."""
    if not path.is_file():
        raise ReadError(f"{path}: there is no such file")
    has_table = False
    with located(path.name):
        sheets = [(grid, list(grid.rows())) for grid in grids(InputFile(path, path.name))]
    for grid, lines in sheets:
        rows = iter([(0, list(grid.headings)), *lines] if grid.headings else lines)
        for _, headings in islice(rows, _TITLE_LINES):
            names = [_column(heading) for heading in headings]
            if needed in names and set(one_of) & set(names):
                has_table = True
                if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise ReadError(f"{path.name}: two columns are {twice[0]}")
                units = [
                    set_off_unit(h)[1] for h, name in zip(headings, names, strict=True) if name == "corrected_value"
                ]
                for number, cells in rows:
                    if cells != headings:
                        row = dict.fromkeys(_COLUMNS, "") | dict(zip(names, cells, strict=False))
                        row["corrected_unit"] = row["corrected_unit"] or (units[0] if units else None) or ""
                        yield f"{path.name}, {grid.place} {number}", row
    if not has_table:
        raise ReadError(f"{path.name}: it needs a column headed {needed}, and one headed {' or '.join(one_of)}")


def _column(heading: str) -> str:
    name = re.sub(r"[\s_-]+", "_", set_off_unit(plain_text(heading))[0].lower())
    return _SYNONYMS.get(name, name)
