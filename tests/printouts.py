"""Synthetic output of quantum-chemistry and simulation programs, and a way to read it without a store."""

import numpy as np
from scipy.signal import lfilter

from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.registry import reader_for

BOHR = 0.529177210544  # Å
WATER = [("O", 0.0, 0.0, 0.0), ("H", 0.76, 0.0, 0.59), ("H", -0.76, 0.0, 0.59)]
# Atom, position in bohr, charge in e and area in Å². They lie too far apart for averaging to mix them.
SEGMENTS = [(1, 1.0, 1.0, -30.0, 0.1, 10.0), (2, 30.0, 1.0, 1.0, -0.05, 7.5), (3, -30.0, 1.0, 1.0, -0.05, 7.5)]


def read(folder, text, name="file.txt", **options):
    path = folder / name
    path.write_text(text)
    file = InputFile(path, name)
    (batch,) = reader_for(file).read(file, Options(**options))
    return batch


def values(batch, key):
    return [
        value | {"meaning": batch.columns[value["column"]], "subject": subject_of(batch, value["row"])}
        for value in batch.values.to_pylist()
        if batch.columns[value["column"]].property == key
    ]


def value(batch, key):
    (only,) = values(batch, key)
    return only["value"]


def subject_of(batch, row):
    return batch.subjects[batch.rows["subject"][row].as_py()]


def curves(batch):
    return {batch.columns[curve.column].property: curve for curve in batch.curves}


def _atom_lines(template, atoms, unit=1.0):
    return "\n".join(
        template.format(i=i, e=e, lower=e.lower(), xyz=" ".join(f"{x / unit:14.8f}" for x in position))
        for i, (e, *position) in enumerate(atoms, 1)
    )


def _segment_lines(segments, area_unit=1.0, potential=True, sign=1):
    return "\n".join(
        f"{n:5}{atom:5}{x:12.6f}{y:12.6f}{z:12.6f}{sign * q:14.8f}{area / area_unit:14.8f}{sign * q / area:12.6f}"
        + (f"{-q:12.6f}" if potential else "")
        for n, (atom, x, y, z, q, area) in enumerate(segments, 1)
    )


def _area(segments):
    return sum(segment[-1] for segment in segments)


def turbomole(atoms=WATER, segments=SEGMENTS):
    return f"""$info
prog.: ridft;b-p;def-TZVP;
$cosmo_data
  nps= {len(segments)}
  npsd= 99
  area= {_area(segments) / BOHR**2:.4f}
  volume= {20 / BOHR**3:.4f}
$coord_rad
#atom x y z element radius [A]
{_atom_lines("{i} {xyz} {lower} 1.5", atoms, BOHR)}
$cosmo_energy
  Total energy [a.u.]           = -76.5
  Total energy corrected [a.u.] = -76.6 Note: incorrect
  Dielectric energy [a.u.]      = -0.01
$segment_information
# n atom position (X, Y, Z) charge area charge/area potential
{_segment_lines(segments)}
"""


def xtb():
    return f"""$info
prog.: xtb
$cosmo_data
  area=25.0
$coord_rad
{_atom_lines("{i} {xyz} {lower} 1.5", WATER, BOHR)}
$cosmo_energy
  Dielectric energy [a.u.] = .1E-01
$segment_information
{_segment_lines(SEGMENTS, sign=-1)}
"""


def dmol3_old():
    return f"""DMol3/COSMO Results
  Number of Segments = 92
  Total energy (a.u.) = -76.5
  Total energy corrected (a.u. ) = -76.6
  Total surface area of cavity (A**2) = 25.0
  Total volume of cavity (A**3) = 20.0
!DATE Jan 1 00:00:00 2000
{_atom_lines("{e}{i} {xyz} XXXX 1 xx {e} 0.000", WATER)}
end
  total number of segments: 3
  n atom position (X, Y, Z) [au] charge area charge/area potential

{_segment_lines(SEGMENTS)}
"""


def dmol3_new(segments=SEGMENTS):
    return f"""COSMO Results from DMol3
  total number of segments = {len(segments)}
$coordinates xyz [au]
{_atom_lines("{e} {xyz} 3.0 0.1 1.0 0.1", WATER, BOHR)}
$end
  Total energy = -76.5
  Surface area of cavity [au] = {_area(segments) / BOHR**2:.4f}
  Total Volume of cavity [au] = {20 / BOHR**3:.4f}
  n atom position (X, Y, Z) [au] charge area [au] charge/area potential [au]
{_segment_lines(segments, BOHR**2)}
"""


