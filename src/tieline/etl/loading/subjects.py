"""The subjects of one file: identified as its batches arrive, and registered when it is written."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.chem.claims import Claim
from tieline.chem.composition import CompositionError
from tieline.chem.identity import Doubt, Identity
from tieline.chem.reactions import Reaction
from tieline.chem.refrigerants import is_refrigerant_number
from tieline.chem.solvents import Shares, Solvent, solvent_of
from tieline.errors import IdentityError, TielineError
from tieline.etl.batch import Batch, Geometry, Subject
from tieline.etl.loading.identities import Identities
from tieline.schema import subjects
from tieline.schema.revision import Revision


class SubjectKey(NamedTuple):
    """What makes two subjects the same, however the file spelt them. Solvents are numbered by themselves."""

    system: tuple[str, ...]
    geometry: Geometry | None
    reaction: str | None


class Resolved(NamedTuple):
    key: int
    series: int
    solvent: int
    """From 1, or 0 for none."""
    molecules: list[int]
    """In the file's component order."""
    molar_masses: list[float]
    """In kg/mol."""
    doubts: list[Doubt]
    fractions: tuple[float, ...] = ()
    """Of the molecules, where the subject is a solvent."""


class ResolvedSolvent(NamedTuple):
    solvent: int
    doubts: list[Doubt]


class Resolution(NamedTuple):
    """Of one batch. A text is the reason why rows or values are rejected."""

    subjects: list[Resolved | str]
    solvents: list[ResolvedSolvent | str]
    bad_columns: dict[int, str]


