"""Training on the store's fluids that have a sigma profile, and writing the version."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tieline import progress
from tieline.chem.quantum import PROFILE_METHOD
from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import Arrays
from tieline.models.parameters import write_sets
from tieline.models.predictions import trained_on, write_predictions
from tieline.models.registry import NewVersion, Version
from tieline.models.saft.curves import PHASES
from tieline.models.saft.data import labels
from tieline.models.saft.pure_fit import DENSITY_WEIGHT
from tieline.models.sigma_saft import data, fitted
from tieline.models.sigma_saft.data import EXTRAS, Evidence
from tieline.models.sigma_saft.descriptors import Profile
from tieline.models.sigma_saft.examples import MINIMUM_FLUIDS
from tieline.models.training import Trained, TrainSettings
from tieline.models.training_data import is_held_out
from tieline.schema.store import Store
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import Snapshot, snapshot

NAME = "sigma-saft"
MAX_FLUIDS = 2000
"""Training time grows with the cube of their number."""

_REVISION = 1
"""Raise it when a change to the training should make stored versions stale."""
_WEIGHTS = {"vapor_pressure": 1, "saturated_liquid_density": DENSITY_WEIGHT}


def train(store: Store, settings: TrainSettings) -> list[Trained]:
    if unknown := set(settings.properties) - PHASES.keys():
        raise TielineError(f"{NAME} does not predict {unknown.pop()}, but {', '.join(PHASES)}")
    with snapshot(store.location) as warehouse:
        versions = [version for version in registry.versions(warehouse) if version.model == NAME]
        keys = list(dict.fromkeys(settings.properties or PHASES))
        current = next((v for v in versions if v.is_current and v.property in keys), None)
        if current and settings.only_if_stale:
            settings, keys = (
                _as_before(settings, current),
                [v.property for v in versions if v.version == current.version],
            )
        stored = data.stored_profiles(warehouse)
        level = data.choose_level(stored, settings.options["level"])
        profiles = stored[stored["level"] == level]
        found = _evidence(warehouse, settings, profiles)
        used = pd.concat([found.rows, found.constants.assign(split="train")])
        is_train = found.rows["split"] == "train"
        trained_keys = found.rows["inchikey"][is_train].unique()
        extras = [key for key in EXTRAS if profiles.loc[trained_keys, key].notna().all()]
        usable = data.as_profiles(profiles, extras)
        examples = data.examples(found._replace(rows=found.rows[is_train]), usable)
        _check_size(sum(example.has_curves for example in examples), len(examples), level)

        numbers = [np.sort(used["measurement_id"].to_numpy(np.int64)), *(p.areas for p in usable.values())]
        text = f"{_REVISION}:{settings.options['recipe']}:{settings.seed}:{''.join([*usable, *sorted(trained_keys)])}"
        fingerprint = hashlib.sha256(text.encode() + b"".join(part.tobytes() for part in numbers)).hexdigest()
        # A later version that lost to the current one is not made again either.
        made = {v.fingerprint for v in versions if current and v.version >= current.version}
        if current and settings.only_if_stale and fingerprint in made:
            return [Trained(NAME, current.version, current.property, False, 0)]

        others = len(stored) - len(profiles)
        progress.say(
            f"Training on {len(examples)} fluids with profiles of {level}"
            + f"; {others} profiles of other levels of theory are left out" * bool(others)
        )
        arrays = {**fitted.fit(settings.options["recipe"], examples, settings.seed), "extras": np.array(extras, str)}
        sets = fitted.predicted_sets(arrays, usable)
        estimates = fitted.estimates(sets, usable, found.rows)
        is_promoted = not (current and settings.only_if_no_worse) or _is_no_worse(
            store, warehouse, current, estimates, found
        )

    metrics: dict[str, dict[str, dict[str, float]]] = {}
    for (key, split), rows in estimates[estimates["property"].isin(keys)].groupby(["property", "split"]):
        metrics.setdefault(key, {})[split] = fitted.score(rows)
    new = NewVersion(
        model=NAME,
        properties=keys,
        seed=settings.seed,
        settings={
            "recipe": settings.options["recipe"],
            "level": level,
            "sources": sorted(settings.sources),
            "molecules": sorted(settings.molecules),
            "test": settings.test and sorted(settings.test),
            # Curves are no training rows, so exports tell by these names whether the version is restricted.
            "profile_sources": sorted(set(profiles.loc[list(usable), "source"])),
        },
        origins=sorted(set(used["origin"])),
        fingerprint=fingerprint,
        arrays=arrays,
        training_rows=pa.Table.from_pandas(used[["measurement_id", "split"]], preserve_index=False),
        metrics=metrics,
    )
    system_ids = profiles["system_id"].to_dict()
    predictions = pd.concat(
        fitted.curves(fluid, usable[key].molar_mass, keys).assign(inchikey=key, system_id=system_ids[key])
        for key, fluid in sets.items()
    )
    with spooled_revision(store, f"train {NAME}") as revision:
        id_, number = registry.write_version(store, revision, new)
        if is_promoted:
            registry.promote(revision, id_)
        write_sets(revision, id_, [(system_ids[key], fluid) for key, fluid in sets.items()])
        added = write_predictions(revision, id_, predictions, trained_keys)
    return [Trained(NAME, number, keys[0], True, added, is_promoted)]


def _as_before(settings: TrainSettings, version: Version) -> TrainSettings:
    """A version that was trained by hand keeps its choices when it is brought up to date."""
    before = json.loads(version.settings)
    options = {name: before[name] for name in ("recipe", "level")}
    kept = {name: before[name] for name in ("sources", "molecules", "test")}
    return settings.as_before(version.seed, options=options, **kept)


def _evidence(warehouse: Snapshot, settings: TrainSettings, profiles: pd.DataFrame) -> Evidence:
    """The rows have a split. Of a held-out fluid, nothing else is kept."""
    if lacking := [key for key in settings.molecules if key not in profiles.index]:
        name, level = labels(warehouse, lacking[:1])[lacking[0]], profiles["level"].iat[0]
        raise TielineError(f"{name} has no sigma profile of {level}: see `tieline sigma-profile`")
    tested = set(map(connectivity, settings.test or ()))
    wanted = [key for key in profiles.index if key in (settings.molecules or [key]) or connectivity(key) in tested]
    rows, constants = data.evidence(warehouse, settings.sources, wanted)
    is_test = is_held_out(rows["inchikey"], settings.seed, settings.test)
    rows = rows.assign(split=np.where(is_test, "test", "train"))
    return Evidence(rows, constants[constants["inchikey"].isin(rows["inchikey"][~is_test])])


def _check_size(with_curves: int, count: int, level: str) -> None:
    if with_curves < MINIMUM_FLUIDS:
        raise TielineError(
            f"{NAME} needs {MINIMUM_FLUIDS} training fluids with vapour pressures, liquid densities and a profile "
            f"of {level}, and there are {with_curves}: load more, or run `tieline build`"
        )
    if count > MAX_FLUIDS:
        raise TielineError(f"{NAME} is limited to {MAX_FLUIDS} fluids, not {count}: choose with --source or --molecule")


def profiles_for(warehouse: Snapshot, version: Version, arrays: Arrays, inchikeys: Sequence[str]) -> dict[str, Profile]:
    """Those of the version's own level of theory."""
    settings, stored = json.loads(version.settings), data.stored_profiles(warehouse)
    stored = stored[(stored["level"] == settings["level"]) & stored.index.isin(inchikeys)]
    # What a public version predicts is exported, so it may not rest on a licensed profile. One that tieline
    # computed follows from the structure.
    is_open = ~stored["is_restricted"] | stored["source"].isin(settings["profile_sources"])
    return data.as_profiles(stored[is_open | (stored["level"] == PROFILE_METHOD)], arrays["extras"].tolist())


