"""The optional parts of the installation."""

from importlib.util import find_spec

from tieline.errors import TielineError

_MODULES = {
    "cluster": ("prefect_dask",),
    "quantum": ("pyscf", "tblite"),
    "kinetics": ("chemprop",),
    "mapping": ("chython", "chython_rxnmap", "onnxruntime"),
    "simulation": ("ase", "MDAnalysis", "openmm", "torch", "pyscf", "tblite"),
}


def require_extra(extra: str, purpose: str) -> None:
    """`purpose` starts the message: "a cluster"."""
    if not all(map(find_spec, _MODULES[extra])):
        raise TielineError(f"{purpose} needs the `{extra}` extra: pip install 'tieline[{extra}]'")
