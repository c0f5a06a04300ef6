"""The components of a fluid as users name it: a molecule, several, or a numbered blend such as R410A."""

import re
from collections.abc import Sequence

from tieline.chem.claims import Claim
from tieline.chem.refrigerants import is_refrigerant_number
from tieline.errors import TielineError

_BLEND = re.compile(r"r[ -]?([45]\d\d[a-z]?)", re.IGNORECASE)


def components(names: Sequence[str]) -> tuple[list[tuple[str, Claim]], list[float] | None]:
    """Each one's label and claim, and a numbered blend's mass fractions."""
    if len(names) == 1 and (number := _BLEND.fullmatch(names[0].strip())):
        return _standard(f"R{number[1].upper()}")
    # Both signs occur in SMILES, so they part only refrigerant numbers.
    parts = [re.split("[/+]", name) for name in names]
    names = [
        n for name, p in zip(names, parts, strict=True) for n in (p if all(map(is_refrigerant_number, p)) else [name])
    ]
    return [(name.strip(), Claim(identifier=name.strip())) for name in names], None


def _standard(number: str) -> tuple[list[tuple[str, Claim]], list[float]]:
    from CoolProp import CoolProp

    try:
        blend = CoolProp.AbstractState("HEOS", f"{number}.mix")
    except ValueError:
        raise TielineError(f"the composition of {number} is not known: name its components, with fractions") from None
    claims = [
        (
            name,
            Claim(
                inchi=CoolProp.get_fluid_param_string(name, "INCHI"), name=name if is_refrigerant_number(name) else None
            ),
        )
        for name in blend.fluid_names()
    ]
    # CoolProp keeps mole fractions, from which the standard's round figures come back inexactly.
    return claims, [round(fraction, 4) for fraction in blend.get_mass_fractions()]