def gamess(atoms="O 8.0 0.0 0.0 0.0\nH 1.0 0.76 0.0 0.59\nH 1.0 -0.76 0.0 0.59", segments=SEGMENTS):
    return f""" GAMESS VERSION = 1 JAN 2000
 SCFTYP=RHF  DFTTYP=B3LYP  GBASIS=KTZVP
 COORDINATES OF ALL ATOMS ARE (ANGS)
 HE 2.0 9.0 9.0 9.0
 ***** EQUILIBRIUM GEOMETRY LOCATED *****
 COORDINATES OF ALL ATOMS ARE (ANGS)
   ATOM CHARGE X Y Z
{atoms}
 GAMESS/COSab RESULTS
   Number of Segments = 92
   Number of Segments of the cavity = {len(segments)}
  Total solvated Energy (a.u.) = -76.5
  Total surface area of cavity (A**2) = {_area(segments)}
  Total volume of cavity (A**3) = 20.0
NR. ATOM (X, Y, Z)(a.u.) CHARGE(e) AREA(A**2) SIGMA(e/A**2)
{_segment_lines(segments, potential=False)}
 =====
"""


def cpcm(scale=1.0):
    atoms = [({"O": "8", "H": "1"}[e], *position) for e, *position in WATER]
    points = "\n".join(f"{x} {y} {z} {a / BOHR**2:.8f} {-q} {q * scale} {atom - 1}" for atom, x, y, z, q, a in SEGMENTS)
    return f"""3 # Number of atoms
3 # Number of surface points
{20 / BOHR**3:.6f} # Volume
{25 / BOHR**2:.6f} # Area
# CARTESIAN COORDINATES (A.U.) + RADII (A.U.) + ATOMIC NUMBER
{_atom_lines("{xyz} 3.0 {e}", atoms, BOHR)}
# SURFACE POINTS (A.U.)
  X Y Z area potential charge atom
{points}
"""


def orca():
    return f"""water : BP86/def2-TZVP
FINAL SINGLE POINT ENERGY -76.5
#XYZ_FILE
3
energies 1.0 2.0 3.0
{_atom_lines("{e} {xyz}", WATER)}
#COSMO
{cpcm(scale=0.5)}
#COSMO_corrected
C-PCM corrected charges:
0.1
-0.05
-0.05
"""


def noise(length, correlation=0.0, seed=0):
    """A stationary first-order autoregressive series of unit variance."""
    shocks = np.random.default_rng(seed).normal(size=length + 500)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks)[500:]


def cassandra(*columns):
    """From (heading, unit, samples)."""
    headings, units, samples = zip(*columns, strict=True)
    lines = [
        "# Instantaneous properties",
        "# MC_STEP   " + "".join(f"{heading:>18}" for heading in headings),
        "#           " + "".join(f"{unit:>18}" for unit in units),
    ]
    for i, row in enumerate(zip(*np.broadcast_arrays(*samples), strict=True)):
        lines.append(f"{100 * i:12}" + "".join(f"{cell:18.8E}" for cell in row))
    return "\n".join(lines) + "\n"


def lammps_run(command="run 1000", **columns):
    rows = enumerate(zip(*np.broadcast_arrays(*columns.values()), strict=True))
    table = "\n".join(f"{10 * i:8} " + " ".join(f"{cell:.8g}" for cell in row) for i, row in rows)
    return f"""{command}
Per MPI rank memory allocation (min/avg/max) = 1 | 1 | 1 Mbytes
   Step {" ".join(columns)}
{table}
Loop time of 1.0 on 1 procs for 1000 steps with 300 atoms
"""


def lammps(units, *runs):
    return "LAMMPS (1 Jan 2020)\n" + (f"units {units}\n" if units else "") + "".join(runs)


def cosmotherm(title, *table, compounds=None, settings="T= 298.15 K", units="Energies in kcal/mol", general=None):
    tags = {"Property": title, "Compounds": compounds, "Settings": settings, "Units": units, "General": general}
    frame = [f" {tag:9} job 1 : {text} ;" for tag, text in tags.items() if text]
    return "\n".join(["", *frame, "", *table, ""])
