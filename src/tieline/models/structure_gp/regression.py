"""Robust Gaussian-process regression on structure, with leave-one-out predictions for the training molecules.

Up to `most_basis` molecules it is exact. Beyond that it is FITC on a random basis, so that time and memory grow in
proportion to the data. Noise has heavy tails: a value far from its leave-one-out prediction loses weight.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack

from tieline.models.family import Array, Arrays
from tieline.models.structure_gp.calibration import Calibration
from tieline.models.structure_gp.features import COLUMNS, FINGERPRINTS, StructureFeatures
from tieline.models.structure_gp.kernels import Basis

DEGREES_OF_FREEDOM = 4
_TUNING_MOLECULES = 700
_TUNING_STEPS = 12
_REWEIGHTINGS = 2
_REWEIGHTING_BASIS = 1000
_ROWS_PER_BLOCK = 400
_JITTER = 1e-5
_LEAST_NOISE = 1e-4


class Prediction(NamedTuple):
    mean: Array
    spread: Array
    """The scale of Student's t for a new value, noise included."""


def _inflation(errors: Array, variances: Array) -> Array:
    """By how much each value's noise variance grows, given its leave-one-out error."""
    squared = errors**2 / variances
    squared /= max(np.median(squared) / 0.5, 1e-12)
    return np.maximum(squared - DEGREES_OF_FREEDOM, 0) * variances * np.minimum(squared / 16, 25)


def _unit_variance(standard: Any) -> Array:
    return np.clip(standard * np.sqrt(standard.shape[1]), -4, 4).astype(float)


def _tune(basis: Basis, y: Array) -> tuple[Array, float]:
    """Kernel weights and noise variance at the greatest likelihood, by MacKay's fixed-point updates."""
    parts = np.array(list(basis.parts(basis.features)), dtype=float)
    weights, noise, extra = np.full(len(parts), 0.1), 0.02, np.zeros(len(y))
    for _ in range(_TUNING_STEPS):
        inverse = linalg.inv(np.tensordot(weights, parts, 1) + np.diag(noise + extra), assume_a="pos")
        alpha, precision = inverse @ y, np.diag(inverse)
        explained = np.maximum(parts @ alpha @ alpha, 1e-12)
        weights = np.clip(weights * (explained / np.maximum(np.tensordot(parts, inverse), 1e-12)) ** 0.8, 1e-6, 100)
        noise = max(noise * (alpha @ alpha / precision.sum()) ** 0.8, _LEAST_NOISE)
        extra = _inflation(alpha / precision, np.maximum(1 / precision - extra, noise))
    return weights, noise


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_PER_BLOCK) for start in range(0, count, _ROWS_PER_BLOCK)]


def _inverse_root(matrix: Array) -> Array:
    """The upper triangle R for which R @ R.T is the inverse. Only the matrix's upper triangle is read."""
    return lapack.dtrtri(linalg.cholesky(matrix, overwrite_a=True, check_finite=False), overwrite_c=True)[0]


def _times_upper(rows: Any, upper: Any) -> Any:
    multiply = blas.get_blas_funcs("trmm", [upper])
    return multiply(1.0, upper, rows.T.astype(upper.dtype), trans_a=True, overwrite_b=True).T


def _condition(phi: Any, y: Array, diagonal: Array, noise: float, extra: Array) -> tuple[Array, Array, Array, Array]:
    """Coefficients, the root of their covariance, and each value's leave-one-out error and variance."""
    own_variance = np.maximum(diagonal - np.einsum("ij,ij->i", phi, phi, dtype=float), 0) + noise
    total, blocks = own_variance + extra, _blocks(len(y))
    precision = np.asfortranarray(np.eye(phi.shape[1]))
    for block in blocks:
        precision = blas.dsyrk(1.0, (phi[block] / np.sqrt(total[block, None])).T, 1.0, precision, overwrite_c=True)
    root = _inverse_root(precision)
    coefficients = root @ (sum((y / total)[block] @ phi[block] for block in blocks) @ root)
    leverage = np.concatenate([(_times_upper(phi[block], root) ** 2).sum(1) for block in blocks]) / total
    kept = np.maximum(1 - leverage, 1e-6)
    errors = (y - np.concatenate([phi[block] @ coefficients for block in blocks])) / kept
    return coefficients, root, errors, total * (1 - kept) / kept + own_variance


