import ctypes.util
from dataclasses import replace

import numpy as np
import onnxruntime as ort
import pytest
from safetensors.numpy import save_file
from scipy import signal

from edged.errors import EdgedError
from edged.features import providers
from edged.features.export import export
from edged.features.graphs import as_bytes, feature_graph, read_model
from edged.features.layers import GREY_MEAN, GREY_SD, grey_layers
from edged.features.names import DEPTHS, model_path
from edged.features.network import Network
from edged.features.store import ensure_models
from edged.features.weights import load_weights
from edged.simulator import Cloth, Loom
from tests.support.daemon import edged
from tests.support.rolls import network

HAS_GPU = bool(ctypes.util.find_library("cuda"))


@pytest.fixture(scope="module")
def weights():
    return load_weights()


def cloth(lines, width):
    pixels = Loom(Cloth("twill", width)).lines(0, lines).astype(np.float32)
    return (pixels - pixels.mean()) / pixels.std()


def vgg16(weights, pixels, depth):
    """The stock network on a colour picture, one scipy correlation at a time."""
    mean, sd = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    maps, cell = (pixels * GREY_SD + GREY_MEAN - mean) / sd, 4
    for number in {"conv1_2": (0, 2), "conv2_2": (0, 2, 5, 7)}[depth]:
        if number == 5:
            maps, cell = maps.reshape(64, len(pixels) // 2, 2, -1, 2).max(axis=(2, 4)), 2
        padded = np.pad(maps, [(0, 0), (1, 1), (1, 1)])
        kernels, biases = (weights[f"features.{number}.{part}"] for part in ("weight", "bias"))
        sums = np.array([signal.correlate(padded, kernel, "valid")[0] for kernel in kernels])
        maps = np.maximum(sums + biases[:, None, None], 0)
    return maps.reshape(len(maps), len(pixels) // 4, cell, -1, cell).mean(axis=(2, 4))


@pytest.mark.parametrize("depth", ["conv1_2", "conv2_2"])
def test_the_export_is_vgg16(weights, depth):
    pixels, inner = cloth(48, 64), np.s_[2:-2, 2:-2]
    expected = vgg16(weights, pixels, depth).transpose(1, 2, 0)[inner]
    graph = export(grey_layers(weights)[: {"conv1_2": 2, "conv2_2": 4}[depth]]).SerializeToString()
    session = ort.InferenceSession(graph, providers=["CPUExecutionProvider"])
    whole = session.run(None, {"pixels": pixels[None, None]})[0][0][inner]
    assert np.allclose(whole, expected, atol=1e-3)


@pytest.mark.parametrize("depth", DEPTHS)
def test_each_pruned_channel_follows_one_of_vgg16s(weights, depth):
    pixels, inner = cloth(48, 64), np.s_[2:-2, 2:-2]
    expected = vgg16(weights, pixels, depth).transpose(1, 2, 0)[inner]
    pruned = network().features(as_bytes(16 * pixels))[inner]
    errors = np.linalg.norm(pruned[..., None] - expected[..., None, :], axis=(0, 1))
    assert np.linalg.norm(errors.min(axis=1)) < 0.15 * np.linalg.norm(pruned)


def test_the_channels_that_are_kept_best_tell_what_a_spot_does_to_the_features():
    plain = cloth(48, 64)
    spotted = plain.copy()
    spotted[20:28, 24:32] -= 2

    def change(channels):
        before, after = (
            network().features(as_bytes(each, 16), first_channels=channels)[:]
            for each in (plain, spotted)
        )
        return after - before

    kept, whole, first = map(change, [(), range(16), range(12)])
    assert len(network().first_channels) == 12
    assert 0 < np.linalg.norm(kept - whole) < np.linalg.norm(first - whole)


def test_a_named_provider_loads_or_is_an_error():
    assert Network(ensure_models(), "auto").provider in ("tensorrt", "cuda", "cpu")
    if not HAS_GPU:
        assert Network(ensure_models(), "auto").provider == "cpu"
        for provider in ("cuda", "tensorrt"):
            with pytest.raises(EdgedError, match=f"{provider} did not load"):
                Network(ensure_models(), provider)


def test_builds_from_a_local_file_and_names_a_damaged_model(weights, tmp_path):
    save_file(weights, tmp_path / "vgg.safetensors")
    built = edged("model", "build", "--weights", tmp_path / "vgg.safetensors", "--out", tmp_path)
    assert built.returncode == 0, built.stderr
    picture = as_bytes(16 * cloth(32, 64))
    built_here, usual = (Network(each, "cpu", "fp32") for each in (tmp_path, ensure_models()))
    assert np.allclose(built_here.features(picture)[:], usual.features(picture)[:], atol=1e-3)
    assert built.stdout.split() == [str(model_path(tmp_path, one)) for one in ("conv1_2", "deep")]
    model_path(tmp_path, "conv1_2").write_bytes(b"half a model")
    with pytest.raises(EdgedError, match="edged model build"):
        Network(tmp_path, "cpu")


def test_a_gpu_that_auto_leaves_unused_is_explained(tmp_path, monkeypatch):
    def refuse(provider):
        raise providers.unavailable(provider, "the driver is too old")

    monkeypatch.setattr("edged.features.network.prepare_gpu", refuse)
    monkeypatch.setattr(providers, "_PCI", tmp_path)
    assert Network(ensure_models()).unused_gpu == ""
    (tmp_path / "0000:01:00.0").mkdir()
    (tmp_path / "0000:01:00.0/vendor").write_text("0x10de\n")
    (tmp_path / "0000:01:00.0/class").write_text("0x030200\n")
    assert "too old. It needs a Turing GPU" in Network(ensure_models()).unused_gpu
    assert Network(ensure_models(), "cpu").unused_gpu == ""


def test_other_weights_get_another_engine():
    first, second = read_model(model_path(ensure_models(), "conv1_2")).narrow
    models = ([first, replace(second, weight=second.weight * gain)] for gain in (1, 1, 1.1))
    graphs = [feature_graph(layers, "fp16")[0] for layers in models]
    first, same, other = map(providers.engine_folder, graphs)
    assert first == same != other
