"""The published ADMM for `D = DL + E`, worked in the span of D so that nothing is n x n.

With the thin SVD D = U S V', every iterate has the form L = VZ or E = UF. U and V keep lengths and
singular values, so the paper's steps apply to Z and F, which have no more rows than D.
"""

from collections.abc import Callable

import numpy as np

from edged.arrays import Floats

Shrinkage = Callable[[Floats, float], Floats]
"""From singular values above zero, and mu, to smaller ones."""

SCHATTEN_P = 0.5
_FIRST_MU, _GROWTH, _LAST_MU = 1e-4, 1.1, 1e5
_TOLERANCE = 1e-8
# Mu stops growing at the 218th. A rule that is not convex need never settle.
_MOST_ITERATIONS = 500
_TINY = 1e-100


def wlrr(values: Floats, mu: float) -> Floats:
    return np.asarray(np.maximum(values - np.sqrt(values) / mu, 0))


def lrr(values: Floats, mu: float) -> Floats:
    return np.asarray(np.maximum(values - 1 / mu, 0))


def plrr(values: Floats, mu: float) -> Floats:
    return np.asarray(np.maximum(values - SCHATTEN_P * values ** (SCHATTEN_P - 1) / mu, 0))


def solve(data: Floats, sparsity: float, shrink: Shrinkage) -> Floats:
    """E: what a low-rank mix of the columns of `data` leaves. `sparsity` is the paper's lambda."""
    basis, values, rows = np.linalg.svd(np.asarray(data, np.float64), full_matrices=False)
    scale = values[:, None]
    x = scale * rows
    z, error, y1, y2 = (np.zeros_like(x) for _ in range(4))
    mu = _FIRST_MU
    for _ in range(_MOST_ITERATIONS):
        pull1, pull2 = y1 / mu, y2 / mu
        copy = _shrink_singular_values(z + pull2, shrink, mu)
        z = (scale * (x - error + pull1) + copy - pull2) / (1 + scale**2)
        unexplained = x - scale * z
        error = _shrink_columns(unexplained + pull1, sparsity / mu)
        gap1, gap2 = unexplained - error, z - copy
        # No entry of the paper's residuals exceeds its column's length, which is the same here.
        if max(_lengths(gap1).max(), _lengths(gap2).max()) < _TOLERANCE:
            break
        y1 += mu * gap1
        y2 += mu * gap2
        mu = min(_GROWTH * mu, _LAST_MU)
    return np.asarray(basis @ error)


def _shrink_singular_values(matrix: Floats, shrink: Shrinkage, mu: float) -> Floats:
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    values = np.sqrt(np.maximum(squares, _TINY))
    return np.asarray((vectors * (shrink(values, mu) / values)) @ vectors.T @ matrix)


def _shrink_columns(matrix: Floats, by: float) -> Floats:
    return np.asarray(matrix * np.maximum(1 - by / (_lengths(matrix) + _TINY), 0))


def _lengths(matrix: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
