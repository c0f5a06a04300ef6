"""Single cells and headings. All are synthetic."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.etl.readers.base import Options
from tieline.etl.readers.table.cells import Cell, Notation, parse_cell, parse_number, plain_text
from tieline.etl.readers.table.headings import HeadingParser
from tieline.etl.readers.table.numbers import read_numbers

PARSER = HeadingParser(Options())


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,9970", 0.997), ("−12.5", -12.5), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5),
     ("1'234'567", 1234567), ("1,5E-3", 0.0015), ("2.5×10⁻³", 0.0025), (".5", 0.5), ("1.234", 1.234)],
)  # fmt: skip
def test_numbers_in_any_notation(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["1,234", "1,23,4", "1.2.3", "1e999", "inf", "1_000", "", "12 34", "(0.5)"])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(ValueError, match=r"ambiguous|not a number|too large"):
        parse_number(text)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("78.24(9)", Cell(78.24, uncertainty=0.09)),
        ("−114.14(13)", Cell(-114.14, uncertainty=0.13)),
        ("78.2(0.3)", Cell(78.2, uncertainty=0.3)),
        ("200 ± 1%", Cell(200, uncertainty=2)),
        ("120-122", Cell(120, 122, qualifier="range")),
        ("-10 to -8", Cell(-10, -8, qualifier="range")),
        ("&gt;300", Cell(300, qualifier="lower_bound")),
        ("<-20", Cell(-20, qualifier="upper_bound")),
        ("≈50", Cell(50, qualifier="approximate")),
        ("250 dec", Cell(250, qualifier="decomposes")),
        ("250-252 (dec.)", Cell(250, qualifier="decomposes")),
        ("sub 204", Cell(204, qualifier="sublimes")),
        ("120<sup>15</sup>", Cell(120, raised=15)),
        ("120¹⁵", Cell(120, raised=15)),
        ("0.79<sup>−5</sup>", Cell(0.79, raised=-5)),
        ("N/A", None),
    ],
)
def test_handbook_cells(text, cell):
    assert parse_cell(text, Notation()) == cell


@pytest.mark.parametrize("text", ["dec", "120-2", "2024-01-05", "#DIV/0!", "1e3(2)"])
def test_unreadable_cells(text):
    with pytest.raises(ValueError, match="not"):
        parse_cell(text, Notation())


def test_markup_is_stripped():
    assert plain_text("<i>cis</i>-C<sub>2</sub>H<sub>2</sub><sup></sup> &amp;<br/>m<sup>−1</sup>") == "cis-C2H2 & m^-1"


@given(
    st.lists(st.text("0123456789.,-+e^( )", max_size=8).map(str.strip), min_size=1),
    st.sampled_from([Notation(), Notation(True, None), Notation(False, True), Notation(True, False)]),
)
def test_a_column_reads_as_its_cells_do(texts, notation):
    def alone(text):
        try:
            return getattr(parse_cell(text, notation), "value", np.nan)
        except ValueError:
            return np.nan

    np.testing.assert_array_equal(read_numbers(pa.array(texts), notation).values, [*map(alone, texts)])


@pytest.mark.parametrize(
    ("text", "target", "details"),
    [
        ("Tb [°C]", "normal_boiling_temperature:°C", {}),
        ("PC /BAR", "critical_pressure:BAR", {}),
        ("T_C", "temperature:C", {}),
        ("T_c (K)", "critical_temperature:K", {}),
        ("density_25C_g_cm3", "density:g/cm3", {"temperature_k": 298.15}),
        ("ρ at 300 K and 2 MPa / kg m-3", "density:kg m-3", {"temperature_k": 300, "pressure_pa": 2e6}),
        ("Δ<sub>vap</sub>H(Tb)/kJ mol-1", "enthalpy_of_vaporization_at_tb:kJ mol-1", {}),
        ("ΔfH°(l)/kJ mol-1", "enthalpy_of_formation:kJ mol-1", {"phase": "liquid"}),
        ("nD20", "refractive_index", {"temperature_k": 293.15}),
        ("10³ η/Pa s", "viscosity:10^-3 Pa s", {}),
        ("ln(Psat/bar)", "vapor_pressure:ln(bar)", {}),
        ("σ (mN/m)", "surface_tension:mN/m", {}),
        ("u (m/s)", "speed_of_sound:m/s", {}),
        ("U(Tb)/K, k = 3", "uncertainty:K", {"coverage": 3, "name": "tb"}),
        ("100 ur(p)", "uncertainty:%", {"coverage": 1}),
        ("Tb (K) calc.", "normal_boiling_temperature:K", {"origin": "estimated"}),
        ("Component 2 SMILES", "smiles_2", {}),
        ("Concentration (wt%)", "mass_fraction:wt%", {}),
        ("Refrigerant", "name", {}),
        ("molecule", "identifier", {}),
        ("id", "ignore", {}),
        ("T_r", "ignore", {}),
        ("Tb/Tc", "ignore", {}),
        ("Tb source", "ignore", {}),
    ],
)
def test_headings(text, target, details):
    heading = PARSER.parse(text)
    assert heading.target == target
    assert {name: getattr(heading, name) for name in details} == details
