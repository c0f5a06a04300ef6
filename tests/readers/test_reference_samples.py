"""ThermoML, REFPROP, WebBook and FreeSolv files, from ingest to SQL."""

import pytest
from pytest import approx
from readers import test_refprop_table as tables
from readers import test_thermoml as thermoml

CO2 = "CURLTUGMZLYLDI-UHFFFAOYSA-N"
# In kg/mol, to state the molar and specific values of the files in the catalogue's units.
M_CO2, M_HEXANE, M_WATER = 0.044009, 0.086178, 0.018015

# For each real file: its molecule if it names none, then property, temperature, pressure and value.
SAMPLES = {
    "nist_webbook/CO2_P_max.txt": ("carbon dioxide", [
        ("density", 308.15, 7378300, 257.15),
        ("isobaric_heat_capacity", 308.15, 7378300, 5098.2 * M_CO2),
        ("viscosity", 400, 7378300, 2.1339e-5),
    ]),
    "nist_webbook/R134a_Mix_Sat.txt": ("R134a", [
        ("vapor_pressure", 178.78, 1000, 1000),
        ("saturated_liquid_density", 178.78, 1000, 1567.5),
        ("surface_tension", 178.78, 1000, 0.025905),
    ]),
    "nist_webbook/co2.txt": ("carbon dioxide", [
        ("vapor_pressure", 216.59, 517950, 517950),
        ("saturated_vapor_density", 216.59, 517950, 13.761),
        ("saturated_liquid_density", 304.13, 7377300, 467.6),
        ("isobaric_heat_capacity", 304.13, 7377300, None),
    ]),
    "nist_webbook/hexane_nist.csv": ("hexane", [
        ("saturated_vapor_density", 450, 1232900, 456.42 * M_HEXANE),
        ("saturated_liquid_density", 450, 1232900, 5569.7 * M_HEXANE),
        ("viscosity", 450, 10010000, 1.0636e-4),
    ]),
    "nist_webbook/water_vle_nist.csv": ("water", [
        ("vapor_pressure", 275, 698.45, 698.45),
        ("saturated_liquid_density", 275, 698.45, 55502 * M_WATER),
        ("viscosity", 275, 698.45, 0.0016821),
        ("enthalpy_of_vaporization", 275, 698.45, 44975.21),
    ]),
    "refprop_fld/NEWR1234YF.FLD": (None, [
        ("critical_temperature", None, None, 367.85),
        ("critical_pressure", None, None, 3384400),
        ("critical_volume", None, None, 1 / 4180),
        ("normal_boiling_temperature", None, None, 243.692),
    ]),
    "refprop_fld/R152A.FLD": (None, [
        ("critical_temperature", None, None, 386.411),
        ("critical_pressure", None, None, 4516750),
        ("critical_density", None, None, 5571.45 * 0.06605),
        ("normal_boiling_temperature", None, None, 249.127),
    ]),
    "refprop_fld/nitrogen_v8_testonly.FLD": (None, [
        ("critical_temperature", None, None, 126.192),
        ("critical_pressure", None, None, 3395800),
        ("critical_volume", None, None, 1 / 11183.9),
        ("normal_boiling_temperature", None, None, 77.355),
    ]),
    "refprop_table/VLE_1butyne.txt": ("1-butyne", [
        ("vapor_pressure", 410, 2829800, 2829800),
        ("saturated_vapor_density", 410, 2829800, 75.962),
        ("enthalpy_of_vaporization", 410, 2829800, 12163),
    ]),
    "refprop_table/VLE_CYC6.txt": ("cyclohexane", [
        ("vapor_pressure", 350, 90078, 90078),
        ("saturated_liquid_density", 350, 90078, 723.38),
        ("enthalpy_of_vaporization", 350, 90078, 30212.64),
    ]),
    "thermoml/acs.jced.8b00050.xml": (None, [
        ("mole_fraction", 313.15, 1e7, 2.36e-6),
        ("mole_fraction", 313.15, 1e7, 1.66e-6),
    ]),
    "thermoml/j.fluid.2006.10.021.xml": (None, [
        ("vapor_pressure", 313.15, 594000, 594000),
        ("equilibrium_pressure", 333.15, 1083000, 1083000),
        ("mole_fraction", 333.15, 1083000, 0.7352),
    ]),
    "thermoml/je8006138.xml": (None, [
        ("density", 293.15, 101000, 778.6),
        ("viscosity", 293.15, 101000, 0.000319),
    ]),
}  # fmt: skip


