"""Weighted low-rank representation, solved by reweighting so that it can start warm.

With samples as the columns of D, it minimises (2/3) sum sigma(L)^1.5 + lambda ||E||_2,1 subject
to D = DL + E. The problem is convex, and all that a fit hands to the next is a small square matrix.
Arrays here hold one sample a row.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edged.util.arrays import Floats

NEWTON_STEPS, _FITTING_STEPS = 4, 2
# Multiples of a median sample's saliency, close together where most samples and thresholds lie.
_STARTS = np.array([0.5, 0.8, 1.2, 1.8, 2.9, 5, 10, 28])
_EIGENVALUE_FLOOR = 1e-10
# Shares of the shrinkage that a sample would have with no slack at all.
_TRIED_SHRINKAGES = np.geomspace(1e-2, 1, 128)


class Tangents(NamedTuple):
    """Saliency as matrix products, within 4% from half the usual saliency to 60 times it.

    With y = sample @ directions, weights @ y**2 gives a length and then a slope for each start.
    The Newton step start + (sqrt(length) - 1) * length / slope ends at or below the saliency,
    so the highest of them is close.
    """

    directions: Floats
    weights: Floats
    starts: Floats


@dataclass(frozen=True)
class Subspace:
    """What good samples look like: they may stray far along directions with much `slack`."""

    weights: Floats
    directions: Floats
    slack: Floats
    sparsity: float
    usual: float = 0
    """A median good sample's saliency."""

    def saliency(self, samples: Floats) -> Floats:
        """The length of each sample's column of E."""
        along = self.directions.T.astype(samples.dtype) @ samples.T
        slack = self.slack.astype(samples.dtype)[:, None]
        return self.sparsity * _shrinkage(along, slack, self.sparsity)

    def tangents(self, scale: float = 1) -> Tangents:
        """For samples that are yet to be divided by `scale`."""
        starts = self.usual * _STARTS[:, None]
        inverse = 1 / (self.sparsity * self.slack + starts)
        parts = self.directions / scale, np.vstack([inverse**2, inverse**3]), starts
        return Tangents(*(part.astype(np.float32) for part in parts))

    def distance(self, change: Floats, saliency: float) -> float:
        """The size of a change, where a sample of this saliency is 1 from the centre."""
        along = change @ self.directions
        return float(np.linalg.norm(along / (self.sparsity * self.slack + saliency)))

    def errors(self, samples: Floats) -> Floats:
        """Each sample's column of E."""
        along = samples @ self.directions
        shrinkage = self.saliency(samples)[:, None] / self.sparsity
        errors: Floats = (along * shrinkage / (self.slack + shrinkage)) @ self.directions.T
        return errors


def fit_subspace(
    samples: Floats, sparsity: float, warm: Subspace | None = None, passes: int = 1
) -> Subspace:
    """`sparsity` is lambda. Each pass halves the error, which starts at a few percent."""
    gram = (samples.T @ samples).astype(np.float64)
    if not np.trace(gram) > 0:
        raise ValueError("the samples have no variance")
    energies, axes = _eigen(gram)
    root, inverse_root = ((axes * energies**power) @ axes.T for power in (0.5, -0.5))
    if warm is None:
        shares = _even_weights(energies, len(samples), sparsity)
        subspace = Subspace((axes * shares) @ axes.T, axes, energies * shares, sparsity)
    else:
        subspace = _weighted(root, warm.weights, sparsity)
    for _ in range(passes):
        along = subspace.directions.T.astype(samples.dtype) @ samples.T
        slack = subspace.slack.astype(samples.dtype)[:, None]
        along /= slack + _shrinkage(along, slack, sparsity, _FITTING_STEPS)
        back = inverse_root @ subspace.directions * subspace.slack
        weights = _power(back @ (along @ along.T) @ back.T, 0.25)
        subspace = _weighted(root, weights, sparsity)
    some = samples[:: max(len(samples) // 256, 1)]
    return replace(subspace, usual=float(np.median(subspace.saliency(some))))


def _even_weights(energies: Floats, count: int, sparsity: float) -> Floats:
    """Along each principal axis: the exact answer if all samples were equally salient."""
    tried = _TRIED_SHRINKAGES[:, None] * np.sqrt(energies.sum() / count) / sparsity
    weights = 2 * energies / (tried + np.hypot(tried, 2 * energies))
    lengths = (energies / (energies * weights + tried) ** 2).sum(axis=1) / count
    return np.asarray(weights[np.argmin(np.abs(np.log(lengths / sparsity**2)))])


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
    """Per column y, the t >= 0 at which |y / (slack + t)| is `sparsity`, by Newton's method."""
    squares = along * along
    # No one direction alone may exceed it, which gives a start just below the answer.
    shrinkage: Floats = (np.sqrt(squares) / sparsity - slack).max(axis=0, initial=0)
    for _ in range(steps):
        inverse = 1 / (slack + shrinkage)
        terms = squares * inverse
        terms *= inverse
        slope = np.maximum(np.einsum("ij,ij->j", terms, inverse), 1e-30)
        length = terms.sum(axis=0)
        shrinkage = np.maximum(shrinkage + (np.sqrt(length) / sparsity - 1) * length / slope, 0)
    return shrinkage
