"""Tables from file to SQL: the real samples, and synthetic files that need the loader."""

import pytest
from pytest import approx

from tieline.errors import TielineError

MIXTURE_VALUES = """
    SELECT m.temperature_k, m.value, c.mole_fraction FROM measurements m JOIN compositions c USING (point_id)
    JOIN molecules s ON s.inchikey = c.inchikey WHERE s.cas = '{cas}' AND m.property = '{key}' ORDER BY 3"""


def rows(db, query):
    return list(db.sql(query).itertuples(index=False, name=None))


def crc_export(shared, start):
    (path,) = (shared / "formats" / "crc_online_export").glob(f"{start}*")
    return path


def test_crc_activity_coefficients(db, shared):
    path = crc_export(shared, "Activity")
    with pytest.raises(TielineError, match="--molecule"):
        db.ingest(path, temperature=298.15)
    with pytest.raises(TielineError, match="--temperature"):
        db.ingest(path, molecule="water")
    db.ingest(path, molecule="water", temperature=298.15)
    found = rows(db, MIXTURE_VALUES.format(cas="1310-65-2", key="mean_ionic_activity_coefficient"))
    assert len(found) == 10
    assert found[0] == approx((298.15, 0.76, 0.1 / (0.1 + 1 / 0.018015)))
    assert rows(db, "SELECT molar_mass_g_mol FROM molecules WHERE cas = '10377-48-7'") == [(approx(109.945, abs=0.01),)]


def test_crc_conductivities(db, shared):
    path = crc_export(shared, "Electrical")
    with pytest.raises(TielineError, match="κ=electrical_conductivity:UNIT"):
        db.ingest(path, temperature=293.15)
    db.ingest(path, temperature=293.15, map={"κ": "electrical_conductivity:mS/cm"})
    acetic_acid = rows(db, MIXTURE_VALUES.format(cas="64-19-7", key="electrical_conductivity"))
    assert acetic_acid[0] == approx((293.15, 0.03, 0.001505), rel=1e-3)
    ammonium_chloride = rows(db, MIXTURE_VALUES.format(cas="12125-02-9", key="electrical_conductivity"))
    assert ammonium_chloride[-1] == approx((293.15, 18, 0.03607), rel=1e-3)


def test_crc_molar_conductivities(db, shared):
    db.ingest(crc_export(shared, "Molar"))
    found = rows(
        db,
        """SELECT m.temperature_k, concentration_mol_m3, m.value FROM measurements m JOIN compositions USING (point_id)
        WHERE m.property = 'molar_conductivity'""",
    )
    assert len(found) == 102
    assert {(263.15, 2000, 0.01508), (293.15, 500, 0.0347)} <= set(found)


def test_sdf_solubilities(db, shared):
    path = shared / "formats" / "sdf" / "solubility.test.sdf"
    with pytest.raises(TielineError, match=r"'SOL'.*--map"):
        db.ingest(path)
    db.ingest(path, map={"SOL": "aqueous_solubility:log10(mol/L)"})
    found = dict(rows(db, "SELECT smiles, value FROM measurements JOIN molecules USING (inchikey)"))
    assert (found["CCC(C)CC"], found["CC(C)CC(C)C"]) == approx((0.208929613, 0.0549540874))
    assert rows(db, "SELECT rows_read, rows_rejected FROM loads") == [(257, 0)]


def test_a_joback_column_is_not_loaded(db, shared):
    db.ingest(shared / "gcgp" / "Pc_prediction_data_fcl.csv")
    query = "SELECT value, origin FROM measurements JOIN molecules USING (inchikey) WHERE cas = '75-07-0'"
    assert rows(db, query) == [(75e5, "experimental")]


def test_an_unreadable_structure_shifts_no_row(db, write):
    db.ingest(write("smiles,tb_K\nCO,337.7\nC1CC,300.0\nCC(C)=O,329.2\n"))
    query = "SELECT smiles, value FROM measurements JOIN molecules USING (inchikey) ORDER BY 2"
    assert rows(db, query) == [("CC(C)=O", 329.2), ("CO", 337.7)]
    assert rows(db, "SELECT locator FROM rejected_rows") == [("line 3",)]


def test_an_untyped_identifier_never_resolves_silently(db, write):
    path = write("identifier,Tm (K)\nNO,306\nC3H8O,147\nwhite spirit,200\nCCO,159\n")
    db.ingest(path)
    assert rows(db, "SELECT value FROM measurements") == [(159,)]
    db.ingest(path, map={"identifier": "smiles"})
    assert rows(db, "SELECT formula FROM measurements JOIN molecules USING (inchikey) WHERE value = 306") == [("H3NO",)]


def test_qualified_cells_give_no_normal_boiling_point(db, write):
    cells = ("204 sub", "250 dec", ">300", "120^15")
    db.ingest(write("Name,bp/°C\n" + "".join(f'"Benzene, chloro-",{cell}\n' for cell in cells)))
    assert rows(db, "SELECT property, value, coalesce(qualifier, '') FROM measurements ORDER BY 2") == [
        ("boiling_temperature", 393.15, ""),
        ("normal_boiling_temperature", 477.15, "sublimes"),
        ("normal_boiling_temperature", 523.15, "decomposes"),
        ("normal_boiling_temperature", 573.15, "lower_bound"),
    ]


def test_a_molality_keeps_its_solute(db, write):
    db.ingest(write("name,solvent,m (mol/kg),T (K),density (kg/m3)\nurea,water,1.0,298.15,1012\n"))
    assert rows(db, "SELECT n_components FROM measurements") == [(2,)]
    assert rows(db, "SELECT min(mole_fraction) FROM compositions") == [(approx(0.017696, abs=1e-6),)]


def test_an_export_of_measurements_loads_again(db, write, tmp_path):
    text = "smiles,T (K),phase,density (kg/m3),±,Tb (°C)\nO,300,liquid,996.51,0.01,99-101\nO,300,vapor,0.025590,,\n"
    db.ingest(write(text))
    db.sql("SELECT * FROM measurements").to_csv(tmp_path / "export.csv", index=False)
    db.ingest(tmp_path / "export.csv")
    query = """SELECT count(DISTINCT source) FROM measurements
        GROUP BY inchikey, property, phase, temperature_k, value, value_max, uncertainty, qualifier, origin"""
    assert rows(db, query) == [(2,)] * 3
