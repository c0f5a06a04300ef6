"""Telling the files of a packaged layout, each a TOML file in this folder, by their names and headings."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tieline.etl.readers.base import InputFile


class KnownFile(NamedTuple):
    layout: Mapping[str, Any]
    entry: Mapping[str, Any]
    """Its part of the layout."""
    named: Mapping[str, str]
    """What the file's name tells: a molecule or a force field."""


@cache
def _layouts() -> list[dict[str, Any]]:
    return [tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*.toml"))]


def known_file(file: InputFile) -> KnownFile | None:
    name = file.name.rpartition("/")[2]
    for layout in _layouts():
        for entry in layout["files"]:
            found = re.fullmatch(entry["name"], name, re.IGNORECASE)
            if found and all(re.search(rf"\b{word}\b", file.head) for word in entry["words"].split()):
                return KnownFile(layout, entry, found.groupdict())
    return None
