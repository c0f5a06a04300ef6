"""Formats that lie beside data files and look like tables, but are not read. Saying so beats a table's error."""

import re

from tieline.etl.readers.base import InputFile

_NUMBER = r"[ \t]+[-+]?\d*\.\d+(?:[eE][-+]?\d+)?"
_FORMATS = {
    # Two comments, the origin and three axes, then an atom.
    "a Gaussian cube file": re.compile(
        rf"\A.*\n.*\n(?: *-?\d+(?:{_NUMBER}){{3}}[ \d]*\n){{4}} *\d+(?:{_NUMBER}){{4}} *\n"
    ),
    "a GROMACS or Grace .xvg series": re.compile(r"^@\s*(?:TYPE xy|xaxis +label)", re.MULTILINE),
}


def unsupported_format(file: InputFile) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if pattern.search(file.head)), None)
