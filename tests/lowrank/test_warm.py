import numpy as np
import pytest
from scipy import optimize

from edged.lowrank.warm import fit_subspace


def problem(seed, rank=2, size=5, count=24):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, size))
    samples += 0.1 * rng.normal(size=samples.shape)
    samples[:3] += 2 * rng.normal(size=(3, size))
    return samples / np.sqrt((samples**2).sum(axis=1).mean())


def descend(samples, sparsity):
    """The same convex problem, by quasi-Newton descent on all of L with its corners rounded."""
    data, count = samples.T, len(samples)

    def cost(flat, rounding):
        low_rank = flat.reshape(count, count)
        left, values, right = np.linalg.svd(low_rank)
        errors = data - data @ low_rank
        lengths = np.sqrt((errors**2).sum(axis=0) + rounding**2)
        slope = (left * np.sqrt(values)) @ right - sparsity * data.T @ (errors / lengths)
        return 2 / 3 * (values**1.5).sum() + sparsity * lengths.sum(), slope.ravel()

    flat = np.zeros(count * count)
    for rounding in (1e-2, 1e-3, 1e-4):
        options = {"maxiter": 3000, "ftol": 1e-15, "gtol": 1e-9}
        flat = optimize.minimize(cost, flat, (rounding,), "L-BFGS-B", True, options=options).x
    return (data - data @ flat.reshape(count, count)).T


@pytest.mark.parametrize(("seed", "sparsity"), [(0, 0.1), (1, 0.2), (2, 0.4)])
def test_agrees_with_direct_descent(seed, sparsity):
    samples = problem(seed)
    expected = descend(samples, sparsity)
    assert 0.1 < np.linalg.norm(expected) / np.linalg.norm(samples) < 0.9
    fitted = fit_subspace(samples, sparsity, passes=300)
    assert np.allclose(fitted.errors(samples), expected, atol=3e-3)
    assert np.allclose(fitted.saliency(samples), np.linalg.norm(expected, axis=1), atol=3e-3)


@pytest.mark.parametrize("seed", range(5))
def test_cold_and_warm_reach_one_answer(seed):
    samples = problem(seed, count=200)
    unrelated = fit_subspace(problem(seed + 100, count=200), 0.05)
    cold, warm = (fit_subspace(samples, 0.05, start, passes=200) for start in (None, unrelated))
    assert np.allclose(cold.saliency(samples), warm.saliency(samples), atol=1e-5)


def test_one_pass_is_enough_and_a_warm_one_goes_on_from_the_last():
    first, second = np.split(problem(0, rank=4, size=16, count=8192)[96:], 2)
    exact = fit_subspace(second, 0.01, passes=40).saliency(second)
    cold, warm, again = (
        np.median(np.abs(fit_subspace(second, 0.01, start).saliency(second) / exact - 1))
        for start in (None, fit_subspace(first, 0.01), fit_subspace(second, 0.01))
    )
    assert max(cold, warm) < 0.01
    assert again < cold


@pytest.mark.parametrize("seed", range(3))
def test_samples_with_no_faults_need_no_pass(seed):
    samples = problem(seed, rank=24, size=32, count=4099)[3:]
    exact = fit_subspace(samples, 0.008, passes=40).saliency(samples)
    errors = fit_subspace(samples, 0.008, passes=0).saliency(samples) - exact
    assert np.abs(errors).max() < 0.05 * np.median(exact)


def test_a_zero_sample_has_no_saliency_and_no_variance_is_refused():
    assert fit_subspace(problem(0), 0.1).saliency(np.zeros((1, 5), np.float32)) == 0
    with pytest.raises(ValueError, match="no variance"):
        fit_subspace(np.zeros((10, 5)), 0.1)