@dataclass(frozen=True)
class Regression:
    arrays: Arrays
    """All that a model file needs."""

    @classmethod
    def fit(
        cls, features: StructureFeatures, values: Array, seed: int, most_basis: int
    ) -> tuple["Regression", Prediction]:
        """The fit, and each value's prediction from all the others."""
        centre = float(np.median(values))
        scale = float(np.subtract(*np.percentile(values, [90, 10])) / 2.56 or values.std() or 1.0)
        y, order = (values - centre) / scale, np.random.default_rng(seed).permutation(len(values))
        whole = Basis.around(features)
        tuning = order[:_TUNING_MOLECULES]
        weights, noise = _tune(Basis(features.take(tuning), whole.centre, whole.scale), y[tuning])

        basis = Basis(features.take(order[:most_basis]), whole.centre, whole.scale)
        prior = basis.kernel(basis.features, weights).astype(float)
        prior[np.diag_indices_from(prior)] += _JITTER * weights.sum()
        whitening = _inverse_root(prior)
        phi, single = np.empty((len(y), len(prior)), np.float32), whitening.astype(np.float32)
        for block in _blocks(len(y)):
            phi[block] = _times_upper(basis.kernel(features.take(block), weights), single)

        # The first columns are the model on a smaller basis, which is enough for finding outliers.
        diagonal, extra = basis.diagonal(features, weights), np.zeros(len(y))
        for width in (*[_REWEIGHTING_BASIS] * _REWEIGHTINGS, most_basis):
            coefficients, root, errors, variances = _condition(phi[:, :width], y, diagonal, noise, extra)
            extra = _inflation(errors, variances)

        explained = np.eye(len(root)) * (1 + 1e-9) - lapack.dlauum(root)[0]
        explained = linalg.cholesky(explained, overwrite_a=True, check_finite=False)
        arrays = {
            "target": np.array([centre, scale, noise]),
            "weights": weights,
            "centre": basis.centre,
            "scale": basis.scale,
            "coefficients": whitening @ coefficients,
            "explained": single @ explained.T.astype(np.float32),
            "descriptors": basis.features.descriptors,
        }
        for name, matrix in zip(FINGERPRINTS, basis.features.counts, strict=True):
            arrays |= {f"{name}_columns": matrix.indices, f"{name}_ends": matrix.indptr}
        calibration, scales = Calibration.fit(_unit_variance(basis.standard(features)), np.sqrt(variances), errors)
        return cls({**arrays, **calibration.arrays}), Prediction(values - errors * scale, scales * scale)

    @property
    def degrees(self) -> float:
        """Of freedom of the errors' distribution."""
        return Calibration(self.arrays).degrees

    @cached_property
    def basis(self) -> Basis:
        def matrix(columns: Any, ends: Any) -> Any:
            return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), (len(ends) - 1, COLUMNS))

        counts = tuple(matrix(self.arrays[f"{name}_columns"], self.arrays[f"{name}_ends"]) for name in FINGERPRINTS)
        return Basis(StructureFeatures(self.arrays["descriptors"], counts), self.arrays["centre"], self.arrays["scale"])

    def mean(self, features: StructureFeatures) -> Array:
        centre, scale, _ = self.arrays["target"]
        kernels = (self.basis.kernel(features.take(block), self.arrays["weights"]) for block in _blocks(len(features)))
        return centre + scale * np.concatenate([[], *(kernel @ self.arrays["coefficients"] for kernel in kernels)])

    def predict(self, features: StructureFeatures) -> Prediction:
        (centre, scale, noise), weights = self.arrays["target"], self.arrays["weights"]
        mean, variance = np.empty(len(features)), self.basis.diagonal(features, weights)
        for block in _blocks(len(features)):
            kernel = self.basis.kernel(features.take(block), weights)
            mean[block] = kernel @ self.arrays["coefficients"]
            variance[block] -= ((kernel @ self.arrays["explained"]) ** 2).sum(1)
        descriptors, spreads = _unit_variance(self.basis.standard(features)), np.sqrt(np.maximum(variance, 0) + noise)
        return Prediction(centre + scale * mean, scale * Calibration(self.arrays).scales(descriptors, spreads))
