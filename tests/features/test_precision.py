"""Every provider and precision against the CPU in fp32."""

import ctypes.util
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edged.detect.decide.channels import TEXTURE
from edged.detect.detector import channel_scores
from edged.detect.prepare.tile import prepare
from edged.detect.style.learning import learn
from edged.features import network as module
from edged.features import providers as agreement
from edged.features.graphs import GREY, STEPS_PER_SD, as_bytes
from edged.features.network import Features, Network
from edged.features.providers import load_session
from edged.features.store import ensure_models
from edged.lowrank.warm import fit_subspace
from edged.simulator import Cloth, Fault, Loom
from edged.tools.stills.picture import cut
from tests.support.daemon import until

ON_GPU = [
    pytest.mark.gpu,
    pytest.mark.skipif(not ctypes.util.find_library("cuda"), reason="no NVIDIA GPU"),
]
WAYS = [
    ("cpu", "int8"),
    ("cpu", "fp16"),
    pytest.param("cuda", "fp16", marks=ON_GPU),
    pytest.param("tensorrt", "fp16", marks=ON_GPU),
]


def noise(lines, width):
    return as_bytes(np.random.default_rng(0).normal(0, STEPS_PER_SD, (lines, width)))


def loaded(provider, precision):
    network = Network(ensure_models(), provider, precision)
    until(lambda: network.features(noise(8, 8))[:].any() and network.running_on == provider, 900)
    return network


@pytest.mark.parametrize(("provider", "precision"), WAYS)
@pytest.mark.parametrize("weave", ["plain", "twill"])
def test_saliency_and_scores_agree_with_fp32(provider, precision, weave):
    loom = Loom(Cloth(weave, 1024, seed=3), faults=[Fault("slub", 500, 90, 40, 9)])
    tiles, exact = cut(loom.lines(0, 256)), Network(ensure_models(), "cpu", "fp32")
    style, measured = learn(tiles, exact, 5, 5e-8)
    cells = prepare(tiles[1], style.weave, loaded(provider, precision), 5)
    (values, scores), (true_values, true_scores) = (
        channel_scores(each, style) for each in (cells, measured[1])
    )
    error = np.linalg.norm((values - true_values)[TEXTURE]) / np.linalg.norm(true_values[TEXTURE])
    # Below 0 a cell is calmer than the usual, and by how much decides nothing.
    shift = np.abs(scores.clip(0) - true_scores.clip(0))[true_scores < 1].max()
    print(f"{provider} {precision}: saliency {error:.3f}, score {shift:.3f}")
    assert error < 0.05
    assert true_scores.max() > 1.5
    assert scores.max() == pytest.approx(true_scores.max(), rel=0.1)
    assert shift < 0.15


@pytest.mark.parametrize(("provider", "precision"), [*WAYS[:3], ("cpu", "fp32")])
def test_peaks_are_those_of_a_plain_filter(provider, precision):
    picture = noise(104, 2604)
    kernel = np.random.default_rng(1).normal(0, 1 / 21, (21, 21)).astype(np.float32)
    sds = (picture - np.float32(GREY)) / STEPS_PER_SD
    response = cv2.filter2D(sds, -1, kernel, borderType=cv2.BORDER_CONSTANT)
    expected = np.array([response, -response]).reshape(2, 26, 4, -1, 4).max(axis=(2, 4))
    tolerance = {"int8": 0.16, "fp16": 0.02, "fp32": 1e-4}[precision]
    for lasting in (False, True):
        peaks = loaded(provider, precision).peaks(picture, kernel, lasting=lasting)
        assert np.abs(peaks - expected).max() < tolerance


@pytest.mark.parametrize(("provider", "precision"), [WAYS[0], WAYS[2]])
@pytest.mark.parametrize("seed", range(3))
def test_the_graphs_saliency_is_near_the_exact_from_half_the_usual_up(provider, precision, seed):
    rng = np.random.default_rng(seed)
    samples = (rng.normal(size=(4096, 32)) * np.geomspace(0.7, 0.004, 32)).astype(np.float32)
    fitted = fit_subspace(samples, 0.008)
    strange = samples + rng.normal(size=samples.shape) * np.geomspace(1e-3, 1, 4096)[:, None]
    strange[0] = 0
    usual, steps = rng.random((64, 32), np.float32), rng.uniform(1, 2, 32).astype(np.float32)
    features = Features(((3 * strange.reshape(64, 64, 32) + usual) / steps).astype("f4"), steps)
    quick = loaded(provider, precision).saliency(features, usual, *fitted.tangents(3)).ravel()
    exact = fitted.saliency(strange)
    matters = exact > 0.5 * fitted.usual
    errors = np.abs(quick[matters] / exact[matters] - 1)
    assert matters.mean() > 0.9
    assert np.median(errors) < 0.005
    assert errors.max() < 0.04
    assert quick[0] == 0


@pytest.mark.parametrize(("provider", "width"), [("cpu", 1500), ("cuda", 17_000)])
def test_chunks_and_padding_leave_no_seam(provider, width):
    network, picture = Network(ensure_models(), "cpu"), noise(88 if provider == "cpu" else 8, width)
    network.provider = provider  # Which alone decides how the picture is cut.
    whole, shifted = (network.features(part) for part in (picture, picture[:, 100:]))
    assert np.array_equal(whole[:, 27:], shifted[:, 2:])


def test_every_kind_of_cpu_gives_the_same_features(monkeypatch):
    found = []
    for lines in (1, 2):
        monkeypatch.setattr("edged.features.graphs._LINES_AT_ONCE", lines)
        found.append(Network(ensure_models(), "cpu").features(noise(40, 200)).raw)
    assert np.array_equal(*found)


def stand_in(monkeypatch, load):
    monkeypatch.setattr(module, "prepare_gpu", lambda _: None)
    for each in (module, agreement):
        monkeypatch.setattr(each, "load_session", load)


@pytest.mark.parametrize("status", [0, 1])
def test_inspection_goes_on_while_an_engine_builds(monkeypatch, status):
    """The CPU stands in for both GPU providers, and a process that waits for the builder."""
    waits = [sys.executable, "-c", f"input(); exit({status})"]
    with subprocess.Popen(waits, stdin=subprocess.PIPE) as builder:
        stand_in(monkeypatch, lambda graph, _, **__: load_session(graph, "cpu"))
        monkeypatch.setattr(module, "start_build", lambda _: builder)
        network = Network(ensure_models(), "auto")
        before = network.features(noise(16, 64))[:]
        assert (network.provider, network.running_on) == ("tensorrt", "cuda")
        builder.communicate(b"\n")
    assert np.array_equal(network.features(noise(16, 64))[:], before)
    assert network.running_on == ("cuda" if status else "tensorrt")


@pytest.mark.parametrize(
    ("node", "provider"),
    [(b"Min", "cpu"), (b"Unsqueeze", "cpu"), (b"Gemm", "cpu"), (b"?!?", "cuda")],
)
def test_a_gpu_that_computes_something_else_is_not_used(monkeypatch, node, provider):
    """The CPU stands in for the GPU, and spoils the one graph that has such a node."""

    def load(graph, on, **_):
        session = load_session(graph, "cpu")
        if on != "cpu" and node in graph:
            run = session.run
            session.run = lambda *arguments: [run(*arguments)[0][..., ::-1]]
        return session

    stand_in(monkeypatch, load)
    monkeypatch.setattr(module, "start_build", lambda _: None)
    assert Network(ensure_models(), "auto").running_on == provider
