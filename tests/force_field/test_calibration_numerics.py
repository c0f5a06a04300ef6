"""On the synthetic fluids of force_field_toy."""

from dataclasses import replace
from functools import cache

import force_field_toy as toy
import numpy as np
import pytest
from force_field_paper import in_gpflow
from hypothesis import given, settings
from hypothesis import strategies as st

from tieline.models.force_field import search
from tieline.models.force_field.objective import Objective, Targets
from tieline.models.force_field.process import Likelihood
from tieline.models.force_field.proposals import Doubt
from tieline.models.force_field.surrogates import Runs

FORMS = ["log", "paper"]
TEMPERATURES = np.array(toy.TEMPERATURES)
ALL = np.ones(6, bool)


@cache
def objective_of(form):
    targets = []
    for seed, counts in enumerate([(1, 2, 2), (2, 5, 1), (1, 1, 3), (3, 1, 1)]):
        values = toy.simulate(counts, toy.TRUTH, TEMPERATURES)
        values[0, 0] = np.nan
        own = toy.surrogate(form, counts, seed=seed)
        targets.append(Targets(own, np.arange(6), TEMPERATURES, values, np.full_like(values, np.nan)))
    return Objective(targets, np.outer([0.8, 1.2], toy.TRUTH))


def central_differences(function, point, step):
    return np.array([function(point + h) - function(point - h) for h in step * np.eye(len(point))]) / (2 * step)


@pytest.mark.parametrize("form", FORMS)
def test_the_posterior_and_likelihood_are_gpflows(form):
    surrogate = objective_of(form).targets[0].surrogate
    features = surrogate.features(np.outer([0.9, 1, 1.2], toy.TRUTH), TEMPERATURES + 5)
    for process in surrogate.processes[:2]:
        model, own = in_gpflow(process), process.predict(features)
        mean, covariance = (part.numpy().squeeze() for part in model.predict_f(features, full_cov=True))
        np.testing.assert_allclose(own.mean, mean, rtol=1e-6)
        np.testing.assert_allclose(own.variance, covariance.diagonal(), rtol=1e-4)
        np.testing.assert_allclose(process.covariance(features), covariance, rtol=1e-4, atol=1e-10)
        loss, _ = Likelihood(process.design, process.examples).loss(process.hyper)
        constant = len(process.examples.values) / 2 * np.log(2 * np.pi)
        assert loss + constant == pytest.approx(-model.log_marginal_likelihood().numpy(), rel=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_the_likelihoods_gradient(form):
    for process in objective_of(form).targets[0].surrogate.processes[:2]:
        loss, hyper = Likelihood(process.design, process.examples).loss, np.clip(process.hyper, -7, 1)
        expected = central_differences(lambda x, loss=loss: loss(x)[0], hyper, 1e-4)
        np.testing.assert_allclose(loss(hyper)[1], expected, atol=1e-3)


@settings(max_examples=12)
@given(st.sampled_from(FORMS), st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_the_objectives_gradient_is_exact(form, point):
    objective = objective_of(form)
    # Two of the molecule's own types share one of the scheme's.
    objective = replace(objective, targets=[replace(objective.targets[0], places=np.array([0, 2, 2, 3, 5, 5]))])
    expected = central_differences(lambda x: objective(x)[0], np.array(point), 1e-4)
    np.testing.assert_allclose(objective(np.array(point))[1], expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("form", FORMS)
def test_the_objective_is_the_expected_squared_deviation_over_the_uncertainty(form):
    own = objective_of(form).targets[0]
    relative = np.full_like(own.values, 0.02)
    relative[1] = 0.1
    objective = replace(
        objective_of(form), targets=[replace(own, uncertainties=(relative - 0.01 * (relative < 0.1)) * own.values)]
    )
    point = np.full(6, 0.3)
    parameters = np.tile(objective.parameters(point), (3, 1))
    value, _, upper = own.surrogate.estimate(parameters, TEMPERATURES, of_a_run=form == "paper")
    is_logarithm = [False, form == "log", False]
    deviations = np.where(is_logarithm, np.log(np.abs(value / own.values)), value / own.values - 1)
    spreads = np.where(is_logarithm, np.log(np.abs(upper / value)), (upper - value) / own.values) / 1.959964
    assert objective(point)[0] == pytest.approx(np.nansum((deviations**2 + spreads**2) / relative**2), rel=1e-6)


def test_the_search_finds_parameters_that_give_the_reference_values():
    objective = objective_of("log")
    minima = search.multistart(objective, np.zeros(6), ALL, 4, seed=0)
    assert sum(minimum.starts for minimum in minima) == 4
    found = objective.parameters(minima[0].point)
    for own in objective.targets:
        assert np.nanmax(np.abs(toy.simulate(own.surrogate.counts, found, TEMPERATURES) / own.values - 1)) < 0.06


@pytest.mark.parametrize("form", FORMS)
def test_a_search_ends_exactly_on_a_bound_and_leaves_held_parameters(form):
    objective = replace(
        objective_of(form), bounds=np.array([0.9 * toy.TRUTH, [0.95, 1.1, 1.1, 1.1, 1.1, 1.1] * toy.TRUTH])
    )
    found = search.descend(objective, np.full(6, 0.5), np.arange(6) == 0)
    assert found.point.tolist() == [1, 0.5, 0.5, 0.5, 0.5, 0.5]


def test_near_minima_count_as_one():
    minima = [
        search.Minimum(value, np.array([x, 0.5, junk])) for value, x, junk in [(3, 0.5, 0), (2, 0.1, 0), (1, 0.15, 1)]
    ]
    kept = search.distinct(minima, np.array([True, True, False]))
    assert [(minimum.value, minimum.starts) for minimum in kept] == [(1, 2), (3, 1)]


def test_a_parameter_that_repeats_another_ranks_last():
    ranks, left = search.estimability(np.array([[9.0, 0, 10], [0, 1, 0]]))
    assert ranks.tolist() == [3, 2, 1]
    np.testing.assert_allclose(left, [0, 1, 10], atol=1e-12)


def test_whole_sets_are_held_out():
    surrogate = objective_of("log").targets[0].surrogate
    held, (value, lower, upper) = surrogate.held_out_estimates(seed=1)
    assert np.bincount(held.sets()).tolist() == [3, 3, 3]
    assert np.abs(value / held.values - 1).mean() < 0.01
    # Had the fit seen them, it would be as sure of them as this one is.
    _, seen_lower, seen_upper = surrogate.estimate(held.parameters, held.temperatures, of_a_run=True)
    assert (upper - lower).sum() > 1.05 * (seen_upper - seen_lower).sum()


def test_a_proposals_gain_is_what_its_runs_would_remove():
    own, candidates = objective_of("log").targets[0], np.outer([1.15, 1.17, 0.95], toy.TRUTH)
    doubt = Doubt(own, candidates)
    gain, before = doubt.gains()[0], doubt.total
    doubt.assume_run(0)
    assert before - doubt.total == pytest.approx(gain)

    values = toy.simulate(own.surrogate.counts, candidates[0], TEMPERATURES)
    new = np.tile(candidates[0], (3, 1)), TEMPERATURES, values, np.full_like(values, np.nan)
    runs = Runs._make(map(np.concatenate, zip(own.surrogate.runs, new, strict=True)))
    after = Doubt(replace(own, surrogate=replace(own.surrogate, runs=runs)), candidates)
    assert after.total == pytest.approx(doubt.total, rel=0.1)
    assert after.total < before / 2
