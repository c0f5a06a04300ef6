import numpy as np
import pytest
from observable_samples import two_bands
from scipy.signal import find_peaks

from tieline.errors import TielineError
from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.registry import reader_for
from tieline.models.observables.infrared import infrared_spectrum

WAVENUMBERS = np.arange(400.0, 4000, 20)
TRANSMITTANCE = (0.95 - 0.85 * np.exp(-(((WAVENUMBERS - 1500) / 40) ** 2))).round(4)
BARE = {"column 1": "wavenumber:1/cm", "column 2": "transmittance"}
JCAMP = """
    ##TITLE=synthetic
    ##JCAMP-DX=4.24
    ##DATA TYPE=INFRARED SPECTRUM
    ##CAS REGISTRY NO=64-17-5
    ##STATE=gas
    ##XUNITS=1/CM
    ##YUNITS=ABSORBANCE
    ##YFACTOR=0.001 $$ a comment
    ##FIRSTX=3000
    ##LASTX=500
    ##NPOINTS=6
    ##XYDATA=(X++(Y..Y))
    3000 10 800-2
    1500 30 40 50
    ##END=
"""


def table(path, heading, *columns, delimiter=","):
    np.savetxt(path, np.column_stack(columns), "%.8g", delimiter, header=heading, comments="")
    return path


def read(path, **options):
    file = InputFile(path, path.name)
    (batch,) = reader_for(file).read(file, Options(**{"molecules": ("CCO",), "temperature_k": 300} | options))
    curve = batch.curves[-1]
    return batch.columns[curve.column].property, np.array(curve.x) / 100, np.array(curve.y)


def test_bands_have_their_place_and_the_height_that_the_correction_gives():
    x, line_shape, absorption = infrared_spectrum(two_bands(), 2e-15, 1000)
    bands = find_peaks(line_shape, 0.01)[0]
    assert x[bands] / 100 == pytest.approx([1000, 3000], abs=1.5)
    # The second radiation constant is 1.438777 cm K.
    assert line_shape[bands] == pytest.approx([(1 - np.exp(-1.438777)) / (1 - np.exp(-4.316331)), 1], rel=0.03)
    assert absorption[bands] == pytest.approx([1 / 9, 1], rel=0.03)


def test_the_blue_shift_of_verlet_steps_is_taken_out():
    path, stiffness = [0.0, 1.0], (2 * np.pi * 2.99792458e-5 * 3600) ** 2
    for _ in range(4000):
        path.append((2 - stiffness) * path[-1] - path[-2])
    for verlet_step, expected in ((0, 3672), (1e-15, 3600)):
        x, line_shape, _ = infrared_spectrum(np.outer(path, [1, 0, 0]), 1e-15, 300, verlet_step)
        assert x[line_shape.argmax()] / 100 == pytest.approx(expected, abs=2)


def test_a_simulated_and_a_measured_spectrum_are_stored_and_drawn_together(each_db, tmp_path):
    dipoles = table(tmp_path / "mu.csv", "time (ps),mu_x,mu_y,mu_z", np.arange(3000) * 0.002, two_bands())
    curves = each_db.observe_ir(dipoles, molecule="ethanol", solvent="water", temperature=300, method="$Synthetic$")
    highest = curves.loc[curves.groupby("property")["value"].idxmax()]
    assert list(highest["x"]) == pytest.approx([3e5, 3e5], rel=1e-3)
    measured = table(tmp_path / "ir.csv", "Wavenumber (cm-1),%T", WAVENUMBERS, TRANSMITTANCE * 100)
    each_db.ingest(measured, molecule="ethanol")
    stored = each_db.sql("SELECT property, origin, min(value) FROM curves GROUP BY ALL ORDER BY 1")
    assert list(stored.iloc[-1]) == ["infrared_transmittance", "experimental", pytest.approx(0.1)]
    assert list(stored["origin"][:2]) == ["simulated"] * 2
    outline = each_db.observe_plot("ir", "ethanol", tmp_path / "ir.svg").axes[0].collections[0].get_paths()[0].vertices
    assert tuple(outline[outline[:, 1].argmax()]) == (1500, 1)


def test_dipoles_are_read_from_gmx_dipoles_and_from_bare_columns(db, tmp_path):
    legends = [rf'@ s{i} legend "M\s{axis} \N"' for i, axis in enumerate(["x", "y", "z", "tot"])]
    heading, times = "\n".join(['@    xaxis  label "Time (ps)"', "@TYPE xy", *legends]), np.arange(3000) * 0.002
    _, x, y = read(table(tmp_path / "Mtot.xvg", heading, times, two_bands(), times, delimiter=" "))
    assert x[y.argmax()] == pytest.approx(3000, abs=2)
    bare = table(tmp_path / "mu.dat", "", two_bands(1.0), delimiter=" ")
    with pytest.raises(TielineError, match="does not state its time step"):
        db.observe_ir(bare, molecule="CCO", temperature=300)
    curves = db.observe_ir(bare, molecule="CCO", temperature=300, time_step=1).query("x > 2e5")
    assert curves["x"][curves["value"].idxmax()] == pytest.approx(3e5, rel=1e-3)