def estimates_of(store: Store, warehouse: Snapshot, version: Version, rows: pd.DataFrame) -> pd.DataFrame:
    arrays = version.arrays(store)
    profiles = profiles_for(warehouse, version, arrays, list(rows["inchikey"]))
    return fitted.estimates(fitted.predicted_sets(arrays, profiles), profiles, rows)


def _is_no_worse(store: Store, warehouse: Snapshot, current: Version, new: pd.DataFrame, found: Evidence) -> bool:
    """On the fluids that neither trained on, or on all of today's if there are none. Each fluid counts alike."""
    seen = set(map(connectivity, trained_on(warehouse, current)))
    unseen = found.rows[(found.rows["split"] == "test") & ~found.rows["inchikey"].map(connectivity).isin(seen)]
    old = estimates_of(store, warehouse, current, unseen if len(unseen) else found.rows)
    shared = old.index.intersection(new.index)

    def error(rows: pd.DataFrame) -> float:
        by_fluid = np.log(rows["value"] / rows["measured"]).abs().groupby([rows["property"], rows["inchikey"]]).mean()
        return by_fluid.groupby("property").mean().mul(pd.Series(_WEIGHTS)).sum()

    return error(new.loc[shared]) <= error(old.loc[shared]) * (1 + 1e-6)
