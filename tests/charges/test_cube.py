import re

import numpy as np
import pytest
from cubes import HARTREE, HYDROXIDE, WATER, cube
from printouts import read, value, values

from tieline.chem.cube import cube_text, parse_cube
from tieline.errors import ReadError

POTENTIAL = "electrostatic_potential"
TEXT = cube(WATER)


def smiles(batch):
    return batch.subjects[0].components[0].smiles


def test_a_potential_is_told_from_its_numbers_and_gives_its_range(tmp_path):
    batch = read(tmp_path, TEXT)
    parsed = parse_cube(TEXT)
    points = parsed.points_m() * 1e10
    ratios = (np.linalg.norm(points[:, None] - WATER.positions, axis=2) / [1.52, 1.2, 1.2]).min(axis=1)
    volts = WATER.volts(points[ratios >= 1.2])
    (row,) = batch.values.to_pylist()
    assert (row["value"], row["value_max"]) == pytest.approx((volts.min(), volts.max()), rel=1e-3)
    assert smiles(batch) == "O" and batch.columns[0].origin == "simulated"
    assert np.array(batch.subjects[0].geometry.positions_m) * 1e10 == pytest.approx(WATER.positions, abs=1e-5)


@pytest.mark.parametrize(
    "form", [{}, {"in_angstrom": True}, {"steps": [[0.45, 0.1, 0], [0, 0.45, 0], [0.1, 0, -0.45]]}], ids=str
)
def test_each_value_lies_at_its_point(form):
    parsed = parse_cube(cube(WATER, **form))
    assert parsed.values.ravel() == pytest.approx(WATER.potential(parsed.points_m() * 1e10), rel=1e-3, abs=1e-5)
    assert parse_cube(cube_text(parsed, [8, 1, 1])).points_m() == pytest.approx(parsed.points_m(), abs=1e-14)


def test_fortran_numbers():
    head = "".join(cube(WATER, shape=(1, 1, 4)).splitlines(True)[:9])
    found = parse_cube(head + " 1.5D-02 2.00000-101-3.00000E-01-4.00000E+00\n").values.ravel()
    assert list(found) == [0.015, 2e-101, -0.3, -4]


def test_the_potential_gives_the_charge_of_an_ion(tmp_path):
    assert smiles(read(tmp_path, cube(HYDROXIDE))) == "[OH-]"


def test_a_density_gives_a_volume_and_shows_no_charge(tmp_path):
    neon = WATER._replace(elements=["Ne"], positions=np.zeros((1, 3)))
    batch = read(tmp_path, cube(neon, lambda points: 3 * neon.density(points)))
    assert value(batch, "isodensity_volume") * 1e30 == pytest.approx(4 / 3 * np.pi * (np.log(900) / 4) ** 3, rel=0.05)
    text = cube(HYDROXIDE, HYDROXIDE.density)
    with pytest.raises(ReadError, match=r"unpaired electron.*--molecule"):
        read(tmp_path, text)
    assert read(tmp_path, text, molecules=("[OH-]",)).subjects[0].components[0].identifier == "[OH-]"


@pytest.mark.parametrize(
    ("field", "title"),
    [
        (lambda points: WATER.potential(points) * HARTREE, "Electrostatic potential"),
        (lambda points: -WATER.potential(points), "Electrostatic potential"),
        (lambda points: WATER.density(points) * 6.75, "Electron density"),
        (lambda points: np.sqrt(WATER.density(points)), "values"),
        (lambda points: np.sqrt(WATER.density(points)) * points[:, 1], "values"),
        (lambda points: WATER.density(points) * points[:, 1] ** 2, "values"),
        (WATER.density, "Spin density"),
        (WATER.density, "Electrostatic potential"),
    ],
    ids=["volts", "sign", "per Å3", "s orbital", "p orbital", "orbital density", "spin", "wrong title"],
)
def test_other_quantities_and_units_are_never_guessed(tmp_path, field, title):
    with pytest.raises(ReadError, match="--map values="):
        read(tmp_path, cube(WATER, field, title))


def test_a_unit_can_be_given(tmp_path):
    text = cube(WATER, lambda points: WATER.potential(points) * 627.5095)
    batch = read(tmp_path, text, mapping={"values": f"{POTENTIAL}:kcal/mol/e"})
    assert value(batch, POTENTIAL) == pytest.approx(value(read(tmp_path, TEXT), POTENTIAL), rel=1e-4)
    with pytest.raises(ReadError, match="known unit"):
        read(tmp_path, text, mapping={"values": f"{POTENTIAL}:kT"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:-200], "truncated"),
        (TEXT + "1.0\n", "declares 6,840 values but lists 6,841"),
        (TEXT[:-13] + " NaN\n", "NaN"),
        (TEXT[:-13] + " ******\n", "not a number"),
        (TEXT.replace("\n    3 ", "\n   -3 ", 1), "orbitals"),
        (re.sub(r"(\n    3 .*)", r"\1    4", TEXT, count=1), "several values"),
        (TEXT.replace("\n   19 ", "\n99999 ", 1), "limited"),
        (TEXT.replace("\n    8 ", "\n  200 ", 1), "not an element"),
        (cube(WATER, title="ESP", shape=(3, 3, 3)), "larger cube"),
    ],
    ids=range(9),
)
def test_damaged_cubes_are_refused(tmp_path, text, cause):
    with pytest.raises(ReadError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "molecule", "key", "method"),
    [
        ("simulation/halobenzenes/cubes/benzene-pot.cube", "c1ccccc1", POTENTIAL, "unstated level of theory"),
        ("simulation/halobenzenes/cubes/h2o-dens.cube", "O", "isodensity_volume", "unstated level of theory"),
        ("formats/cube/cubegen_nh3_7points.cube", "N", "isodensity_volume", "ub3lyp/aug-cc-pvdz"),
    ],
)
def test_gaussian_cubes(shared, tmp_path, name, molecule, key, method):
    batch = read(tmp_path, (shared / name).read_text())
    assert smiles(batch) == molecule and len(values(batch, key)) == 1 and batch.columns[0].method == method
    assert len(batch.doubts) == ("points" in name)
