"""What only a real GPU can show: each shape and layer has kernels of its own."""

import ctypes.util

import numpy as np
import onnxruntime as ort
import pytest

from edged.features.graphs import (
    STEPS_PER_SD,
    as_bytes,
    feature_graph,
    peak_graph,
    peak_inputs,
    read_model,
    saliency_graph,
)
from edged.features.names import model_path
from edged.features.network import Network
from edged.features.providers import load_session
from edged.features.store import ensure_models
from tests.support.daemon import edged, journal, write_config

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not ctypes.util.find_library("cuda"), reason="no NVIDIA GPU"),
]


@pytest.fixture(scope="module")
def gpu():
    return Network(ensure_models(), "cuda")


@pytest.fixture(scope="module")
def exact():
    return Network(ensure_models(), "cpu", "fp32")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("shape", [(4, 4), (88, 1500), (276, 2048), (16, 17_000), (1024, 260)])
def test_features_of_any_shape_are_the_cpus_but_for_rounding(gpu, exact, shape):
    picture = as_bytes(noise(*shape), STEPS_PER_SD)
    found, expected = gpu.features(picture), exact.features(picture)[:]
    # Half a step is lost in making bytes. The last column sees the padding to a round width,
    # and the detector does not use it.
    steps = np.abs(found.raw - np.minimum(expected / found.steps, 255))
    assert found.raw.shape == expected.shape
    assert steps[:, :-1].max(initial=0) < 1


@pytest.mark.parametrize("layer", ["conv1_1", "conv2_2", "conv4_1"])
def test_the_unpruned_layers_are_the_cpus(gpu, exact, layer):
    found, expected = (each.block_features(noise(67, 301), layer, 7) for each in (gpu, exact))
    assert np.allclose(found, expected, atol=1e-3)


def test_auto_takes_the_gpu():
    assert Network(ensure_models(), "auto").running_on == "cuda"


@pytest.mark.usefixtures("gpu")
def test_no_node_is_left_to_the_cpu(monkeypatch):
    strict = ort.SessionOptions()
    strict.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    monkeypatch.setattr(ort, "SessionOptions", lambda: strict)
    layers = read_model(model_path(ensure_models(), "conv1_2")).layers
    load_session(feature_graph(layers, "fp16")[0], "cuda")
    for fixed in (None, peak_inputs(noise(21, 21), "fp16")):
        load_session(peak_graph(21, "fp16", fixed), "cuda", plain=True)
    load_session(saliency_graph(np.dtype(np.uint8)), "cuda")


def test_the_daemon_finds_what_it_finds_on_the_cpu(tmp_path):
    camera = {"type": "simulator", "weave": "twill", "width_px": 1024, "faults_per_m": 5}
    camera |= {"speed_m_per_min": "max", "length_m": 2}

    def defects(provider):
        config = write_config(tmp_path / provider, camera, inspection={"provider": provider})
        run = edged("run", config)
        assert run.returncode == 0, run.stderr
        assert not journal(config, "alarm")  # Such as `gpu_failed`.
        return sorted(journal(config, "defect", "closed"), key=lambda each: each["y_mm"])

    found, expected = defects("cuda"), defects("cpu")
    assert len(expected) >= 5
    assert [each["kind"] for each in found] == [each["kind"] for each in expected]
    for one, other in zip(found, expected, strict=True):
        assert one["y_mm"] == pytest.approx(other["y_mm"], abs=2)
        assert one["score"] == pytest.approx(other["score"], rel=0.1)
