"""Simulating with Cassandra as a Prefect flow."""

from typing import Any

from prefect import flow

from tieline.etl.gibbs.simulate import raise_failures, simulate
from tieline.flows.build import step
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_store


@step
def simulate_and_load(molecules: list[str], temperatures: list[float], options: dict[str, Any]) -> int:
    table = simulate(current_store(), molecules, temperatures, **options)
    raise_failures(table)
    return int((table["status"] == "loaded").sum())


@flow(name="tieline-simulate", persist_result=False)
def simulate_flow(
    molecules: list[str] | None = None, temperatures: list[float] | None = None, options: dict[str, Any] | None = None
) -> int:
    """Returns how many runs were loaded. `options` are those of `Database.simulate`, such as input or model.

    If a run is refused, the others are stored and the flow fails. A retry resumes the runs.
    """
    with on_flow_cluster():
        return simulate_and_load(molecules or [], temperatures or [], options or {})
