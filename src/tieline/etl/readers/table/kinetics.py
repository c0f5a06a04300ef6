"""Headings that mean something only beside others: those of tables of reactions and of solvents."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tieline.chem.properties import CATALOGUE, Property
from tieline.chem.properties.kinetics import OF_REACTIONS, RATE_CONSTANTS
from tieline.etl.readers.table.grammar import Heading
from tieline.etl.readers.table.headings import HeadingParser
from tieline.etl.readers.table.scales import LOGARITHM
from tieline.etl.readers.table.sections import Header
from tieline.etl.readers.table.spellings import ANY_ORDER, CHUNG_GREEN, squeezed

_RATES = (*RATE_CONSTANTS, "relative_rate_constant")
_LOGARITHM_OF = re.compile(r"(?i)(ln|lg|log(?:_?10)?)[ _]?(?:\(([^()]*(?:\(.*\))?)\))?(.*)")
_SMALL_K = re.compile(r"(?<![A-Za-z])k(?:_?(?:[12]|obs))?(?![A-Za-z\d]|[ _]rel)")
_OWN_TEMPERATURE = re.compile(r"(.+?)[ _]((?:T|[Tt]emp|[Tt]emperature)[ _(\[/].+)")


def in_context(header: Header, parser: HeadingParser) -> Header:
    keys = {heading.key for heading in header}
    if "reaction_smiles" not in keys and keys & OF_REACTIONS:
        header = _with_reaction_column(header)
    has_reactions = any(heading.key == "reaction_smiles" for heading in header)
    has_abraham = {"E", "S", "A", "B"} <= {heading.text for heading in header}

    def read(heading: Heading) -> Heading:
        if heading.name in CHUNG_GREEN and heading.key and not heading.unit and "unit" not in keys:
            return replace(heading, unit="kcal/mol")
        if has_abraham and not heading.mapped and heading.text in ("E", "S", "A", "B", "L", "V"):
            return Heading(heading.text, f"abraham_{heading.text.lower()}")
        if has_reactions and (heading.key in _RATES or not (heading.key or heading.mapped)):
            heading = _as_rate(heading, parser)
        return _as_own_temperature(heading, keys, parser)

    return tuple(map(read, header))


def with_order(heading: Heading, parser: HeadingParser) -> Heading:
    """A rate constant's unit tells its order, and a heading such as log k holds whatever unit it is given."""
    if heading.logarithm and heading.unit and not LOGARITHM.fullmatch(heading.unit):
        heading = replace(heading, unit=f"{heading.logarithm}({heading.unit})")
    if heading.name not in ANY_ORDER:
        return heading
    return next(filter(parser.fits, (replace(heading, key=key) for key in RATE_CONSTANTS)), heading)


def misfit(key: str, of_reactions: bool, properties: Mapping[str, Property]) -> str | None:
    """Why a table with or without reactions cannot hold the property. A user's own may be of either."""
    if not of_reactions:
        return "it is a property of reactions, and no column holds their SMILES" if key in OF_REACTIONS else None
    if key not in OF_REACTIONS and (key in CATALOGUE or properties[key].is_constant):
        return "it is a property of molecules, and the rows are of reactions"
    return None


def _with_reaction_column(header: Header) -> Header:
    """Where all values are of reactions, a column headed "reaction" or "smiles" must hold them."""
    if any(heading.key in CATALOGUE and heading.key not in OF_REACTIONS for heading in header):
        return header
    found = [h for name in ("reaction", "rxn", "smiles") for h in header if squeezed(h.text) == name and not h.mapped]
    return tuple(replace(h, key="reaction_smiles") if found and h is found[0] else h for h in header)


def _as_rate(heading: Heading, parser: HeadingParser) -> Heading:
    """Reads "k (M-1 s-1)", "log10_k", "ln(k/s-1)" and "log k_rel"."""
    text, logarithm = heading.stem, None
    if found := _LOGARITHM_OF.fullmatch(text):
        text, logarithm = (found[2] or "") + found[3], found[1].replace("_", "").lower()
    if not heading.key:
        inner = parser.parse(_SMALL_K.sub("rate constant", text, count=1))
        if inner.key not in _RATES:
            return heading
        heading = replace(heading, key=inner.key, unit=inner.unit, name=inner.name)
    if logarithm and heading.key == "relative_rate_constant":
        heading = replace(heading, unit=heading.unit or "1")
    return with_order(replace(heading, logarithm=logarithm), parser)


def _as_own_temperature(heading: Heading, keys: set[str | None], parser: HeadingParser) -> Heading:
    """The column dielectric_T_C is the temperature of the column dielectric, and of no other."""
    found = _OWN_TEMPERATURE.fullmatch(heading.text)
    owner = parser.key_of(squeezed(found[1])) if found else None
    if not found or owner not in keys or owner not in CATALOGUE or "temperature" not in CATALOGUE[owner].conditions:
        return heading
    own = heading if heading.mapped else replace(parser.parse(found[2]), text=heading.text)
    return replace(own, owner=owner) if own.key == "temperature" else heading