def rows(db, query):
    return [tuple(row) for row in db.sql(query).itertuples(index=False)]


def values(db, key, temperature, pressure):
    state = f"temperature_k is not distinct from {temperature} and pressure_pa is not distinct from {pressure}"
    query = f"select value from measurements where property = '{key}' and {state}".replace("None", "null")
    return [value for (value,) in rows(db, query)]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_file_gives_its_values(db, shared, name):
    molecule, expected = SAMPLES[name]
    db.ingest(shared / "formats" / name, molecule=molecule)
    for *state, value in expected:
        found = values(db, *state)
        assert found == [] if value is None else approx(value, rel=1e-4) in found
    origin = "experimental" if name.startswith("thermoml") else "reference"
    assert rows(db, "select distinct origin, status from measurements") == [(origin, "accepted")]
    assert rows(db, "select reason from rejected_rows") == []


def test_a_real_tie_line_is_one_point(db, shared):
    db.ingest(shared / "formats/thermoml/j.fluid.2006.10.021.xml")
    query = f"""select c.phase, c.mole_fraction from compositions c join measurements m using (point_id)
                where m.value = 1083000 and c.inchikey = '{CO2}' order by 1"""
    assert rows(db, query) == [("gas", 0.7352), ("liquid", 0.1219)]


def test_real_isotherms_without_headings(db, shared):
    meanings = {
        1: "temperature:K",
        2: "pressure:MPa",
        3: "density:kg/m3",
        4: "speed_of_sound:m/s",
        6: "viscosity:uPa s",
    }
    mapping = {f"column {number}": meaning for number, meaning in meanings.items()} | {"composition": "mole_fraction"}
    path = shared / "formats/refprop_table/constant_T_CH4_H2_5_compos.xlsx"
    db.ingest(path, molecule=["methane", "hydrogen"], map=mapping)
    query = "select value from measurements where name = 'methane' and pressure_pa = 101300 order by property"
    assert [value for (value,) in rows(db, query)] == approx([0.66765, 445.12, 1.0919e-5])
    assert len(values(db, "density", 293.3, 101300)) == 6


def test_the_real_freesolv(db, shared):
    db.ingest(shared / "formats/freesolv/database.txt")
    query = """select smiles, origin, value from measurements join molecules using (inchikey)
               where smiles in ('CCO', 'c1ccccc1') and temperature_k = 298.15 and solvent_id is not null
               order by 1, 2"""
    assert rows(db, query)[:3] == [
        ("CCO", "experimental", -20920),
        ("CCO", "simulated", -14183.76),
        ("c1ccccc1", "experimental", -3765.6),
    ]
    assert rows(db, "select rows_read, rows_loaded from loads") == [(642, 642)]


def test_a_dilute_solute_never_becomes_pure_solvent(db, tmp_path):
    path = tmp_path / "synthetic.xml"
    path.write_text(thermoml.document(thermoml.UREA))
    db.ingest(path)
    assert rows(db, "select n_components, inchikey is null from measurements") == [(2, True)]
    assert rows(db, "select min(mole_fraction) from compositions") == [(approx(0.017696, abs=1e-6),)]


def test_enthalpies_on_two_reference_states_do_not_conflict(db, tmp_path):
    ashrae = tables.SATURATION.replace("200.00|398.60", "51.86|250.46").replace("213.58|404.32", "65.44|256.18")
    for source, table in (("A", tables.SATURATION), ("B", ashrae)):
        db.ingest(tables.save(tmp_path, tables.TITLE + table), source=source)
    query = "select distinct source, reference_state from measurements where property = 'enthalpy' order by 1"
    assert rows(db, query) == [("A", "IIR"), ("B", "unknown")]
    assert values(db, "enthalpy_of_vaporization", 273.15, 292800) == approx([198.6 * 102.03] * 2, rel=1e-4)
    assert rows(db, "select rule from quality_flags") == []


def test_liquid_and_vapour_at_one_state_are_neither_duplicates_nor_outliers(db, tmp_path):
    db.ingest(tables.save(tmp_path, tables.ISOTHERM), molecule="water")
    query = """select phase, value, status from measurements
               where property like '%density' and pressure_pa = 3536.8 order by 1"""
    assert rows(db, query) == [("gas", 0.02559, "accepted"), ("liquid", 996.51, "accepted")]
