"""Computing sigma profiles as a Prefect flow."""

from prefect import flow

from tieline.chem.claims import Claim
from tieline.etl.profiles import compute_profiles, raise_failures
from tieline.flows.build import step
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_store


@step
def compute_and_load(molecules: list[str], source: str | None, restricted: bool) -> int:
    inputs = [(text, Claim(identifier=text)) for text in molecules]
    table = compute_profiles(current_store(), inputs, source, restricted)
    raise_failures(table)
    return table["inchikey"][table["status"] == "computed"].nunique()


@flow(name="tieline-sigma-profile", persist_result=False)
def sigma_profile_flow(molecules: list[str], source: str | None = None, restricted: bool = False) -> int:
    """Returns how many profiles are new. If a molecule fails, the others are stored and the run fails."""
    with on_flow_cluster():
        return compute_and_load(molecules, source, restricted)
