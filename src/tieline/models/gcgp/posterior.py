"""The fitted Gaussian process in NumPy, so that predicting needs no TensorFlow. A test holds it to GPflow."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from tieline.models.family import Array

JITTER = 1e-6
_ROWS_PER_BLOCK = 4000


class Hyperparameters(NamedTuple):
    """Of the rational quadratic kernel and the noise, on standardized data."""

    variance: float
    lengthscale: float
    alpha: float
    noise: float

    def kernel(self, a: Array, b: Array) -> Array:
        squared = cdist(a, b, "sqeuclidean") / self.lengthscale**2
        return self.variance * (1 + squared / (2 * self.alpha)) ** -self.alpha


def choose_inducing(x: Array, hyper: Hyperparameters, most: int, tolerance: float) -> Array:
    """Pivoted Cholesky: add the worst-explained input until the variance left is `tolerance` times the noise."""
    left = np.full(len(x), hyper.variance)
    factor = np.empty((min(most, len(x)), len(x)))
    chosen: list[int] = []
    while len(chosen) < len(factor) and (not chosen or left.sum() > tolerance * hyper.noise):
        pivot, rank = int(left.argmax()), len(chosen)
        if left[pivot] < JITTER:
            break
        column = hyper.kernel(x[pivot : pivot + 1], x)[0] - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = column / np.sqrt(left[pivot])
        left = np.maximum(left - factor[rank] ** 2, 0)
        chosen.append(pivot)
    return x[chosen]


class Posterior(NamedTuple):
    """Titsias's sparse posterior of a zero-mean process. With two inputs it is as good as the exact one."""

    hyperparameters: Array
    inducing: Array
    prior_factor: Array
    posterior_factor: Array
    weights: Array

    @classmethod
    def condition(cls, x: Array, y: Array, inducing: Array, hyper: Hyperparameters) -> "Posterior":
        identity = np.eye(len(inducing))
        prior = cholesky(hyper.kernel(inducing, inducing) + JITTER * identity, lower=True)
        projected = solve_triangular(prior, hyper.kernel(inducing, x), lower=True)
        posterior = cholesky(identity + projected @ projected.T / hyper.noise, lower=True)
        weights = solve_triangular(posterior, projected @ y, lower=True) / hyper.noise
        return cls(np.array(hyper), inducing, prior, posterior, weights)

    @property
    def hyper(self) -> Hyperparameters:
        return Hyperparameters(*map(float, self.hyperparameters))

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Mean and variance of the latent function, without the noise."""
        mean, variance = np.empty(len(x)), np.empty(len(x))
        for start in range(0, len(x), _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            prior = solve_triangular(self.prior_factor, self.hyper.kernel(self.inducing, x[block]), lower=True)
            posterior = solve_triangular(self.posterior_factor, prior, lower=True)
            mean[block] = self.weights @ posterior
            variance[block] = self.hyper.variance - (prior**2).sum(0) + (posterior**2).sum(0)
        return mean, np.maximum(variance, 0)
