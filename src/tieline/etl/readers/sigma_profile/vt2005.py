"""The index of the VT-2005 sigma-profile database, which alone says what molecule each profile belongs to."""

import csv
import re
from collections.abc import Iterator
from datetime import date, timedelta
from io import StringIO
from pathlib import Path

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.batch import Batch, BatchBuilder, Column, Subject
from tieline.etl.readers.base import InputFile
from tieline.etl.readers.printout import number

METHOD = "DMol3 VWN-BP/DNP"
PROFILE_METHOD = f"{METHOD}, Mullins averaging"
_NUMBER, _FORMULA, _NAME, _CAS = "Index No.", "Chemical Formula", "Compound Name", "CAS #"
_VALUES = {"Vcosmo, A3": ("cavity_volume", 1e-30), "COSMO Segments": ("segment_count", 1.0)}
_HEADER = re.compile(r'\s*"?Index No\."?(?P<delimiter>[\t,;]).*Vcosmo')
_PROFILE = re.compile(r"VT2005-([0-9]{4})-PROF")
# Formulas are in capitals. These pairs are the ones that cannot be read as two elements of a real compound.
_TWO_LETTERS = re.compile("CL|BR|SI|AL|AR|AS|GE|HE|HG|KR|NA|NE|SE|TI|XE")


def is_index(file: InputFile) -> bool:
    return _HEADER.match(file.head) is not None


def read_index(file: InputFile) -> Batch:
    builder = BatchBuilder()
    record: dict[str, str] = {}
    for line_number, record in _records(file):
        claim = _claim(record)
        builder.row(line_number, Subject((claim,)), "\t".join(record.values()))
        if claim.cas and claim.cas != record[_CAS]:
            message = f"a spreadsheet turned the CAS number into the date {record[_CAS]}; it was read as {claim.cas}"
            builder.doubt("cas_as_date", "warning", message)
        for heading, (key, scale) in _VALUES.items():
            if (value := number(record[heading])) is None:
                builder.problem("not a number", heading, record[heading])
            else:
                builder.value(Column(key, heading, origin="simulated", method=METHOD), value * scale, record[heading])
    for heading in record:
        if heading not in (_NUMBER, _FORMULA, _NAME, _CAS, *_VALUES):
            builder.ignored.append((heading, "not a property with a stated unit"))
    return builder.build()


def indexes_beside(profile: InputFile) -> list[Path]:
    """What may be the index of VT2005-0478-PROF.txt, in the same folder and then in the one above."""
    folders = profile.path.absolute().parents[:2] if _PROFILE.search(profile.name) else ()
    paths = (path for folder in folders for path in sorted(folder.glob("Sigma_Profile_Database_Index*.txt")))
    return [path for path in paths if path.is_file()]


def claim_for(profile: InputFile) -> Claim | None:
    """The profile's molecule, if an index lies beside it."""
    if numbered := _PROFILE.search(profile.name):
        for path in indexes_beside(profile):
            if is_index(index := InputFile(path, path.name)):
                for _, record in _records(index):
                    if number(record[_NUMBER]) == int(numbered[1]):
                        return _claim(record)
    return None


def _records(file: InputFile) -> Iterator[tuple[int, dict[str, str]]]:
    start = _HEADER.match(file.head)
    reader = csv.reader(StringIO(file.text()), delimiter=start["delimiter"] if start else "\t")
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header = next(rows)
        if missing := {_NUMBER, _FORMULA, _NAME, _CAS, *_VALUES} - set(header):
            raise ReadError(f"the VT-2005 index lacks the column {min(missing)!r}")
        for row in rows:
            if len(row) < len(header):
                raise ReadError(f"line {reader.line_num} of the VT-2005 index is cut short; is it truncated?")
            yield reader.line_num, dict(zip(header, row, strict=False))
    except csv.Error as error:
        raise ReadError(f"line {reader.line_num} of the VT-2005 index: {error}") from error


def _claim(record: dict[str, str]) -> Claim:
    # A suffix, as in C2H6O-2, numbers the isomers.
    formula = _TWO_LETTERS.sub(lambda pair: pair[0].capitalize(), record[_FORMULA].partition("-")[0])
    return Claim(cas=_cas(record[_CAS]) or None, name=record[_NAME].lower() or None, formula=formula or None)


def _cas(text: str) -> str:
    """Undo a spreadsheet's reading of 7783-06-4 as a date. The loader tests the check digit and the formula."""
    if written := re.fullmatch(r"([0-9]{1,2})/([0-9])/([0-9]{4})", text):
        return f"{written[3]}-{written[1]:0>2}-{written[2]}"
    if re.fullmatch(r"[12]?[0-9]{5,6}", text) and int(text) < 2_958_466:
        day = date(1899, 12, 30) + timedelta(int(text))
        return f"{day.year}-{day.month:02}-{day.day}"
    return text
