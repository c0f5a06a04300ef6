import numpy as np
import pytest
from gcgp_paper import PUBLISHED, exact_model, read_table

from tieline.models.gcgp import outliers
from tieline.models.gcgp.model import fit_inputs, predict_inputs
from tieline.models.gcgp.posterior import Design, Posterior
from tieline.models.training_data import unit_hash

pytestmark = pytest.mark.xdist_group("tensorflow")


@pytest.fixture(scope="module")
def synthetic_fit():
    random = np.random.default_rng(0)
    inputs = random.uniform([300, 50], [800, 300], (1400, 2))
    values = inputs[:, 0] + 40 * np.sin(inputs[:, 1] / 40) + random.normal(0, 5, len(inputs))
    return inputs, values, fit_inputs(inputs[:400], values[:400], seed=0)


@pytest.mark.parametrize(
    "design",
    [Design(), Design(1, "rbf"), Design(2, "matern32"), Design(3, "matern12"), Design(4, "matern52", ard=True)],
    ids=str,
)
def test_predictions_equal_gpflows_exact_posterior(synthetic_fit, design):
    inputs, values, _ = synthetic_fit
    arrays = fit_inputs(inputs[:200], values[:200], 0, design)
    x, hyper = (inputs[400:] - arrays["mean"][:2]) / arrays["scale"][:2], Posterior(arrays).hyper
    assert hyper.design == design
    mean, variance = map(np.ravel, exact_model(inputs[:200], values[:200], hyper).predict_y(design.seen(x)))
    estimate = predict_inputs(arrays, inputs[400:])
    assert estimate.value == pytest.approx((hyper.mean(x) + mean) * arrays["scale"][2] + arrays["mean"][2], abs=0.2)
    assert estimate.upper_95 - estimate.value == pytest.approx(1.96 * np.sqrt(variance) * arrays["scale"][2], rel=0.01)
    assert np.abs(estimate.value - values[400:]).mean() < 7


def test_ard_ignores_an_input_that_a_linear_mean_explains(synthetic_fit):
    inputs, values, _ = synthetic_fit
    arrays = fit_inputs(inputs[:200], values[:200] + inputs[:200, 0], 0, Design(4, "matern52", ard=True))
    hyper, scale = Posterior(arrays).hyper, arrays["scale"]
    assert hyper.slopes[0] * scale[2] / scale[0] == pytest.approx(2, abs=0.05)
    assert hyper.positive[1] > 10 * hyper.positive[2]


def test_learns_the_correction_with_intervals_that_hold(synthetic_fit):
    inputs, values, arrays = synthetic_fit
    estimate, held_out = predict_inputs(arrays, inputs[400:]), values[400:]
    assert np.abs(estimate.value - held_out).mean() < 4.5
    assert 0.92 < ((estimate.lower_95 < held_out) & (held_out < estimate.upper_95)).mean() < 0.98


def test_far_inputs_are_out_of_domain(synthetic_fit):
    estimate = predict_inputs(synthetic_fit[2], np.array([[500.0, 150], [2000, 150], [500, 900]]))
    assert list(estimate.in_domain) == [True, False, False]


def test_identical_values_do_not_break_the_fit():
    inputs = np.column_stack([np.linspace(300, 400, 12), np.full(12, 100.0)])
    assert predict_inputs(fit_inputs(inputs, np.full(12, 350.0), 0), inputs).value == pytest.approx(350, rel=0.01)


@pytest.mark.parametrize("symbol", PUBLISHED)
def test_matches_the_paper_on_its_split(shared, symbol):
    table = read_table(shared / "gcgp", symbol)
    train, test = table[~table["is_test"]], table[table["is_test"]]
    inputs = ["joback", "molar_mass"]
    arrays = fit_inputs(train[inputs].to_numpy(), train["measured"].to_numpy(), seed=0)
    error = np.abs(predict_inputs(arrays, test[inputs].to_numpy()).value - test["measured"]).mean()
    assert error <= 1.02 * PUBLISHED[symbol].test_mae
    hyper = Posterior(arrays).hyper
    likelihood = exact_model(train[inputs].to_numpy(), train["measured"].to_numpy(), hyper).log_marginal_likelihood()
    assert float(likelihood) == pytest.approx(PUBLISHED[symbol].log_likelihood, rel=0.005)


def test_the_outlier_rule_flags_the_papers_six(shared):
    table = read_table(shared / "gcgp", "Hvap", "_orig")
    estimates, values = table["joback"].to_numpy(), table["measured"].to_numpy()
    numbers = PUBLISHED["Hvap"].key, estimates, values, unit_hash(table["cas"], 0)
    flagged = set(table["cas"][outliers.is_outlier(outliers.fit_trend(*numbers), *numbers)])
    assert flagged == {"96-48-0", "464-49-3", "590-67-0", "307-34-6", "509-14-8", "311-89-7"}
