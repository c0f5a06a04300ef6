"""The subjects of one file: identified as its batches arrive, and registered when it is written."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.chem.claims import Claim
from tieline.chem.composition import CompositionError, mole_fractions
from tieline.chem.identity import Doubt, Identity
from tieline.chem.refrigerants import is_refrigerant_number
from tieline.errors import IdentityError, TielineError
from tieline.etl.batch import Geometry, Subject
from tieline.etl.loading.identities import Identities
from tieline.schema import subjects
from tieline.schema.revision import Revision


class SubjectKey(NamedTuple):
    """What makes two subjects the same, however the file spelt them."""

    system: tuple[str, ...]
    solvent: subjects.Mixture
    geometry: Geometry | None


class Resolved(NamedTuple):
    key: int
    series: int
    molecules: list[int]
    """In the file's component order."""
    molar_masses: list[float]
    """In kg/mol."""
    doubts: list[Doubt]


class StoredSubjects(NamedTuple):
    """Store ids, by the numbers that `Resolved` uses."""

    molecule_ids: NDArray[np.int64]
    keys: list[dict[str, int | None]]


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
        self.series: dict[tuple[int, str | None, str], int] = {}
        """Numbers each key, label and place."""

    def __getstate__(self) -> dict[str, Any]:
        """Only what `register` needs comes back from a worker."""
        return {name: value for name, value in vars(self).items() if name not in ("_identities", "_resolved")}

    @without_garbage_collection()
    def resolve(self, batch_subjects: Sequence[Subject], place: str) -> list[Resolved | str]:
        """Each subject resolved, or the reason why its rows are rejected."""
        resolved = self._resolved.setdefault(place, {})
        fresh = [subject for subject in batch_subjects if subject not in resolved]
        self._identities.look_up(fresh)
        for subject in fresh:
            try:
                resolved[subject] = self._combine(subject, place)
            except TielineError as error:
                resolved[subject] = str(error)
        return [resolved[subject] for subject in batch_subjects]

    def _combine(self, subject: Subject, place: str) -> Resolved:
        identities = self._distinct(subject.components)
        in_solvent, solvent = self._solvent(subject.solvent) if subject.solvent else ([], ())
        molecules, masses, inchikeys = [], [], []
        doubts: list[Doubt] = []
        for identity in identities + in_solvent:
            self._used[identity.claim] = identity
            inchikeys.append(identity.structure.inchikey)
            molecules.append(self._molecules.setdefault(inchikeys[-1], len(self._molecules)))
            masses.append(identity.structure.molar_mass_g_mol / 1000)
            doubts.extend(identity.doubts)
        count = len(identities)
        key = SubjectKey(tuple(sorted(inchikeys[:count])), solvent, subject.geometry)
        number = self._keys.setdefault(key, len(self._keys))
        series = self.series.setdefault((number, subject.series, place), len(self.series))
        return Resolved(number, series, molecules[:count], masses[:count], doubts)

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

    def _solvent(self, shares: Sequence[tuple[Claim, float]]) -> tuple[list[Identity], subjects.Mixture]:
        identities = self._distinct([claim for claim, _ in shares])
        amounts = {index: ("mole_fraction", fraction) for index, (_, fraction) in enumerate(shares)}
        fractions = mole_fractions(amounts, [identity.structure.molar_mass_g_mol for identity in identities])
        pairs = zip(identities, fractions, strict=True)
        return identities, tuple(sorted((identity.structure.inchikey, x) for identity, x in pairs if x))

    @property
    def systems(self) -> list[tuple[str, ...]]:
        """Each as its InChIKeys in order."""
        return [key.system for key in self._keys]

    @without_garbage_collection()
    def register(self, revision: Revision) -> StoredSubjects:
        ids = subjects.add_molecules(revision, (identity.structure for identity in self._used.values()))
        system_ids = subjects.add_systems(revision, self.systems, ids)
        solvents = list(dict.fromkeys(key.solvent for key in self._keys if key.solvent))
        solvent_ids = dict(zip(solvents, subjects.add_solvents(revision, solvents, ids), strict=True))
        keys = [
            {
                "system_id": system_id,
                "solvent_id": solvent_ids.get(key.solvent),
                "geometry_id": subjects.add_geometry(revision, ids[key.system[0]], *key.geometry)
                if key.geometry
                else None,
            }
            for key, system_id in zip(self._keys, system_ids, strict=True)
        ]
        return StoredSubjects(np.array([ids[inchikey] for inchikey in self._molecules], dtype=np.int64), keys)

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
