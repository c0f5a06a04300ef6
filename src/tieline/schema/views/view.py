"""A view's definition."""

from collections.abc import Mapping
from typing import NamedTuple


class View(NamedTuple):
    row_is: str
    sql: str
    own_columns: Mapping[str, str] = {}
    """Descriptions of generated columns, which the glossary cannot know."""