@pytest.mark.parametrize(
    ("clock", "times", "options", "message"),
    [
        ("time", np.arange(200), {}, "does not state its time step"),
        ("time (fs)", np.arange(200) * 10, {}, "10 fs apart, and a spectrum needs one at least every 4 fs"),
        ("time (fs)", np.delete(np.arange(201), 50), {}, "not evenly spaced and rising, after 49"),
        ("time (fs)", np.arange(200), {"mapping": {"time step": "2 fs"}}, "contradicts the time step"),
        ("time (fs)", np.arange(200), {"temperature_k": None}, "give --temperature"),
        ("time (fs)", np.arange(200), {"molecules": ()}, "give --molecule"),
    ],
)
def test_what_a_dipole_series_lacks_is_named(tmp_path, clock, times, options, message):
    with pytest.raises(TielineError, match=message):
        read(table(tmp_path / "mu.csv", f"{clock},dipole_x,dipole_y,dipole_z", times, two_bands(count=200)), **options)


def test_other_files_that_mention_dipoles_keep_their_readers(write):
    log = "LAMMPS (2 Aug 2023)\nStep Temp c_mux c_muy c_muz\n0 300 1 2 3\n"
    for text in (log, "smiles,mu_x,mu_y,mu_z\n1-butanol,1,2,3\n"):
        assert reader_for(InputFile(write(text), "file")).name != "dipole_series"


def test_a_spectrum_is_the_same_however_it_is_written(tmp_path):
    german = table(
        tmp_path / "a.csv",
        "Title\nTransmission;Wavenumber [1/m]",
        TRANSMITTANCE[::-1],
        WAVENUMBERS[::-1] * 100,
        delimiter=";",
    )
    german.write_text(german.read_text().replace(".", ","))
    for key, x, y in (read(german), read(table(tmp_path / "b.csv", "", WAVENUMBERS, TRANSMITTANCE), mapping=BARE)):
        assert key == "infrared_transmittance" and x == pytest.approx(WAVENUMBERS) and y == pytest.approx(TRANSMITTANCE)


@pytest.mark.parametrize(
    ("heading", "factor", "mapping", "message"),
    [
        ("", 1, {}, "does not say what its columns hold"),
        ("", 100, BARE, "If those are percent"),
        ("", 1, BARE | {"column 2": "absorbance"}, "bands point the wrong way"),
        ("wavenumber,transmittance", 1, {}, "no unit is given"),
        ("wavenumber (1/m),transmittance", 1, {}, "not an infrared spectrum"),
        ("cm-1,transmittance", 1, {"transmittance": "absorbance"}, "holds transmittance, but --map gives absorbance"),
    ],
)
def test_the_meaning_of_a_spectrum_is_never_guessed(tmp_path, heading, factor, mapping, message):
    with pytest.raises(TielineError, match=message):
        read(table(tmp_path / "ir.csv", heading, WAVENUMBERS, TRANSMITTANCE * factor), mapping=mapping)


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    path = table(tmp_path / "ir.csv", "wavenumber (1/cm),transmittance\n380,", WAVENUMBERS, TRANSMITTANCE)
    with pytest.raises(TielineError, match="line 2 should hold 2 numbers"):
        read(path)


def test_jcamp_files_name_their_own_molecule(write):
    key, x, y = read(write(JCAMP, "ir.jdx"), molecules=())
    assert key == "infrared_absorbance" and list(x) == [500, 1000, 1500, 2000, 2500, 3000]
    assert y == pytest.approx([0.05, 0.04, 0.03, -0.002, 0.8, 0.01])
    for old, new, message in ((" 50\n", "\n", "declares 6 points"), ("10 800", "A0J00", "compressed")):
        with pytest.raises(TielineError, match=message):
            read(write(JCAMP.replace(old, new), "ir.jdx"))


def test_the_measured_spectrum_of_p_chlorophenol_dips_at_its_bands(shared):
    _, x, y = read(shared / "simulation/halobenzenes/p_chlorophenol/ir_in_ccl4.csv", mapping=BARE)
    dips = x[find_peaks(-y, prominence=0.1)[0]]
    assert max(np.abs(dips - band).min() for band in (509, 824, 1094, 1492, 3604)) < 3
