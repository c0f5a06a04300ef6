"""Training a potential on the store's geometries, and writing its version."""

import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tieline import progress
from tieline.chem.energy_sets import DIPOLE, ENERGY, FORCES, LENGTH_UNIT
from tieline.errors import TielineError
from tieline.isolation import in_own_process
from tieline.models import registry
from tieline.models.family import Estimate
from tieline.models.parameters import ParameterSet, write_sets
from tieline.models.potential import data, fitting, scoring
from tieline.models.potential.ensemble import fit_ensemble
from tieline.models.potential.evaluation import Potential
from tieline.models.potential.fitting import Recipe, Task
from tieline.models.potential.network import CUTOFF, Weights
from tieline.models.potential.stored import NAME, starting_points, versions_in
from tieline.models.registry import NewVersion, Version
from tieline.models.training import Trained, TrainSettings
from tieline.schema import catalogue
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import Snapshot, snapshot

_LIMITS = {"epochs": 100_000, "modules": 12, "batch_size": 1024}
_MOST_NAMED = 6
_TORCH = "tieline.models.potential.reference"


class _Job(NamedTuple):
    settings: TrainSettings
    rows: pd.DataFrame
    scope: str
    fingerprint: str
    rival: Version | None
    """The current version of this scope."""
    rival_rows: pd.Series


class _Done(NamedTuple):
    new: NewVersion
    found: pd.DataFrame
    is_promoted: bool
    checkpoint: Path


def trained_rows(warehouse: Snapshot, *versions: Version) -> pd.Series:
    query = """SELECT measurement_id FROM training_row
        WHERE split = 'train' AND list_contains(?::BIGINT[], model_version_id)"""
    return warehouse.frame(query, [[version.model_version_id for version in versions]])["measurement_id"]


def train(store: Store, settings: TrainSettings) -> list[Trained]:
    """One network for all the molecules. A schedule brings each current version up to date, with its own choices."""
    if unknown := set(settings.properties) - {ENERGY, FORCES, DIPOLE}:
        raise TielineError(f"{NAME} does not predict {unknown.pop()}, but {ENERGY}, {FORCES} and {DIPOLE}")
    with snapshot(store.location) as warehouse:
        versions = versions_in(warehouse)
        current = {version.scope: version for version in versions if version.is_current}
        jobs = {job.scope: job for job in (_job(warehouse, each, current) for each in _asked(settings, current))}
    kept, done = [], []
    for job in jobs.values():
        # A later version that lost to the current one is not made again either.
        made = {
            v.fingerprint for v in versions if job.rival and v.scope == job.scope and v.version >= job.rival.version
        }
        if settings.only_if_stale and job.rival and job.fingerprint in made:
            kept.append(Trained(NAME, job.rival.version, ENERGY, False, 0))
        else:
            done.append(_run(store, job))
    with spooled_revision(store, f"train {NAME}") as revision:
        kept += [_write(store, revision, each) for each in done]
    for each in done:
        each.checkpoint.unlink(missing_ok=True)
    return kept


def _asked(settings: TrainSettings, current: dict[Any, Version]) -> list[TrainSettings]:
    again = []
    for version in current.values() if settings.only_if_stale else ():
        old = json.loads(version.settings)
        if set(settings.molecules or old["molecules"]) == set(old["molecules"]):
            again.append(settings.as_before(version.seed, old["sources"], old["molecules"], old["test"], old))
    return again or [settings]


def _job(warehouse: Snapshot, settings: TrainSettings, current: dict[Any, Version]) -> _Job:
    for name, most in _LIMITS.items():
        if not (isinstance(settings.options[name], int) and 1 <= settings.options[name] <= most):
            raise TielineError(f"--{name.replace('_', '-')} must be a whole number from 1 to {most:,}")
    rows = data.geometry_rows(warehouse, settings.sources, settings.molecules)
    missing = sorted(set(settings.molecules) - set(rows["inchikey"]))
    if missing or rows.empty:
        raise TielineError(
            f"there are no geometries with energies{f' of {missing[0]}' if missing else ''}: "
            "load a set with `tieline ingest`, or run `tieline potential sample`"
        )
    data.check_level(rows, settings.sources)
    rows = data.split(rows, settings.seed, settings.test)
    keys = sorted(set(rows["inchikey"]))
    scope = "+".join(keys) if len(keys) <= _MOST_NAMED else f"{len(keys)} molecules, {_digest(keys)[:8]}"
    fingerprint = _digest([fitting.REVISION, sorted(rows["measurement_id"]), rows["curve_id"].fillna(0).sum()])
    rival = current.get(scope)
    return _Job(settings, rows, scope, fingerprint, rival, trained_rows(warehouse, *filter(None, [rival])))


