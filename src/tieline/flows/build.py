"""The main job: load the packaged data, check, recommend, train, export and report."""

from pathlib import Path
from typing import NamedTuple

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from tieline import progress
from tieline.etl.quality.check import check_store
from tieline.etl.sources.packaged import SOURCE_COUNT, load_packaged
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_store
from tieline.models.kinds import KINDS
from tieline.models.training import TrainSettings, train
from tieline.warehouse.export import export
from tieline.warehouse.report import write_report

# Each step finds out from the store whether it has work to do.
step = task(cache_policy=NO_CACHE, persist_result=False)


class BuildSummary(NamedTuple):
    totals: dict[str, int]
    new_loads: int
    new_versions: int
    bundle: Path
    report: Path


@step
def load_packaged_data() -> int:
    new_loads = 0
    with progress.bar("Loading the packaged data") as report:
        for done, outcome in enumerate(load_packaged(current_store()), 1):
            report(done / SOURCE_COUNT)
            new_loads += outcome.status == "loaded"
    progress.say(
        f"Loaded {new_loads} of {SOURCE_COUNT} packaged sources"
        + ("; the rest are unchanged" * (new_loads < SOURCE_COUNT))
    )
    return new_loads


@step
def check_and_recommend() -> None:
    check_store(current_store())
    progress.say("Checked the store and recommended values")


@step
def train_if_stale(model: str) -> int:
    new_versions = sum(trained.is_new for trained in train(current_store(), TrainSettings(model, only_if_stale=True)))
    progress.say(
        f"Trained {new_versions} new version{'s' * (new_versions > 1)} of {model}"
        if new_versions
        else f"{model} is up to date"
    )
    return new_versions


@step
def export_bundle() -> Path:
    location = current_store().location
    with progress.bar("Exporting"):
        return export(location, location.home / "export").folder


@step
def report_on_store(path: Path) -> dict[str, int]:
    with progress.bar("Writing the report"):
        return write_report(current_store().location, path)


@flow(name="tieline-build", persist_result=False)
def build_flow() -> BuildSummary:
    with on_flow_cluster():
        new_loads = load_packaged_data()
        check_and_recommend()
        new_versions = sum(train_if_stale(model) for model, kind in KINDS.items() if kind.is_built)
    report = current_store().location.home / "report.html"
    totals = report_on_store(report)
    return BuildSummary(totals, new_loads, new_versions, export_bundle(), report)
