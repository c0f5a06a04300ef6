"""Observables as Prefect flows. `options` are those of the Python method, and each returns the id of its load."""

from typing import Any

from prefect import flow

from tieline.etl.observables import steps
from tieline.flows.build import step
from tieline.flows.runtime import current_store


@step
def observe(kind: str, subject: str, options: dict[str, Any]) -> int:
    return getattr(steps, kind)(current_store(), subject, **options)


@flow(name="tieline-hydration", persist_result=False)
def hydration_flow(molecule: str, options: dict[str, Any]) -> int:
    """A run that is tried again goes on where it stopped."""
    return observe("hydration", molecule, options)


@flow(name="tieline-dynamics", persist_result=False)
def dynamics_flow(molecule: str, options: dict[str, Any]) -> int:
    return observe("dynamics", molecule, options)


@flow(name="tieline-rdf", persist_result=False)
def rdf_flow(trajectory: str, options: dict[str, Any]) -> int:
    return observe("rdf", trajectory, options)


@flow(name="tieline-ir", persist_result=False)
def ir_flow(path: str, options: dict[str, Any]) -> int:
    return observe("ir", path, options)