def _digest(items: list[Any]) -> str:
    return hashlib.sha256(json.dumps(items, default=int).encode()).hexdigest()


def _run(store: Store, job: _Job) -> _Done:
    settings, rows = job.settings, job.rows
    training, validation = (rows[rows["split"] == name] for name in ("train", "validation"))
    elements = np.unique(np.concatenate([example.numbers for example in training["example"]]))
    if not all(np.isin(example.numbers, elements).all() for example in rows["example"]):
        raise TielineError("a held-out geometry has an element that no training geometry has")
    zeros, names = pd.factorize(training["zero"])
    options = {name: settings.options[name] for name in _LIMITS}
    task = Task(elements, list(training["example"]), zeros, Recipe(seed=settings.seed, **options))
    folder = store.location.home / "checkpoints"
    weights = _fit(task, folder, settings.options["device"])
    with progress.bar("Scoring the potential"):
        arrays = fit_ensemble(weights, task, list(validation["example"]), list(names.get_indexer(validation["zero"])))
        # Energies of different zeros cannot be ranked, so each molecule's largest set gives its lowest geometry.
        ranked = training.assign(size=-training.groupby(["inchikey", "zero"])["value"].transform("size"))
        lowest = ranked.sort_values(["inchikey", "size", "zero", "value"]).drop_duplicates("inchikey")
        arrays |= starting_points(list(lowest["inchikey"]), list(lowest["example"]))
        potential = Potential(arrays)
        found = scoring.estimates(potential, rows, rows["split"] == "train")
    found["split"] = found["split"].replace("validation", "train")
    metrics: dict[str, dict[str, dict[str, float]]] = {}
    for name, part in found.groupby("split"):
        for key, scores in scoring.scores_of(part).items():
            metrics.setdefault(key, {})[str(name)] = scores
    if DIPOLE not in metrics:
        progress.say("The geometries have no dipoles, so the potential's charges and dipoles mean nothing.")
    recorded = {"sources": sorted(settings.sources), "molecules": sorted(set(rows["inchikey"])), "test": settings.test}
    new = NewVersion(
        model=NAME,
        properties=list(metrics),
        seed=settings.seed,
        settings=options | recorded | {"level": next(iter(rows["method"].dropna()), None)},
        origins=sorted(set(rows["origin"])),
        fingerprint=job.fingerprint,
        arrays=arrays,
        training_rows=pa.table({name: found[name].tolist() for name in ("measurement_id", "split")}),
        metrics=metrics,
        scope=job.scope,
    )
    is_promoted = not settings.only_if_no_worse or _is_no_worse(store, job, potential)
    return _Done(new, found, is_promoted, task.checkpoint(folder))


def _fit(task: Task, folder: Path, device: str) -> Weights:
    if device != "cpu" and find_spec("torch") and in_own_process(f"{_TORCH}:has_gpu"):
        return in_own_process(f"{_TORCH}:fit", task, folder)
    if device == "gpu":
        raise TielineError("there is no GPU that torch, of the `simulation` extra, can use: leave --device out")
    return fitting.fit(task, folder)


def _is_no_worse(store: Store, job: _Job, potential: Potential) -> bool:
    """On the geometries that neither was fitted to, or on all of today's if there are none."""
    if job.rival is None:
        return True
    unseen = job.rows[(job.rows["split"] == "test") & ~job.rows["measurement_id"].isin(job.rival_rows)]
    new, old = (
        scoring.weighted_error(scoring.estimates(each, unseen if len(unseen) else job.rows))
        for each in (potential, Potential(job.rival.arrays(store)))
    )
    return new <= old * (1 + 1e-6)


def _write(store: Store, revision: Revision, done: _Done) -> Trained:
    id_, number = registry.write_version(store, revision, done.new)
    if done.is_promoted:
        registry.promote(revision, id_)
    found = done.found.assign(
        model_version_id=id_,
        property_id=catalogue.property_ids(revision.connection)[ENERGY],
        in_training=done.found["split"] == "train",
    ).sort_values("point_id")
    # A simulation is tied to a version through its parameter sets.
    cutoff = ParameterSet(
        "neural_potential", "fitted", {"cutoff": "m"}, np.array([CUTOFF * LENGTH_UNIT]), np.zeros((1, 1))
    )
    write_sets(revision, id_, [(system_id, cutoff) for system_id in found["system_id"].unique().tolist()])
    rows = found[["model_version_id", "system_id", "point_id", "property_id", *Estimate._fields, "in_training"]]
    revision.append_new("prediction", pa.Table.from_pandas(rows, preserve_index=False))
    return Trained(NAME, number, ENERGY, True, len(rows), done.is_promoted)
