"""Similarities between molecules. The model's kernel is their weighted sum."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tieline.models.structure_gp.features import FINGERPRINTS, StructureFeatures

Matrix = NDArray[np.float32]

# In root-mean-square distances between molecules.
_LENGTH_SCALES = (1.0, 4.0)
_COMMON_SHARE = 0.04
NAMES = ("linear", *(f"matern {scale:g}" for scale in _LENGTH_SCALES), *FINGERPRINTS)


class Basis:
    """The molecules that others are compared with."""

    def __init__(self, features: StructureFeatures, centre: Matrix, scale: Matrix) -> None:
        self.features, self.centre, self.scale = features, centre, scale

    @classmethod
    def around(cls, features: StructureFeatures) -> "Basis":
        # The floor keeps a rare element from outweighing all else.
        spread = np.maximum(features.descriptors.std(axis=0), 0.1)
        return cls(features, features.descriptors.mean(axis=0), spread * np.float32(np.sqrt(len(spread))))

    def standard(self, features: StructureFeatures) -> Matrix:
        return (features.descriptors - self.centre) / self.scale

    def parts(self, others: StructureFeatures) -> Iterator[Matrix]:
        """Each similarity of NAMES, from `others` (rows) to the basis (columns)."""
        x, z = self.standard(others), self.standard(self.features)
        products = x @ z.T
        squared = 3 * ((x**2).sum(1)[:, None] + (z**2).sum(1)) - 6 * products
        distances = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
        yield products
        for length in _LENGTH_SCALES:
            scaled = distances / -length
            matern = np.exp(scaled)
            matern *= np.subtract(1, scaled, out=scaled)
            yield matern
        for matrix, index in zip(others.counts, self._indices, strict=True):
            shared = index.shared_with(matrix)
            # With one substructure that all share, so that single atoms are like themselves.
            union = (np.diff(matrix.indptr).astype(np.float32) + 1)[:, None] + index.sizes
            union -= shared
            shared += 1
            yield np.divide(shared, union, out=shared)

    def kernel(self, others: StructureFeatures, weights: Any) -> Matrix:
        total = np.zeros((len(others), len(self.features)), np.float32)
        for weight, part in zip(weights, self.parts(others), strict=True):
            part *= np.float32(weight)
            total += part
        return total

    def diagonal(self, others: StructureFeatures, weights: Any) -> NDArray[np.float64]:
        return weights[0] * (self.standard(others) ** 2).sum(1, dtype=float) + weights[1:].sum()

    @cached_property
    def _indices(self) -> list["_Index"]:
        return [_Index(matrix) for matrix in self.features.counts]


class _Index:
    """The basis's substructures. Common ones are counted by a dense product, and the many rare ones by a sparse one."""

    def __init__(self, matrix: Any) -> None:
        self.sizes = np.diff(matrix.indptr).astype(np.float32)
        self._columns, frequencies = np.unique(matrix.indices, return_counts=True)
        self._is_common = frequencies > _COMMON_SHARE * matrix.shape[0]
        compact = _only(matrix, self._columns)
        self._common, self._rare = compact[:, self._is_common].toarray().T, compact[:, ~self._is_common].T.tocsr()

    def shared_with(self, matrix: Any) -> Matrix:
        compact = _only(matrix, self._columns)
        shared = compact[:, self._is_common].toarray() @ self._common
        shared += (compact[:, ~self._is_common] @ self._rare).toarray()
        return shared


def _only(matrix: Any, columns: NDArray[Any]) -> Any:
    """The matrix on these sorted columns."""
    places = np.minimum(np.searchsorted(columns, matrix.indices), max(len(columns) - 1, 0))
    is_kept = columns[places] == matrix.indices if len(columns) else np.zeros(len(places), bool)
    ends = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    return sparse.csr_matrix((matrix.data[is_kept], places[is_kept], ends), (matrix.shape[0], len(columns)))
