"""The subjects of one file: identified as its batches arrive, and registered when it is written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.chem.claims import Claim
from tieline.chem.identity import Doubt, Identity
from tieline.chem.refrigerants import is_refrigerant_number
from tieline.errors import IdentityError
from tieline.etl.batch import Geometry, Subject
from tieline.schema import subjects
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.warehouse.lookup import identify_in


class SubjectKey(NamedTuple):
    """What makes two subjects the same, however the file spelt them."""

    system: tuple[str, ...]
    solvent: subjects.Mixture
    geometry: Geometry | None


class Resolved(NamedTuple):
    key: int
    series: int
    molecules: tuple[int, ...]
    """In the file's component order."""
    molar_masses: tuple[float, ...]
    """In kg/mol."""
    doubts: tuple[Doubt, ...]


class StoredSubjects(NamedTuple):
    """Store ids, by the numbers that `Resolved` uses."""

    molecule_ids: NDArray[np.int64]
    keys: list[dict[str, int | None]]


class Subjects:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._identities: dict[Claim, Identity | IdentityError] = {}
        self._resolved: dict[tuple[Subject, str], Resolved | str] = {}
        self._used: dict[Identity, None] = {}
        self._molecules: dict[str, int] = {}
        self._keys: dict[SubjectKey, int] = {}
        self.series: dict[tuple[int, str | None, str], int] = {}
        """Numbers each key, label and place."""

    @property
    def molecule_count(self) -> int:
        return len(self._molecules)

    def resolve(self, batch_subjects: Sequence[Subject], place: str) -> list[Resolved | str]:
        """Each subject resolved, or the reason why its rows are rejected."""
        fresh = [subject for subject in batch_subjects if (subject, place) not in self._resolved]
        claims = [claim for s in fresh for claim in (*s.components, *(claim for claim, _ in s.solvent))]
        claims = [claim for claim in dict.fromkeys(claims) if claim not in self._identities]
        self._identities.update(zip(claims, identify_in(self._store, claims, use_names=False), strict=True))
        for subject in fresh:
            self._resolved[subject, place] = self._combine(subject, place)
        return [self._resolved[subject, place] for subject in batch_subjects]

    def _combine(self, subject: Subject, place: str) -> Resolved | str:
        identities = []
        for claim in (*subject.components, *(claim for claim, _ in subject.solvent)):
            identity = self._identities[claim]
            if isinstance(identity, IdentityError):
                return str(identity)
            identities.append(identity)
        count = len(subject.components)
        inchikeys = [identity.structure.inchikey for identity in identities]
        if len(set(inchikeys[:count])) < count or len(set(inchikeys[count:])) < len(subject.solvent):
            return "the mixture lists one molecule twice"
        fractions = [fraction for _, fraction in subject.solvent]
        if fractions and (min(fractions) < 0 or abs(sum(fractions) - 1) > 1e-3):
            return "the solvent's mole fractions do not add up to 1"
        solvent = tuple(
            sorted((key, x / sum(fractions)) for key, x in zip(inchikeys[count:], fractions, strict=True) if x)
        )
        self._used.update(dict.fromkeys(identities))
        molecules = [self._molecules.setdefault(inchikey, len(self._molecules)) for inchikey in inchikeys]
        key = self._keys.setdefault(
            SubjectKey(tuple(sorted(inchikeys[:count])), solvent, subject.geometry), len(self._keys)
        )
        return Resolved(
            key,
            self.series.setdefault((key, subject.series, place), len(self.series)),
            tuple(molecules[:count]),
            tuple(identity.structure.molar_mass_g_mol / 1000 for identity in identities[:count]),
            tuple(doubt for identity in identities for doubt in identity.doubts),
        )

    def register(self, revision: Revision) -> StoredSubjects:
        ids = subjects.add_molecules(revision, (identity.structure for identity in self._used))
        system_ids = subjects.add_systems(revision, [key.system for key in self._keys], ids)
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
        for structure, claim, doubts in self._used:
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
