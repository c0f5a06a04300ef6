"""The data of the GCGP paper, and the results that it reports."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tieline.models.gcgp.model import standardize
from tieline.models.gcgp.search import GPFLOW_KERNELS, gpflow_module


class Published(NamedTuple):
    key: str
    to_si: float
    test_mae: float
    log_likelihood: float


PUBLISHED = {
    "Tb": Published("normal_boiling_temperature", 1, 20.08, -913.83),
    "Tm": Published("melting_temperature", 1, 40.57, -3417.48),
    "Tc": Published("critical_temperature", 1, 20.93, -24.67),
    "Pc": Published("critical_pressure", 1e5, 1.94, -36.71),
    "Vc": Published("critical_volume", 1e-6, 17.94, 658.06),
    "Hvap": Published("enthalpy_of_vaporization_at_tb", 1e3, 1.62, -148.38),
}


def read_table(folder, symbol, variant=""):
    """In the paper's units, with its split."""
    table = pd.read_csv(folder / f"{symbol}{variant}_prediction_data_fcl.csv")
    table.columns = ["cas", "smiles", "molar_mass", "joback", "measured"]
    return table.assign(is_test=table.index.isin(np.loadtxt(folder / f"{symbol}_test_indices.txt")))


def exact_model(inputs, values, hyper):
    """GPflow's own exact process with these hyperparameters, on what the mean leaves."""
    gpflow = gpflow_module()
    x, y, _ = standardize(inputs, values)
    variance, *lengthscales, alpha, noise = hyper.positive
    shape = {"alpha": alpha} if hyper.design.kernel == "rq" else {}
    kernel = getattr(gpflow.kernels, GPFLOW_KERNELS[hyper.design.kernel])(variance, np.squeeze(lengthscales), **shape)
    return gpflow.models.GPR((hyper.design.seen(x), (y - hyper.mean(x))[:, None]), kernel, noise_variance=noise)
