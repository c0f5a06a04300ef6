"""Loading files as a Prefect flow."""

from pathlib import Path
from typing import Any

from prefect import flow

from tieline.errors import TielineError
from tieline.etl.ingest import load_paths
from tieline.etl.loading.loader import Outcome
from tieline.etl.loading.settings import load_settings
from tieline.etl.quality.check import check_load
from tieline.flows.build import step
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_store


@step
def load(paths: list[str | Path], options: dict[str, Any]) -> list[Outcome]:
    return list(load_paths(current_store(), paths, load_settings(**options)))


@step
def check_and_recommend() -> None:
    check_load(current_store())


@flow(name="tieline-ingest", persist_result=False)
def ingest_flow(paths: list[str | Path], options: dict[str, Any] | None = None) -> list[Outcome]:
    """`options` are those of `Database.ingest`. If a file is unreadable, the others load and the run fails."""
    with on_flow_cluster():
        outcomes = load(paths, options or {})
        if any(outcome.load_id for outcome in outcomes):
            check_and_recommend()
    if failed := [f"{outcome.file}: {outcome.message}" for outcome in outcomes if outcome.status == "failed"]:
        raise TielineError("\n".join(failed))
    return outcomes
