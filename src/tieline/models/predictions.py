"""Predicting with stored versions, and writing predictions back."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from tieline.chem.claims import Claim
from tieline.chem.identity import Identity
from tieline.chem.properties import CATALOGUE
from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import MODEL_NAMES, Arrays, Estimate, Family, Features, family
from tieline.models.registry import Version
from tieline.schema import catalogue, subjects
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.schema.tables import models
from tieline.schema.views.fragments import follow_merges, kept
from tieline.warehouse.lookup import identify_in
from tieline.warehouse.snapshot import Snapshot, snapshot

COLUMNS = ("input", "property", "value", "unit", "lower_95", "upper_95", "in_domain", "model", "version", "error",
           "inchikey", "smiles")  # fmt: skip


def estimate_each(model: Family, arrays: Arrays, features: Features, key: str) -> pd.DataFrame:
    """A row per molecule: an `Estimate`, or else an error."""
    errors = np.array(features.problems(key), dtype=object)
    rows = np.flatnonzero(pd.isna(errors))
    found = pd.DataFrame(model.predict(arrays, features.take(rows), key)._asdict(), index=rows)
    if key in CATALOGUE and CATALOGUE[key].minimum > 0:
        errors[found.index[found["value"] <= 0]] = (
            f"the molecule is so far outside its domain that {model.name} gives no positive value"
        )
        found = found[found["value"] > 0]
    return found.astype({"in_domain": "boolean"}).reindex(range(len(errors))).assign(error=errors)


def write_predictions(
    revision: Revision, model_version_id: int, key: str, estimates: pd.DataFrame, trained_on: Collection[str]
) -> int:
    """Store the rows of `estimates` (from `estimate_each`, with system_id and inchikey) that the version lacks."""
    columns = models.prediction.c
    stored = revision.connection.scalars(
        sa.select(columns.system_id).where(columns.model_version_id == model_version_id)
    )
    new = estimates[estimates["error"].isna() & ~estimates["system_id"].isin(list(stored))].drop_duplicates("system_id")
    rows = new[["system_id", *Estimate._fields]].assign(
        model_version_id=model_version_id,
        property_id=catalogue.property_ids(revision.connection)[key],
        in_training=new["inchikey"].map(connectivity).isin(set(map(connectivity, trained_on))),
    )
    return len(revision.append_new("prediction", pa.Table.from_pandas(rows, preserve_index=False)))


def predicted_systems(warehouse: Snapshot, version: Version) -> pd.Series:
    return warehouse.frame("SELECT system_id FROM prediction WHERE model_version_id = ?", [version.model_version_id])[
        "system_id"
    ]


def trained_on(warehouse: Snapshot, version: Version) -> list[str]:
    """InChIKeys, also of measurements that have since been retired, and of what their molecules were merged into."""
    query = f"""
        SELECT DISTINCT content_key FROM training_row JOIN measurement USING (measurement_id)
        JOIN point USING (point_id) JOIN series s USING (series_id) {follow_merges("system", "s.system_id")}
        JOIN (SELECT system_id AS id, content_key FROM system) ON id = {kept("system", "s.system_id")}
        WHERE model_version_id = ? AND split = 'train'"""
    return [key for (key,) in warehouse.execute(query, [version.model_version_id]).fetchall()]


def _choose(known: Sequence[Version], model: str | None, properties: Sequence[str]) -> list[Version]:
    """One version per property: of the named model, or else the current one of the preferred model."""
    if model:
        candidates = registry.named(known, model)
    else:
        candidates = [v for name in MODEL_NAMES for v in known if v.model == name and v.is_current]
    by_property: dict[str, Version] = {}
    for version in candidates:
        by_property.setdefault(version.property, version)
    missing = [key for key in properties if key not in by_property]
    if missing or not by_property:
        wanted = ", ".join(missing) or "anything yet"
        raise TielineError(
            f"{model or 'no model'} {'does not predict' if model else 'in the store predicts'} {wanted}: "
            "see `tieline models list`, and run `tieline build` or `tieline train`"
        )
    return [by_property[key] for key in dict.fromkeys(properties or by_property)]


def predict(
    store: Store, inputs: Sequence[tuple[str, Claim]], properties: Sequence[str], model: str | None, save: bool
) -> pd.DataFrame:
    """One row per input and property, in input order. An input that cannot be predicted keeps its rows."""
    with snapshot(store.location) as warehouse:
        chosen = _choose(registry.versions(warehouse), model, properties)
        trained = {version: trained_on(warehouse, version) for version in chosen} if save else {}
    identities = identify_in(store, [claim for _, claim in inputs], use_names=True)
    structures = {row: found.structure for row, found in enumerate(identities) if isinstance(found, Identity)}
    molecules = pd.DataFrame(list(structures.values()), list(structures), ["inchikey", "smiles", "formula", "mass"])
    features = {name: family(name).features(list(molecules["smiles"])) for name in {v.model for v in chosen}}
    estimates = {
        v: estimate_each(family(v.model), v.arrays(store), features[v.model], v.property)
        .set_axis(molecules.index)
        .join(molecules)
        for v in chosen
    }
    if save:
        with store.revision("save predictions") as revision:
            ids = subjects.add_molecules(revision, structures.values())
            system_ids = subjects.add_systems(revision, [[key] for key in molecules["inchikey"]], ids)
            for v, frame in estimates.items():
                write_predictions(
                    revision, v.model_version_id, v.property, frame.assign(system_id=system_ids), trained[v]
                )

    unidentified = pd.Series(
        [None if isinstance(found, Identity) else str(found) for found in identities], dtype=object
    )
    units = store.properties()
    frames = [
        frame.reindex(range(len(inputs))).assign(
            input=[text for text, _ in inputs],
            property=v.property,
            unit=units[v.property].unit,
            model=v.model,
            version=v.version,
            error=lambda rows: rows["error"].where(unidentified.isna(), unidentified),
        )
        for v, frame in estimates.items()
    ]
    table = pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)
    return table[list(COLUMNS)].astype({"error": "str", "inchikey": "str", "smiles": "str"})
