"""What the catalogue says of each property."""

from dataclasses import dataclass
from math import inf
from typing import Literal

Condition = Literal["temperature", "pressure", "phase"]


@dataclass(frozen=True, slots=True)
class Property:
    key: str
    unit: str
    """SI unit, or "1" for a pure number."""
    description: str
    minimum: float = -inf
    maximum: float = inf
    """A value outside `minimum` to `maximum` is flagged. The range holds metals and salts too."""
    conditions: tuple[Condition, ...] = ()
    """What must be known for a value to mean anything."""
    is_constant: bool = False
    """One true value per molecule, so it has no state and gets a recommended value."""
    aliases: tuple[str, ...] = ()
    """Usual names and symbols in column headings."""


def constant(key: str, unit: str, description: str, low: float, high: float, *aliases: str) -> Property:
    return Property(key, unit, description, low, high, is_constant=True, aliases=aliases)


def at_temperature(key: str, unit: str, description: str, low: float, high: float, *aliases: str) -> Property:
    return Property(key, unit, description, low, high, ("temperature",), aliases=aliases)


def in_phase(key: str, unit: str, description: str, low: float, high: float, *aliases: str) -> Property:
    return Property(key, unit, description, low, high, ("temperature", "phase"), aliases=aliases)
