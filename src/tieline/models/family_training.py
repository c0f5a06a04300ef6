"""Training a model on what the store holds, and writing the result back as new versions."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tieline import progress
from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import Examples, Family, Features
from tieline.models.metrics import scores
from tieline.models.predictions import estimate_each, predicted_systems, trained_on, write_predictions
from tieline.models.registry import NewVersion, Version
from tieline.models.training import Trained, TrainSettings
from tieline.models.training_data import TrainingData, is_held_out, training_data
from tieline.schema.store import Store
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import Snapshot, snapshot


class _Result(NamedTuple):
    version: NewVersion | Version
    estimates: pd.DataFrame
    trained_on: Sequence[str]


def train_family(model: Family, store: Store, settings: TrainSettings) -> list[Trained]:
    """All versions of one call are written in one revision, and become current."""
    with snapshot(store.location) as warehouse:
        molecules = warehouse.frame(
            "SELECT system_id, inchikey, smiles FROM molecules JOIN system USING (molecule_id) ORDER BY system_id"
        )
        with progress.bar(f"Describing {len(molecules):,} molecules"):
            features = model.features(list(molecules["smiles"]))
        results, keys = [], settings.properties or model.properties
        with progress.bar(f"Training {model.name}") as report:
            for done, key in enumerate(dict.fromkeys(keys)):
                report(done / len(keys))
                try:
                    results.append(_train_one(store, warehouse, model, key, settings, molecules, features))
                except _TooLittleData as error:
                    if settings.properties:
                        raise
                    progress.say(f"Skipped: {error}")
    if not results:
        raise TielineError(f"the store has too little data for any property of {model.name}: load more first")

    trained = []
    with spooled_revision(store, f"train {model.name}") as revision:
        for version, estimates, inchikeys in results:
            if isinstance(version, NewVersion):
                id_, number = registry.write_version(store, revision, version)
                registry.promote(revision, id_)
            else:
                id_, number = version.model_version_id, version.version
            key = version.properties[0] if isinstance(version, NewVersion) else version.property
            added = write_predictions(revision, id_, estimates.assign(property=key), inchikeys)
            trained.append(Trained(model.name, number, key, isinstance(version, NewVersion), added))
    return trained


class _TooLittleData(TielineError):
    pass


def _train_one(
    store: Store,
    warehouse: Snapshot,
    model: Family,
    key: str,
    settings: TrainSettings,
    molecules: pd.DataFrame,
    features: Features,
) -> _Result:
    if not store.properties()[key].is_constant:
        raise _TooLittleData(f"{model.name} predicts only constants, and {key} depends on conditions")
    problems = features.problems(key)
    if problems and None not in problems and len(set(problems)) == 1:
        raise _TooLittleData(problems[0])
    current = next(
        (v for v in registry.versions(warehouse) if v.is_current and v.model == model.name and v.property == key), None
    )
    if current and settings.only_if_stale:
        # A version that was trained by hand keeps its sources, test set and seed.
        settings = replace(settings, seed=current.seed, **json.loads(current.settings))
    treatable = molecules["inchikey"][pd.isna(problems)]
    data = {
        name: training_data(warehouse, name, settings.sources, treatable)
        for name in (key, *model.also_trains_on.get(key, ()))
    }
    used = _used_rows(data, key, settings)
    ids = used["measurement_id"].to_numpy()
    fingerprint = hashlib.sha256(f"{model.revision}:{''.join(used['inchikey'])}".encode() + ids.tobytes()).hexdigest()
    if current and settings.only_if_stale and fingerprint == current.fingerprint:
        rows = np.flatnonzero(~molecules["system_id"].isin(predicted_systems(warehouse, current)) & pd.isna(problems))
        estimates = estimate_each(model, current.arrays(store), features.take(rows), key).set_axis(rows)
        return _Result(current, estimates.join(molecules), trained_on(warehouse, current))

    def row_numbers(targets: pd.Series) -> NDArray[np.intp]:
        return pd.Index(molecules["inchikey"]).get_indexer(targets.index)

    examples, is_test = {}, {}
    for name, (_, targets) in data.items():
        is_test[name] = is_held_out(targets.index, settings.seed, settings.test)
        kept = targets[~is_test[name]]
        examples[name] = Examples(
            features.take(row_numbers(kept)), kept.to_numpy(), kept.index.map(connectivity).to_numpy()
        )
    if (count := len(set(examples[key].groups))) < model.minimum_molecules:
        raise _TooLittleData(
            f"{model.name} needs accepted values of {key} for {model.minimum_molecules} training molecules that it "
            f"can treat, and the store has {count}"
        )
    arrays = model.fit(key, examples, settings.seed)
    estimates = estimate_each(model, arrays, features, key).join(molecules)

    def score(targets: pd.Series) -> dict[str, float]:
        chosen = estimates.iloc[row_numbers(targets)].assign(measured=targets.to_numpy()).dropna(subset="value")
        return scores(chosen["measured"].to_numpy(), chosen)

    version = NewVersion(
        model=model.name,
        properties=[key],
        seed=settings.seed,
        settings={"sources": sorted(settings.sources), "test": settings.test and sorted(settings.test)},
        origins=sorted(set(used["origin"])),
        fingerprint=fingerprint,
        arrays=arrays,
        training_rows=pa.table({"measurement_id": ids, "split": used["split"].to_numpy(str)}),
        metrics={
            key: {"train": score(data[key].targets[~is_test[key]]), "test": score(data[key].targets[is_test[key]])}
        },
    )
    return _Result(version, estimates, list(used["inchikey"][used["split"] == "train"]))


def _used_rows(data: Mapping[str, TrainingData], key: str, settings: TrainSettings) -> pd.DataFrame:
    """The measurements with their split. Of other properties, held-out ones are not used at all."""
    parts = []
    for name, (rows, _) in data.items():
        is_test = is_held_out(rows["inchikey"], settings.seed, settings.test)
        rows = rows.assign(split=np.where(is_test, "test", "train"))
        parts.append(rows if name == key else rows[~is_test])
    return pd.concat(parts)
