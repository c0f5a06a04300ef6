"""The paper's published results, and its surrogates in GPflow, for tests and benchmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tieline.chem.atom_types import with_hydrogens
from tieline.models.force_field.data import Selection, read_fluids
from tieline.models.force_field.surrogates import Runs
from tieline.models.gcgp.search import GPFLOW_KERNELS, gpflow_module
from tieline.warehouse.snapshot import snapshot

FOLDER = "simulation/hfc_forcefield"
# By heading, the property and its SI value per unit.
_COLUMNS = {
    "liq_density": ("saturated_liquid_density", 1),
    "vap_density": ("saturated_vapor_density", 1),
    "Pvap": ("vapor_pressure", 1e5),
    "Hvap": ("enthalpy_of_vaporization", 1e3),
}
_KELVIN_PER_KJ_MOL = 1 / 0.008314462


def published_optimum(folder, scheme):
    """By parameter, in SI units."""
    rows = pd.read_csv(folder / "published/optima.csv").query("scheme == @scheme").set_index("parameter")
    return rows["value"] * np.where(rows["unit"] == "angstrom", 1e-10, 1)


def split_errors(db, folder, form):
    """Mean percent error on the paper's test rows, by molecule and property. Those are read from the files."""
    with snapshot(db.location) as warehouse:
        fluids = read_fluids(db.store, warehouse, Selection("paper"), [])
    split, errors = pd.read_csv(folder / "surrogate_split.csv"), {}
    for fluid in fluids:
        table = pd.read_csv(folder / f"simulations/{fluid.label.lower()}-vle.csv")
        is_test = (split.loc[split["molecule"] == fluid.label, "split"] == "test").to_numpy()
        parameters = np.hstack([table.filter(like="sigma_") * 1e-9, table.filter(like="epsilon_") * _KELVIN_PER_KJ_MOL])
        # The file's own order of the types, told from its training rows.
        trained = fluid.surrogate.runs.parameters
        order = [np.abs(parameters[~is_test] / column[:, None] - 1).max(axis=0).argmin() for column in trained.T]
        np.testing.assert_allclose(parameters[~is_test][:, order], trained, rtol=1e-6)
        values = pd.DataFrame({key: table[heading] * size for heading, (key, size) in _COLUMNS.items()})
        runs = Runs(
            parameters[:, order], table["temperature"].to_numpy(float), *[values[fluid.surrogate.properties]] * 2
        )
        test = runs.take(is_test)
        estimates = replace(fluid.surrogate, form=form).fitted().estimate(test.parameters, test.temperatures)[0]
        errors[fluid.label] = 100 * (estimates / test.values - 1).abs().mean()
    return pd.DataFrame(errors).T


def types_by_element(scheme, smiles):
    molecule = with_hydrogens(smiles)
    return {(atom.GetSymbol(), name) for atom, name in zip(molecule.GetAtoms(), scheme.types_of(molecule), strict=True)}


def in_gpflow(process):
    """With the same hyperparameters. For a linear mean, the slopes are by GPflow's own covariance."""
    gpflow = gpflow_module()
    (name, inputs, trend), (features, values, noise_features, known_noise) = process.design, process.examples
    positive, noise = np.exp(process.hyper), process.noise(noise_features) + known_noise
    kernel = getattr(gpflow.kernels, GPFLOW_KERNELS[name])(
        positive[inputs], positive[:inputs], active_dims=range(inputs)
    )
    data = features, values[:, None]
    if not trend:
        weighted = np.linalg.solve(kernel(features).numpy() + np.diag(noise), features)
        mean = gpflow.mean_functions.Linear(np.linalg.solve(weighted.T @ features, weighted.T @ data[1]), np.zeros(1))
        return gpflow.models.GPR(data, kernel, mean, noise_variance=noise[0])

    class KnownNoise(gpflow.functions.Function):
        def __call__(self, _):
            return noise[:, None]

    likelihood = gpflow.likelihoods.Gaussian(KnownNoise(), variance_lower_bound=1e-12)
    return gpflow.models.GPR(data, kernel + gpflow.kernels.Linear(trend), likelihood=likelihood)
