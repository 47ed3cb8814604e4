"""The low-rank structure of who chose what."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from okm.compiling import Matrix, Vector
from okm.recommend.blend.crowd_usage import Usage

# With few users every item has much the same audience. With this many, what the factors say counts half.
_HALF_USERS = 20
SMALLEST_CROWD = 5
"""With fewer users, nothing is carried over from used items to unused ones."""


def one_blas_thread() -> AbstractContextManager[Any]:
    """The order of BLAS's sums depends on its number of threads, and no answer may."""
    limit: AbstractContextManager[Any] = threadpool_limits(1, "blas")
    return limit


def usage_matrix(usage: Usage) -> Any:
    """A sparse matrix of rows by users, with 1 where the user chose the item."""
    from scipy.sparse import csr_array

    rows, users = usage.pairs
    return csr_array((np.ones(len(rows), np.float32), (rows, users)), (usage.blank, max(usage.users, 1)))


def trust(usage: Usage) -> float:
    return max(usage.users - 1, 0) / (usage.users + _HALF_USERS)


def singular_vectors(matrix: Any, rank: int) -> tuple[Matrix, Vector]:
    """Left singular vectors and squared singular values, by seeded subspace iteration (Halko et al. 2011).

    scipy's svds refuses a rank that reaches the size of the matrix, which is the rule in a small workspace.
    """
    # In double precision. The order of BLAS's sums depends on its threads, and in single precision that would show.
    matrix, basis = matrix.astype(np.float64), np.random.default_rng(0).standard_normal((matrix.shape[1], rank))
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    vectors = matrix @ basis
    power, axes = np.linalg.eigh(vectors.T @ vectors)
    power = np.maximum(power, 1e-3)
    return (vectors @ (axes / np.sqrt(power))).astype(np.float32), power.astype(np.float32)
