"""Deciding that two molecules are one, and undoing that."""

import sqlalchemy as sa

from tieline.chem.structure import Structure
from tieline.errors import TielineError
from tieline.etl.curation.signature import Signature
from tieline.schema.merges import redirected, update_redirects
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.schema.subjects import add_molecules
from tieline.schema.tables import curation, subjects
from tieline.warehouse.lookup import structure_as_given


def merge(store: Store, molecule: str, kept: str, signed: Signature) -> tuple[Structure, Structure]:
    """Show the data of `molecule` under `kept`, which need not be stored yet. Returns both structures."""
    store.require()
    gone, target = structure_as_given(store, molecule), structure_as_given(store, kept)
    if gone.inchikey == target.inchikey:
        raise TielineError(f"{molecule!r} and {kept!r} are one molecule already: {gone.smiles}")
    with store.revision(f"merge {gone.smiles} into {target.smiles} ({signed.reason})") as revision:
        gone_id, kept_id = _stored_id(revision, gone), add_molecules(revision, [target])[target.inchikey]
        merged = redirected(revision.connection, "molecule")
        if gone_id not in merged:
            if merged.get(kept_id) == gone_id:
                raise TielineError(f"{target.smiles} is merged into {gone.smiles}: `tieline review unmerge` it first")
            _record(revision, gone_id, kept_id, signed)
        elif _merged_into(revision, gone_id) != kept_id and merged[gone_id] != kept_id:
            raise TielineError(f"{gone.smiles} is merged already: `tieline review unmerge` it first")
    return gone, target


def unmerge(store: Store, molecule: str, signed: Signature) -> Structure:
    """Give a molecule back its data, that of later loads too."""
    store.require()
    structure = structure_as_given(store, molecule)
    with store.revision(f"unmerge {structure.smiles} ({signed.reason})") as revision:
        molecule_id = _stored_id(revision, structure)
        if _merged_into(revision, molecule_id) is None:
            raise TielineError(f"{structure.smiles} is not merged: the `molecule_merges` view has the SMILES to give")
        _record(revision, molecule_id, None, signed)
    return structure


def _stored_id(revision: Revision, structure: Structure) -> int:
    molecule = subjects.molecule
    id_ = revision.connection.scalar(molecule.select().where(molecule.c.inchikey == structure.inchikey))
    if id_ is None:
        raise TielineError(f"the store has nothing on {structure.smiles} ({structure.inchikey})")
    return int(id_)


def _merged_into(revision: Revision, molecule_id: int) -> int | None:
    merge = curation.molecule_merge.c
    query = sa.select(merge.kept_molecule_id).where(merge.molecule_id == molecule_id)
    return revision.connection.scalar(query.order_by(merge.merge_id.desc()).limit(1))


def _record(revision: Revision, molecule_id: int, kept_id: int | None, signed: Signature) -> None:
    row = {"molecule_id": molecule_id, "kept_molecule_id": kept_id, **signed._asdict()}
    revision.append_new("molecule_merge", [row])
    update_redirects(revision)
