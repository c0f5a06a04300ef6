"""The solvent of each row. Each distinct one is read once, however many rows pair it with a subject."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from tieline.chem.claims import Claim
from tieline.chem.composition import CompositionError
from tieline.chem.solvents import Shares, split_solvent
from tieline.etl.readers.table.cells import Notation
from tieline.etl.readers.table.chunks import Indices, distinct, present
from tieline.etl.readers.table.rows import Rows


def read_solvents(table: Rows, notations: Mapping[int, Notation]) -> tuple[Indices, list[Shares]]:
    """Each row's position among the solvents, or -1 for none. Rejects the rows whose composition is not stated."""
    subjects, height = table.layout.subjects, len(table.chunk)
    if not subjects.solvent:
        return np.full(height, -1), []
    indices = [*subjects.solvent.values(), *subjects.cosolvent.values()]
    fractions = np.full(height, np.nan)
    if subjects.cosolvent_fraction is not None:
        fractions, reasons = table.condition(subjects.cosolvent_fraction)
        table.reject(present(reasons), reasons)
    columns = [table.cells(index) for index in indices]
    if is_mixed := bool(subjects.cosolvent) or subjects.cosolvent_fraction is not None:
        columns.append(pa.array(fractions).cast(pa.string()))
    codes, rows = distinct(columns, height)
    solvents: dict[Shares, int] = {}
    positions, faults = np.full(len(rows), -1), dict[int, str]()
    for code, row in enumerate(rows):
        cells = dict(zip(indices, row, strict=False))
        main, other = (subjects.claim(Claim(), f, cells, notations) for f in (subjects.solvent, subjects.cosolvent))
        try:
            if shares := _mixed(main, other, float(row[-1]) if is_mixed else np.nan):
                positions[code] = solvents.setdefault(shares, len(solvents))
        except CompositionError as error:
            faults[code] = str(error)
    if faults:
        reasons = pa.array(map(faults.get, range(len(rows))), pa.string()).take(codes)
        table.reject(present(reasons), reasons)
    return positions[codes], list(solvents)


def _mixed(main: Claim, other: Claim, fraction: float) -> Shares:
    shares = shares_of(main) if any(main) else ()
    if not any(other):
        if fraction > 0:
            raise CompositionError("it gives the mole fraction of a cosolvent that it does not name")
        return shares
    if len(shares) != 1:
        raise CompositionError("a cosolvent goes with one named solvent")
    if not 0 <= fraction <= 1:
        raise CompositionError("its cosolvent needs a mole fraction from 0 to 1")
    return (main, 1 - fraction), (other, fraction)


def shares_of(claim: Claim) -> Shares:
    """One cell may hold a whole mixture: 0.7 O + 0.3 CCO."""
    field = "smiles" if claim.smiles else "identifier"
    parts = split_solvent(getattr(claim, field) or "")
    return ((claim, 1.0),) if len(parts) == 1 else tuple((Claim(**{field: text}), x) for text, x in parts)