class StoredSubjects(NamedTuple):
    """Store ids, by the numbers that `Resolved` uses."""

    molecule_ids: NDArray[np.int64]
    keys: list[dict[str, int | None]]
    solvent_ids: list[int | None]


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Many small lasting objects set off scan after scan, which took a fifth of the time of registration."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Subjects:
    def __init__(self, identities: Identities) -> None:
        self._identities = identities
        self.unidentified: set[Claim] = set()
        self._resolved: dict[str, dict[Subject, Resolved | str]] = {}
        self._used: dict[Claim, Identity] = {}
        self._molecules: dict[str, int] = {}
        self._keys: dict[SubjectKey, int] = {}
        self._reactions: dict[str, Reaction] = {}
        self._solvents: dict[subjects.Mixture, int] = {}
        self._identified_solvents: dict[Shares, tuple[list[Identity], Solvent]] = {}
        self.series: dict[tuple[int, str | None, str], int] = {}
        """Numbers each key, label and place."""

    def __getstate__(self) -> dict[str, Any]:
        """Only what `register` needs comes back from a worker."""
        at_work = ("_identities", "_resolved", "_identified_solvents")
        return {name: value for name, value in vars(self).items() if name not in at_work}

    @without_garbage_collection()
    def resolve(self, batch: Batch) -> Resolution:
        resolved = self._resolved.setdefault(batch.place, {})
        references = {i: column.reference_solvent for i, column in enumerate(batch.columns) if column.reference_solvent}
        fresh = [subject for subject in batch.subjects if subject not in resolved]
        self._identities.look_up(fresh, [*batch.solvents, *references.values()])
        faults = [self._fault(shares) for shares in batch.solvents]
        stranded = _only_in_bad_solvents(batch, faults) if any(faults) else set()
        for subject in fresh:
            try:
                if subject not in stranded:
                    resolved[subject] = self._combine(subject, batch.place)
            except TielineError as error:
                resolved[subject] = str(error)
        return Resolution(
            [resolved.get(subject, "") for subject in batch.subjects],
            [fault or self._use_solvent(shares) for shares, fault in zip(batch.solvents, faults, strict=True)],
            {i: f"its reference solvent: {why}" for i, shares in references.items() if (why := self._fault(shares))},
        )

    def reference_key(self, shares: Shares) -> str | None:
        """The key of a reference solvent, which is then registered too. None if it is a bad one."""
        if self._fault(shares):
            return None
        self._use_solvent(shares)
        return self._solvent(shares)[1].key

    def _combine(self, subject: Subject, place: str) -> Resolved:
        identities, fractions = self._distinct(subject.components), tuple[float, ...]()
        reaction = self._identities.reactions[subject.reaction] if subject.reaction else None
        if isinstance(reaction, IdentityError):
            raise IdentityError(*reaction.args)
        solvent, doubts = self._use_solvent(subject.solvent) if subject.solvent else (0, [])
        if reaction:
            self._reactions.setdefault(reaction.key, reaction)
            doubts += [reaction.doubt] if reaction.doubt else []
        elif subject.solvent and not identities:
            (identities, itself), solvent, doubts = self._solvent(subject.solvent), 0, []
            fractions = itself.fractions
        molecules, masses, inchikeys = [], [], []
        for identity in identities:
            molecules.append(self._use(identity))
            inchikeys.append(identity.structure.inchikey)
            masses.append(identity.structure.molar_mass_g_mol / 1000)
            doubts.extend(identity.doubts)
        key = SubjectKey(tuple(sorted(inchikeys)), subject.geometry, reaction.key if reaction else None)
        number = self._keys.setdefault(key, len(self._keys))
        series = self.series.setdefault((number, subject.series, place), len(self.series))
        return Resolved(number, series, solvent, molecules, masses, doubts, fractions)

    def _use(self, identity: Identity) -> int:
        self._used[identity.claim] = identity
        return self._molecules.setdefault(identity.structure.inchikey, len(self._molecules))

    def _distinct(self, claims: Sequence[Claim]) -> list[Identity]:
        identities = []
        for claim in claims:
            identity = self._identities.found[claim]
            if isinstance(identity, IdentityError):
                self.unidentified.add(claim)
                raise IdentityError(*identity.args)
            identities.append(identity)
        if len(claims) > 1:
            structures = [self._identities.kept.get(found.structure.inchikey, found.structure) for found in identities]
            if len({structure.inchikey for structure in structures}) < len(claims):
                raise CompositionError("the mixture lists one molecule twice")
        return identities

    def _solvent(self, shares: Shares) -> tuple[list[Identity], Solvent]:
        """The identities are in the solvent's order."""
        if shares not in self._identified_solvents:
            identities = self._distinct([claim for claim, _ in shares])
            solvent = solvent_of(identities, [fraction for _, fraction in shares])
            by_structure = {identity.structure: identity for identity in identities}
            self._identified_solvents[shares] = [by_structure[s] for s in solvent.structures], solvent
        return self._identified_solvents[shares]

    def _fault(self, shares: Shares) -> str | None:
        try:
            self._solvent(shares)
        except TielineError as error:
            return str(error)
        return None

    def _use_solvent(self, shares: Shares) -> ResolvedSolvent:
        identities, solvent = self._solvent(shares)
        for identity in identities:
            self._use(identity)
        number = self._solvents.setdefault(solvent.mixture, len(self._solvents) + 1)
        return ResolvedSolvent(number, [doubt for identity in identities for doubt in identity.doubts])

    @property
    def systems(self) -> list[tuple[str, ...]]:
        """Each as its InChIKeys in order."""
        return [key.system for key in self._keys if key.system]

    @property
    def has_reactions(self) -> bool:
        return bool(self._reactions)

    @without_garbage_collection()
    def register(self, revision: Revision) -> StoredSubjects:
        ids = subjects.add_molecules(revision, (identity.structure for identity in self._used.values()))
        system_ids = iter(subjects.add_systems(revision, self.systems, ids))
        solvent_ids = subjects.add_solvents(revision, list(self._solvents), ids) if self._solvents else []
        reactions = list(self._reactions.values())
        stored = subjects.register_reactions(revision, reactions) if reactions else []
        reaction_ids: dict[str | None, int] = dict(zip(self._reactions, stored, strict=True))
        geometries = [(ids[key.system[0]], *key.geometry) for key in self._keys if key.geometry]
        geometry_ids = iter(subjects.add_geometries(revision, geometries) if geometries else ())
        keys = [
            {
                "system_id": next(system_ids) if key.system else None,
                "reaction_id": reaction_ids.get(key.reaction),
                "geometry_id": next(geometry_ids) if key.geometry else None,
            }
            for key in self._keys
        ]
        molecule_ids = np.array([ids[inchikey] for inchikey in self._molecules], dtype=np.int64)
        return StoredSubjects(molecule_ids, keys, [None, *solvent_ids])

    def record_claims(self, revision: Revision, stored: StoredSubjects, load_id: int) -> None:
        """Keep the names and CAS numbers that the file used."""
        claims: dict[tuple[int, str, str], bool] = {}
        for structure, claim, doubts in self._used.values():
            molecule_id = int(stored.molecule_ids[self._molecules[structure.inchikey]])
            if claim.name:
                kind = "refrigerant" if is_refrigerant_number(claim.name) else "name"
                claims.setdefault((molecule_id, kind, claim.name), bool(doubts))
            if claim.cas:
                claims.setdefault((molecule_id, "cas", claim.cas), bool(doubts))
        revision.append_new(
            "identifier",
            [
                {
                    "molecule_id": molecule_id,
                    "kind": kind,
                    "identifier": text,
                    "load_id": load_id,
                    "is_disputed": disputed,
                }
                for (molecule_id, kind, text), disputed in claims.items()
            ],
        )


def _only_in_bad_solvents(batch: Batch, faults: Sequence[str | None]) -> set[Subject]:
    """These are not registered, or an export could not tell which source they came from."""
    is_good = np.array([not fault for fault in faults] + [True])[batch.rows["solvent"].fill_null(-1).to_numpy()]
    placed = set(batch.rows["subject"].filter(is_good).unique().to_pylist())
    return {subject for index, subject in enumerate(batch.subjects) if index not in placed}
