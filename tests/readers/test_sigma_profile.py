"""Sigma profiles and the VT-2005 index, on synthetic files."""

import json

import pytest
from printouts import curves, read, value, values

from tieline.chem.claims import Claim
from tieline.errors import ReadError

INDEX = """\
Index No.\tChemical Formula\tCompound Name\tCAS #\t"Vcosmo, A3"\tCOSMO Segments\tln Pvap
7\tC2H4CL2-2\t"1,2-DICHLOROETHANE"\t107-06-2\t100.0\t400\t11.0
8\tH2S\tHYDROGEN-SULFIDE\t2148878\t45.0\tNone\t11.0
9\tH2S\tHYDROGEN-SULFIDE\t6/4/7783\t45.0\t150\t11.0
"""


def profile(area=1.0, each_side=25):
    return "".join(f"{i / 1000:.3f} {area:.6E}\n" for i in range(-each_side, each_side + 1))


def in_three_parts(name="?"):
    meta = {"name": name, "CAS": "?", "area [A^2]": 89.25, "volume [A^3]": 70, "averaging": "Hsieh"}
    return f"# meta: {json.dumps(meta)}\n" + profile(1) + profile(0.5) + profile(0.25)


def test_three_parts_and_their_sum(tmp_path):
    batch = read(tmp_path, in_three_parts("ETHANOL"))
    assert batch.subjects[0].components == (Claim(name="ETHANOL"),)
    assert {key: curve.y[0] * 1e20 for key, curve in curves(batch).items()} == pytest.approx(
        {"sigma_profile": 1.75, "sigma_profile_nhb": 1, "sigma_profile_oh": 0.5, "sigma_profile_ot": 0.25}
    )
    assert curves(batch)["sigma_profile"].x[-1] == pytest.approx(0.025 * 16.021766)
    assert value(batch, "cavity_volume") * 1e30 == pytest.approx(70)
    assert {column.method for column in batch.columns} == {"Hsieh averaging"}


def test_the_molecule_comes_from_an_inchikey_in_the_name_or_from_the_user(tmp_path):
    key = "XLYOFNOQVPJJNP-UHFFFAOYSA-N"
    assert read(tmp_path, in_three_parts(), f"{key}.sigma").subjects[0].components == (Claim(inchikey=key),)
    with pytest.raises(ReadError, match="--molecule"):
        read(tmp_path, profile(), "water.sigma")
    batch = read(tmp_path, profile(each_side=30), molecules=("water",))
    assert value(batch, "cavity_area") * 1e20 == pytest.approx(61)


@pytest.mark.parametrize("kept", [20, 52, 103, 150])
def test_a_truncated_profile_is_refused(tmp_path, kept):
    with pytest.raises(ReadError, match="truncated"):
        read(tmp_path, "\n".join(in_three_parts("water").split("\n")[:kept]))


def test_probabilities_are_not_areas(tmp_path):
    with pytest.raises(ReadError, match="does not hold areas"):
        read(tmp_path, profile(1 / 51), molecules=("water",))


@pytest.mark.parametrize("delimiter", "\t,;")
def test_the_index(tmp_path, delimiter):
    batch = read(tmp_path, INDEX.replace("\t", delimiter))
    assert [subject.components for subject in batch.subjects] == [
        (Claim(cas="107-06-2", name="1,2-dichloroethane", formula="C2H4Cl2"),),
        (Claim(cas="7783-06-4", name="hydrogen-sulfide", formula="H2S"),),
    ]
    assert [found["value"] for found in values(batch, "segment_count")] == [400, 150]
    assert batch.problems["raw_text"].to_pylist() == ["None"]
    assert [heading for heading, _ in batch.ignored] == ["ln Pvap"]


def test_a_numbered_profile_finds_its_molecule_in_the_index(tmp_path):
    (folder := tmp_path / "profiles").mkdir()
    with pytest.raises(ReadError, match="--molecule"):
        read(folder, profile(), "VT2005-0007-PROF.txt")
    (tmp_path / "Sigma_Profile_Database_Index_v2.txt").write_text(INDEX)
    batch = read(folder, profile(), "VT2005-0007-PROF.txt")
    assert batch.subjects[0].components[0].cas == "107-06-2"
    assert "Mullins" in batch.columns[0].method
