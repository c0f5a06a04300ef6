"""Columns of simulated observables beside experiment."""

COLUMNS = {
    "charges_version": "Version of the distributed charges that the simulation ran with, if any",
    "potential_version": "Version of the neural potential that the simulation ran with, if any",
    "experiment": "Mean of the accepted measurements within 2 K whose standard state is the same or is not stated",
    "experiment_uncertainty": "Mean of their standard uncertainties",
    "n_experiments": "How many measurements there are to compare with",
    "from_experiment": "The simulated value less the measured one",
    "is_fitted_to_experiment": "A parameter was fitted to the measurement, so agreement with it predicts nothing",
}
