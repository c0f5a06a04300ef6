"""Formats that lie beside data files and look like tables, but are not read. Saying so beats a table's error."""

import re

from tieline.etl.readers.base import InputFile

_FORMATS: dict[str, re.Pattern[str]] = {}


def unsupported_format(file: InputFile) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if pattern.search(file.head)), None)
