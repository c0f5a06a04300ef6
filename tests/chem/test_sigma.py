import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.chem import sigma

UNIT = sigma.E_PER_SQUARE_ANGSTROM


def surface(seed, count, width=0.01):
    random = np.random.default_rng(seed)
    areas = random.uniform(0, 0.5e-20, count)
    charges = areas * random.normal(0, width * UNIT, count)
    return sigma.Segments(random.normal(0, 3e-10, (count, 3)), areas, charges, random.integers(0, 4, count))


@given(st.integers(0, 1000), st.integers(1, 300), st.floats(0, 0.05))
def test_binning_conserves_area_and_charge(seed, count, width):
    segments = surface(seed, count, width)
    densities = sigma.averaged_densities(segments)
    grid = sigma.grid_for(densities)
    profile = sigma.profile(grid, densities, segments.areas)
    assert profile.sum() == pytest.approx(segments.areas.sum(), rel=1e-9, abs=0)
    assert profile @ grid == pytest.approx(segments.areas @ densities, abs=1e-28)
    parts = sigma.hydrogen_bond_parts(grid, densities, segments, list("OHCF"), [(1, 2), (0,), (0, 3), (2,)])
    np.testing.assert_allclose(sum(parts.values()), profile, atol=1e-32)
    assert min(part.min() for part in parts.values()) > -1e-32


def test_averaging_follows_the_published_equation():
    segments = surface(1, 300)
    own, average = segments.areas / np.pi, 7.25e-20 / np.pi
    distances = np.linalg.norm(segments.positions - segments.positions[299], axis=1)
    weights = own * average / (own + average) * np.exp(-3.57 * distances**2 / (own + average))
    expected = np.average(segments.charges / segments.areas, weights=weights)
    assert sigma.averaged_densities(segments)[299] == pytest.approx(expected)


def test_a_segment_without_area_is_harmless():
    segments = sigma.Segments(np.eye(3)[:2] * 1e-7, np.array([0, 1e-20]), np.array([0, 1e-21]), np.zeros(2, int))
    assert sigma.averaged_densities(segments) == pytest.approx([0, 0.1])


def test_the_grid_widens_only_when_it_must():
    assert len(sigma.grid_for(np.array([0.02 * UNIT]))) == 51
    assert len(sigma.grid_for(np.array([-0.0295 * UNIT]))) == 61
