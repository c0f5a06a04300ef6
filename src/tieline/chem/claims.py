"""What a source says to identify one molecule."""

from typing import NamedTuple


class Claim(NamedTuple):
    """Identifiers as the source printed them. All that are given must agree."""

    smiles: str | None = None
    inchi: str | None = None
    inchikey: str | None = None
    cas: str | None = None
    name: str | None = None
    """A chemical name or a refrigerant number."""
    formula: str | None = None
    molar_mass: str | None = None
    """In g/mol, as text with a decimal point, since its digits set the tolerance."""
    identifier: str | None = None
    """Text of unstated kind, such as a command-line argument."""

    def __str__(self) -> str:
        return ", ".join(text for text in self if text)
