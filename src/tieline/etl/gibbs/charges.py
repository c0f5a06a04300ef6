"""Which charges a molecule is simulated and exported with."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tieline import progress
from tieline.chem.atom_types import own_types, types_of_atoms, with_hydrogens
from tieline.chem.structure import Structure
from tieline.errors import TielineError
from tieline.etl.gibbs.plans import Charges
from tieline.models.force_field.runs import read_runs
from tieline.models.gibbs.resp import LEVEL, resp_charges
from tieline.models.gibbs.topology import published_charges
from tieline.schema.store import Store
from tieline.warehouse.restriction import restricted_sources
from tieline.warehouse.snapshot import snapshot


class AtomCharges(NamedTuple):
    values: Sequence[float]
    origin: str
    is_restricted: bool = False


def given_charges(structure: Structure, charges: Charges) -> AtomCharges:
    molecule = with_hydrogens(structure.smiles)
    try:
        values = [charges[smarts] for smarts in types_of_atoms(molecule, {smarts: smarts for smarts in charges})]
    except TielineError as error:
        raise TielineError(f"of the patterns that have a charge, {error}") from None
    kinds = own_types(molecule)[0]
    if len(set(zip(kinds, values, strict=True))) > len(set(kinds)):
        raise TielineError(f"equivalent atoms of {structure.smiles} must have the same charge")
    return AtomCharges(values, "given")


def usual_charges(store: Store, structure: Structure) -> AtomCharges:
    """Those of most of its stored runs, since a calibration holds only for them. Else published, or else computed."""
    published = tuple(published_charges(structure.smiles) or ())
    runs, restricted = [], set()
    if store.exists():
        with snapshot(store.location) as warehouse:
            runs, restricted = read_runs(warehouse, [structure.inchikey]), set(restricted_sources(warehouse).values())
    # The calibration takes a run that states no charges to have had the usual ones.
    used = [(published if run.charge_e is None else tuple(run.charge_e.round(9).tolist()), run.source) for run in runs]
    for values, _ in Counter(values for values, _ in used if values).most_common(1):
        if values != published:
            return AtomCharges(values, "stored runs", {source for v, source in used if v == values} <= restricted)
    if published:
        return AtomCharges(published, "published")
    with progress.bar(f"Computing the charges of {structure.smiles}"):
        return AtomCharges(resp_charges(structure.smiles), f"RESP {LEVEL}")
