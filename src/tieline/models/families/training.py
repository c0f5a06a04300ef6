"""Training a family on what the store holds, and writing the result back as new versions."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tieline import progress
from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.families.estimates import estimate_each
from tieline.models.families.plans import Plan, plan
from tieline.models.families.scoring import beside_targets, on_unseen, scores_of
from tieline.models.family import Arrays, Examples, Family, Features, Fit, Task
from tieline.models.predictions import predicted_systems, trained_on, write_predictions
from tieline.models.registry import NewVersion, Version
from tieline.models.training import Trained, TrainSettings
from tieline.models.training_data import targets_of
from tieline.parallel import map_chunks, map_jobs
from tieline.schema.store import Store
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import Snapshot, snapshot

_MOLECULES = """
    SELECT system_id, inchikey, smiles, formula, molar_mass_g_mol AS mass
    FROM molecules JOIN system USING (molecule_id) ORDER BY system_id"""


class _Result(NamedTuple):
    version: NewVersion | Version
    key: str
    estimates: pd.DataFrame | None
    trained_on: Sequence[str]
    is_current: bool = True


def train_family(family: Family, store: Store, settings: TrainSettings) -> list[Trained]:
    if settings.test is not None and settings.options["split"] == "scaffold":
        raise TielineError("--test names the test molecules and --split draws them: give one of the two")
    with snapshot(store.location) as warehouse, progress.bar(f"Training {family.name}") as report:
        results = _Training(family, store, warehouse, settings).run(report)
    if not results:
        if settings.only_if_stale:
            return []
        raise TielineError(f"the store has too little data for any property of {family.name}: load more first")
    trained = []
    with spooled_revision(store, f"train {family.name}") as revision:
        for version, key, estimates, inchikeys, is_current in results:
            if isinstance(version, NewVersion):
                id_, number = registry.write_version(store, revision, version)
                if is_current:
                    registry.promote(revision, id_)
            else:
                id_, number = version.model_version_id, version.version
            added = (
                0 if estimates is None else write_predictions(revision, id_, estimates.assign(property=key), inchikeys)
            )
            trained.append(Trained(family.name, number, key, isinstance(version, NewVersion), added, is_current))
    return trained


def _estimate(family: Family, fits: Mapping[str, Fit], features: Any) -> dict[str, pd.DataFrame]:
    return {key: estimate_each(family, fit, features, key) for key, fit in fits.items()}


class _Training:
    def __init__(self, family: Family, store: Store, warehouse: Snapshot, settings: TrainSettings) -> None:
        self._family, self._store, self._warehouse, self._settings = family, store, warehouse, settings
        self._versions = [version for version in registry.versions(warehouse) if version.model == family.name]
        self._current = {version.property: version for version in self._versions if version.is_current}
        self._molecules = warehouse.frame(_MOLECULES)
        self._arrays: dict[str, Arrays] = {}

    def run(self, report: Any) -> list[_Result]:
        plans = [self._plan(key) for key in self._keys()]
        kept = [self._current[own.key] for own in plans if self._is_up_to_date(own)]
        stale = [own for own in plans if not self._is_up_to_date(own) and self._has_enough(own)]
        self._fit(stale, report)
        fits = {own.key: self._fit_of(own) for own in stale if own.is_constant}
        estimates = self._estimates(fits, self._features, self._molecules) if fits else {}
        return self._topped_up(kept) + [self._new(own, estimates.get(own.key)) for own in stale]

    def _keys(self) -> list[str]:
        """One per version."""
        family, known = self._family, self._store.properties()
        varying = family.curves.properties if family.curves else ()
        keys = self._settings.properties or [*family.properties, *varying]
        if self._settings.only_if_stale and not self._settings.properties:
            keys = [*keys, *self._current]
        for key in keys:
            if key not in varying and not known[key].is_constant:
                others = f" and {', '.join(varying)}" * bool(varying)
                raise TielineError(f"{family.name} predicts only constants{others}, and {key} depends on conditions")
        return list(dict.fromkeys(varying[0] if key in varying else key for key in keys))

    def _plan(self, key: str) -> Plan:
        settings = self._settings
        if settings.only_if_stale and (current := self._current.get(key)):
            settings = settings.as_before(current.seed, **json.loads(current.settings))
        return plan(self._family, self._warehouse, key, settings)

    def _is_up_to_date(self, own: Plan) -> bool:
        """Also if the latest version is, though another was preferred to it."""
        if not self._settings.only_if_stale or own.key not in self._current:
            return False
        latest = [version for version in self._versions if version.property == own.key][-1]
        return own.fingerprint in (self._current[own.key].fingerprint, latest.fingerprint)

    @cached_property
    def _features(self) -> Features:
        return self._family.features(self._molecules)

    def _treatable(self, own: Plan) -> pd.DataFrame:
        problems = self._features.problems(own.key, own.settings.options)
        return own.rows[own.rows["inchikey"].isin(self._molecules["inchikey"][pd.isna(problems)])]

    def _has_enough(self, own: Plan) -> bool:
        family = self._family
        for part in (part for part in own.with_bases() if part.is_constant):
            rows = self._treatable(part)
            count = rows["inchikey"][~rows["is_test"]].map(connectivity).nunique()
            if count < family.minimum_molecules:
                problems = set(self._features.problems(part.key, part.settings.options))
                message = (
                    f"{family.name} needs accepted values of {part.key} for {family.minimum_molecules} training "
                    f"molecules that it can treat, and the store has {count}"
                )
                message = problems.pop() if len(problems) == 1 and None not in problems else message
                if self._settings.properties:
                    raise TielineError(message)
                progress.say(f"Skipped {', '.join(own.properties)}: {message}")
                return False
        return True

    def _fit(self, plans: Sequence[Plan], report: Any) -> None:
        """Each fit once, after those that it builds on. Those that the store has are read."""
        stored = {version.fingerprint: version for version in self._versions}
        waiting = {part.fingerprint: part for own in plans for part in own.with_bases()}
        for fingerprint in (waiting.keys() & stored.keys()) - {own.fingerprint for own in plans}:
            if stored[fingerprint].sha256 in self._store.files:
                self._arrays[fingerprint] = stored[fingerprint].arrays(self._store)
        total = len(waiting)
        while waiting := {name: own for name, own in waiting.items() if name not in self._arrays}:
            ready = [own for own in waiting.values() if all(b.fingerprint in self._arrays for b in own.bases.values())]
            constants = [own for own in ready if own.is_constant]
            for own, arrays in zip(constants, map_jobs(self._family.fit, map(self._task, constants)), strict=True):
                self._arrays[own.fingerprint] = arrays
                report(len(self._arrays) / (total + 1))
            if curves := self._family.curves:
                self._arrays |= {own.fingerprint: curves.fit(self._bases(own)) for own in ready if not own.is_constant}

    def _task(self, own: Plan) -> Task:
        rows = self._treatable(own)
        targets = targets_of(rows[~rows["is_test"]])
        features = self._features[pd.Index(self._molecules["inchikey"]).get_indexer(targets["inchikey"])]
        examples = Examples(features, targets["value"].to_numpy(), targets["inchikey"].map(connectivity).to_numpy())
        return Task(own.key, examples, self._bases(own), own.settings.seed, own.settings.options)

    def _bases(self, own: Plan) -> dict[str, Arrays]:
        return {key: self._arrays[base.fingerprint] for key, base in own.bases.items()}

    def _fit_of(self, own: Plan) -> Fit:
        return Fit(self._arrays[own.fingerprint], self._bases(own))

    def _estimates(self, fits: Mapping[str, Fit], features: Any, molecules: pd.DataFrame) -> dict[str, pd.DataFrame]:
        chunks = map_chunks(partial(_estimate, self._family, fits), features, 12_000)
        return {
            key: pd.concat(chunk[key] for chunk in chunks).set_axis(molecules.index).join(molecules) for key in fits
        }

    def _topped_up(self, versions: Sequence[Version]) -> list[_Result]:
        """With predictions for the molecules that have come since."""
        results, molecules = [], self._molecules
        constants = {v.property: v for v in versions if not self._family.curves_for(v.property)}
        lacks = [~molecules["system_id"].isin(predicted_systems(self._warehouse, v)) for v in constants.values()]
        estimates = {}
        if len(lacking := molecules[np.any(lacks, axis=0)] if lacks else molecules[:0]):
            fits = dict(zip(constants, registry.read_fits(self._store, list(constants.values())), strict=True))
            estimates = self._estimates(fits, self._family.features(lacking), lacking)
        for version in versions:
            seen = trained_on(self._warehouse, version) if version.property in estimates else []
            results.append(_Result(version, version.property, estimates.get(version.property), seen))
        return results

    def _new(self, own: Plan, estimates: pd.DataFrame | None) -> _Result:
        fit, rows, metrics = self._fit_of(own), self._treatable(own), {}
        # A base's test rows are not used at all. Curves only score: what they have seen is their molecules' constants.
        informing = [(own_rows := self._treatable(base))[~own_rows["is_test"]] for base in own.bases.values()]
        used = pd.concat([rows, *informing]).sort_values("measurement_id")
        seen = list(used["inchikey"][~used["is_test"]])
        for key in own.properties:
            if estimates is None:
                found = beside_targets(self._family, fit, key, rows[rows["property"] == key])
            else:
                found = estimates.merge(targets_of(rows)[["inchikey", "value"]].rename(columns={"value": "measured"}))
            is_test = found["inchikey"].isin(rows["inchikey"][rows["is_test"]])
            metrics[key] = {"train": scores_of(found[~is_test]), "test": scores_of(found[is_test])}
        splits = np.where(used["is_test"], "test", "train")
        version = NewVersion(
            model=self._family.name,
            properties=own.properties,
            seed=own.settings.seed,
            settings=own.recorded,
            origins=sorted(set(used["origin"])),
            fingerprint=own.fingerprint,
            arrays=fit.arrays,
            bases=fit.bases,
            training_rows=pa.table({"measurement_id": used["measurement_id"].to_numpy(), "split": splits}),
            metrics=metrics,
        )
        return _Result(version, own.key, estimates, seen, self._is_no_worse(own, seen))

    def _is_no_worse(self, own: Plan, seen: Sequence[str]) -> bool:
        if not self._settings.only_if_no_worse or not (current := self._current.get(own.key)):
            return True
        rivals = [(self._family, fit) for fit in (self._fit_of(own), *registry.read_fits(self._store, [current]))]
        seen = [*seen, *trained_on(self._warehouse, current)]
        metric = "mae" if own.is_constant else "mape"
        pairs = [pair for key in own.properties if (pair := on_unseen(self._warehouse, key, rivals, seen))[0]]
        if pairs:
            return all(new[metric] <= old[metric] * (1 + 1e-6) for new, old in pairs)
        # With no curve to score on, curves are as good as their constants.
        return not own.is_constant and all(self._is_no_worse(base, seen) for base in own.bases.values())
