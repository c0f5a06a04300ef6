"""From structures to charge models, as a Prefect flow."""

from prefect import flow

from tieline.chem.claims import Claim
from tieline.etl.potential_grids import compute_grids
from tieline.etl.profiles import raise_failures
from tieline.flows.build import step
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_store
from tieline.models.charges.options import LEVEL
from tieline.models.training import TrainSettings, train


@step
def compute_and_load_grids(molecules: list[str], level: str, conformers: int) -> list[str]:
    table = compute_grids(current_store(), [(text, Claim(identifier=text)) for text in molecules], level, conformers)
    raise_failures(table)
    return list(table["inchikey"].unique())


@step
def fit_charges(inchikeys: list[str]) -> int:
    trained = train(current_store(), TrainSettings("charges", molecules=inchikeys, only_if_stale=True))
    return sum(version.is_new for version in trained)


@flow(name="tieline-charges", persist_result=False)
def charges_flow(molecules: list[str], level: str = LEVEL, conformers: int = 1) -> int:
    """Computes the grids that are missing, and fits where they are new. Returns how many versions are new."""
    with on_flow_cluster():
        return fit_charges(compute_and_load_grids(molecules, level, conformers))
