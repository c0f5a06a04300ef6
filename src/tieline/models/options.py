"""A model's own options of `tieline train`. Imports nothing heavy, so that `--help` is quick."""

from typing import Any, NamedTuple


class Option(NamedTuple):
    name: str
    """The Python keyword. On the command line, underscores become hyphens."""
    default: Any
    """It gives the type. False makes a flag, and () a text that can be repeated."""
    help: str
    choices: tuple[Any, ...] = ()


SPLIT = Option("split", "connectivity", "What the test fifth is drawn by.", ("connectivity", "scaffold"))
