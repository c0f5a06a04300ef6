"""FreeSolv. The file built here is synthetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from readers.flat_values import Read

from tieline.errors import ReadError

HEADER = (
    "#Synthetic v9.9\n# compound id; SMILES; name; experimental value (kcal/mol); uncertainty; "
    "calculated value (GAFF) (kcal/mol); uncertainty; reference; reference; notes\n"
)
NITRILE = "mobley_1; CC#N; acetonitrile; -4.00; 0.60; -3.00; 0.02; doi-a; doi-b; so assigned a default value; see\n"


def read(folder, text, **options):
    path = folder / "synthetic.txt"
    path.write_text(text)
    return Read(path, "freesolv", **options)


@pytest.mark.parametrize("header", [HEADER, ""])
def test_a_line_gives_a_measured_and_a_simulated_value_in_water(tmp_path, header):
    measured, simulated = read(tmp_path, header + NITRILE).where("solvation_free_energy", temperature_k=298.15)
    assert (measured.origin, measured.value, measured.uncertainty) == ("experimental", -16736, 2510.4)
    assert (simulated.origin, simulated.value, simulated.uncertainty) == ("simulated", -12552, 83.68)
    assert measured.method == "from doi-a; FreeSolv's default uncertainty"
    assert measured.standard_state == "1 mol/L gas to 1 mol/L solution"
    assert measured.subject.components[0].smiles == "CC#N"
    assert [(claim.smiles, fraction) for claim, fraction in measured.subject.solvent] == [("O", 1)]


def test_the_header_gives_the_version_and_the_unit(tmp_path):
    result = read(tmp_path, HEADER.replace("kcal", "kJ") + NITRILE)
    assert result.source.name == "FreeSolv v9.9"
    assert result.numbers("solvation_free_energy") == [-4000, -3000]


def test_bad_lines_and_cells_are_reported(tmp_path):
    result = read(tmp_path, HEADER + "mobley_2; CO\n" + NITRILE.replace("-3.00", "low"))
    assert result.numbers("solvation_free_energy") == [-16736]
    assert result.problems == ["the line has 2 fields instead of 10", "'low' is not a number"]


def test_a_semicolon_in_a_name_never_shifts_the_values(tmp_path):
    result = read(tmp_path, HEADER + NITRILE.replace("acetonitrile", "acetonitrile; dry"))
    assert (result.values, result.problems) == ([], ["its fields are shifted: the reference is 0.02"])


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_spreadsheet_may_change_the_delimiter(tmp_path, delimiter):
    text = (HEADER + NITRILE.replace("acetonitrile", '"1,1-name"')).replace(";", delimiter)
    assert read(tmp_path, text).numbers("solvation_free_energy") == [-16736, -12552]


def test_a_cut_file_or_another_temperature_is_refused(tmp_path):
    with pytest.raises(ReadError, match="cut short in line 4"):
        read(tmp_path, HEADER + NITRILE + NITRILE[:36])
    with pytest.raises(ReadError, match="contradicts --temperature"):
        read(tmp_path, HEADER + NITRILE, temperature_k=310)


@given(st.decimals(-30, 5, places=2))
def test_values_convert_with_the_thermochemical_calorie(tmp_path_factory, energy):
    result = read(tmp_path_factory.getbasetemp(), HEADER + NITRILE.replace("-4.00", str(energy)))
    assert result.values[0].value == approx(float(energy) * 4184)
