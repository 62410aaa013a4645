"""Weighted low-rank representation, solved by reweighting so that it can start warm.

With samples as the columns of D, it minimises (2/3) sum sigma(L)^1.5 + lambda ||E||_2,1 subject
to D = DL + E. The problem is convex, and all that a fit hands to the next is a small square matrix.
Arrays here hold one sample a row.
"""

from dataclasses import dataclass

import numpy as np

from edged.arrays import Floats

COLD_PASSES = 5
NEWTON_STEPS = 1
# From the least slack to the most, on a logarithmic scale.
_PLACES = np.linspace(0, 1, 8)
_EIGENVALUE_FLOOR = 1e-10


@dataclass(frozen=True)
class Subspace:
    """What good samples look like: they may stray far along directions with much `slack`."""

    weights: Floats
    directions: Floats
    slack: Floats
    sparsity: float

    def saliency(self, samples: Floats, scale: float = 1) -> Floats:
        """The length of each sample's column of E, to about 1%, once it is divided by `scale`."""
        along = samples @ (self.directions / scale).astype(samples.dtype)
        return self.sparsity * _shrinkage(along, self.slack, self.sparsity, steps=0)

    def distance(self, change: Floats, saliency: float) -> float:
        """The size of a change, where a sample of this saliency is 1 from the centre."""
        along = change @ self.directions
        return float(np.linalg.norm(along / (self.sparsity * self.slack + saliency)))

    def errors(self, samples: Floats) -> Floats:
        """Each sample's column of E."""
        along = samples @ self.directions
        shrinkage = _shrinkage(along, self.slack, self.sparsity)[:, None]
        errors: Floats = (along * shrinkage / (self.slack + shrinkage)) @ self.directions.T
        return errors


def fit_subspace(
    samples: Floats, sparsity: float, warm: Subspace | None = None, passes: int | None = None
) -> Subspace:
    """`sparsity` is lambda. One pass is enough from the fit of similar samples."""
    gram = (samples.T @ samples).astype(np.float64)
    if not np.trace(gram) > 0:
        raise ValueError("the samples have no variance")
    root, inverse_root = _power(gram, 0.5), _power(gram, -0.5)
    subspace = _weighted(root, np.eye(len(gram)) if warm is None else warm.weights, sparsity)
    for _ in range(passes or (COLD_PASSES if warm is None else 1)):
        along = samples @ subspace.directions.astype(samples.dtype)
        slack = subspace.slack.astype(samples.dtype)
        kept = along * (slack / (slack + _shrinkage(along, slack, sparsity)[:, None]))
        back = inverse_root @ subspace.directions
        weights = _power(back @ (kept.T @ kept) @ back.T, 0.25)
        subspace = _weighted(root, weights, sparsity)
    return subspace


def _weighted(root: Floats, weights: Floats, sparsity: float) -> Subspace:
    slack, directions = _eigen(root @ weights @ root)
    return Subspace(weights, directions, slack, sparsity)


def _eigen(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values, values[-1] * _EIGENVALUE_FLOOR), vectors


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = _eigen(matrix)
    power: Floats = (vectors * values**exponent) @ vectors.T
    return power


def _shrinkage(along: Floats, slack: Floats, sparsity: float, steps: int = NEWTON_STEPS) -> Floats:
    """Per row y, the t >= 0 at which |y / (slack + t)| falls to `sparsity`, by Newton's method.

    A step from anywhere ends at or below the answer. The first is taken from several fixed places
    at once, which is one matrix product, and the best of those is within about 1%.
    """

    def step(start: Floats, length: Floats, slope: Floats) -> Floats:
        slope += 1e-30
        length *= (np.sqrt(length) / sparsity - 1) / slope
        return np.asarray(length + start)

    squares, slack = along * along, slack.astype(along.dtype)
    places = (slack[0] * (slack[-1] / slack[0]) ** _PLACES).astype(along.dtype)[:, None]
    inverse = 1 / (slack + places)
    sums = np.vstack([inverse**2, inverse**3]) @ squares.T
    shrinkage: Floats = step(places, *np.split(sums, 2)).max(axis=0, initial=0)
    for _ in range(steps):
        inverse = 1 / (slack + shrinkage[:, None])
        terms = squares * inverse * inverse
        slope = np.einsum("ij,ij->i", terms, inverse)
        shrinkage = np.maximum(step(shrinkage, np.einsum("ij->i", terms), slope), 0)
    return shrinkage
