"""A corrected value as a reviewer writes it."""

from tieline.chem.properties import Property
from tieline.chem.units import conversion
from tieline.errors import TielineError
from tieline.etl.loading.corrections import Reading
from tieline.etl.readers.table.cells import Notation, parse_cell


def read_correction(text: str, entry: Property, molar_mass_g_mol: float | None) -> Reading:
    """From text such as "42.773 kJ/mol", "78.24(9) °C" or ">300 °C". The molar mass is None for a mixture."""
    try:
        cell = parse_cell(text, Notation())
    except ValueError as error:
        raise TielineError(f'{error}. Write a number and its unit, such as "42.773 kJ/mol"') from None
    if cell is None or cell.raised is not None:
        raise TielineError(f'{text!r} is not a number with its unit, such as "42.773 kJ/mol"')
    to_si = conversion(cell.unit or "", entry.unit)
    if to_si.molar_mass_power and molar_mass_g_mol is None:
        raise TielineError(f"a mixture's value does not convert between mass and moles: give it in {entry.unit}")
    factor = ((molar_mass_g_mol or 1000) / 1000) ** to_si.molar_mass_power
    value = float(to_si.apply(cell.value)) * factor
    if not entry.minimum <= value <= entry.maximum:
        raise TielineError(
            f"{text!r} is {value:g} {entry.unit}, and {entry.key} lies between {entry.minimum:g} and {entry.maximum:g}"
        )
    return Reading(
        value,
        None if cell.maximum is None else float(to_si.apply(cell.maximum)) * factor,
        float(to_si.apply_to_difference(abs(cell.uncertainty))) * factor if cell.uncertainty else None,
        cell.qualifier,
        text.strip(),
    )
