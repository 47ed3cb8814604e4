"""The low-rank structure of who chose what."""

from typing import Any

import numpy as np

from okm.recommend.blend.tallies import Array
from okm.recommend.blend.world import Plays


def usage_matrix(plays: Plays) -> Any:
    """A sparse matrix of rows by users, with 1 where the user chose the item."""
    from scipy.sparse import csr_array

    rows, users = plays.pairs
    return csr_array((np.ones(len(rows), np.float32), (rows, users)), (len(plays.items), users.max(initial=0) + 1))


def singular_vectors(matrix: Any, rank: int) -> tuple[Array, Array]:
    """Left singular vectors and squared singular values, by seeded subspace iteration (Halko et al. 2011).

    scipy's svds refuses a rank that reaches the size of the matrix, which is the rule in a small workspace.
    """
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], rank), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    vectors = matrix @ basis
    power, axes = np.linalg.eigh(vectors.T @ vectors)
    power = np.maximum(power, 1e-3)
    return vectors @ (axes / np.sqrt(power)), power
