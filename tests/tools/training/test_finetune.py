"""One short real run on simulated cloth, and what can be done with its model."""

import json
import os

import numpy as np
import onnxruntime as ort
import pytest
import torch
from safetensors.numpy import save_file

from edged.detect.settings import Settings
from edged.errors import EdgedError
from edged.features.export import write_models
from edged.features.names import DEEP, LAYERS, MODEL_NAME, model_path
from edged.features.network import Network
from edged.features.weights import load_weights
from edged.simulator import Cloth, Fault, Loom
from edged.tools.training.comparison import as_text
from edged.tools.training.finetune import Plan, finetune, name_of
from edged.tools.training.fitting import Classifier, Trainer, as_colour, pretrained
from edged.tools.training.samples import Sample
from tests.support.daemon import edged, journal, replay, save, write_config

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def holed(seed):
    return Loom(Cloth(width=256, seed=seed), faults=[Fault("hole", 120, 80, 20, 20)])


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """The real layers to conv4_1, and seeded ones after them in place of a 553 MB download."""
    torch.set_num_threads(1)
    tensors, rng = load_weights(), np.random.default_rng(0)
    for name, tensor in Classifier().convolutions().items():
        sd = np.sqrt(2 / tensor[0].size) if tensor.ndim > 1 else 0
        tensors.setdefault(name, rng.standard_normal(tensor.shape, np.float32) * np.float32(sd / 2))
    path = tmp_path_factory.mktemp("weights") / "vgg16.safetensors"
    save_file(tensors, path)
    return path


@pytest.mark.long
def test_the_command_makes_a_model_that_the_daemon_runs(tmp_path, weights):
    for seed in range(3):
        loom = holed(seed)
        save(tmp_path / f"set/defective/{seed}.png", loom.lines(0, 192))
        save(tmp_path / f"set/masks/{seed}.png", loom.truth(0, 192).astype(np.uint8) * 255)
        save(tmp_path / f"set/clean/{seed}.png", loom.lines(300, 192))
    model = tmp_path / "model"
    options = "--out", model, "--weights", weights, "--steps", 2
    done = edged("finetune", tmp_path / "set", *options, env=ONE_THREAD)
    assert done.returncode == 0, done.stderr
    assert "did not help the detector" in done.stdout  # Two images can prove nothing.
    report = json.loads((model / "finetune.json").read_text())
    assert Network(model, "cpu").name == report["model"] != MODEL_NAME
    assert report["model"] != name_of(pretrained(weights).convolutions())
    assert report["detector"]["before"]["found"] == report["detector"]["after"]["found"] == 1
    assert not list(model.glob(".*"))

    loom = Loom(Cloth(width=256, seed=5), faults=[Fault("hole", 120, 900, 24, 24)])
    good = save(tmp_path / "good.png", loom.lines(0, 640))
    roll = replay(save(tmp_path / "roll.png", loom.lines(0, 1200)))
    style = tmp_path / "tuned.style"
    assert edged("teach", good, "--out", style, "--model", model).returncode == 0
    inspection = {"style": str(style)}
    config = write_config(tmp_path / "a", roll, model_dir=str(model), inspection=inspection)
    assert edged("run", config).returncode == 0
    assert [round(each["y_mm"], -1) for each in journal(config, "defect", "closed")] == [180]
    refused = edged("run", write_config(tmp_path / "b", roll, inspection=inspection))
    assert refused.returncode == 1
    assert report["model"] in refused.stderr


def test_training_moves_every_layer_and_the_export_follows(tmp_path, weights):
    rng = np.random.default_rng(0)
    tiles = rng.standard_normal((16, 32, 32), np.float32)
    tiles[8:, 12:20, 12:20] -= 2
    samples = [Sample(tile, number >= 8, tmp_path) for number, tile in enumerate(tiles)]
    trainer = Trainer(pretrained(weights))
    stock = trainer.classifier.convolutions()
    trainer.fit_head(samples)
    assert list(trainer.scores(samples) > 0) == [sample.defective for sample in samples]
    assert name_of(trainer.classifier.convolutions()) == name_of(stock)
    margin = np.abs(trainer.scores(samples)).mean()
    assert len(list(trainer.tune(samples, 3, seed=0))) == 3
    assert np.abs(trainer.scores(samples)).mean() > margin
    tuned = trainer.classifier.convolutions()
    # Weight decay alone would move them by under 1e-7 of their size.
    moved = {n: np.abs(tuned[n] - stock[n]).max() / np.abs(tuned[n]).max() for n in stock}
    assert min(moved[name] for name in moved if "weight" in name) > 1e-6

    write_models(tmp_path, tuned, name_of(tuned), [DEEP])
    session = ort.InferenceSession(model_path(tmp_path, DEEP), providers=["CPUExecutionProvider"])
    pixels = rng.standard_normal((1, 128, 128), np.float32)
    colour = as_colour(torch.from_numpy(pixels))

    def in_torch(classifier, number):
        with torch.no_grad():
            return classifier.cpu().features[: number + 2](colour).numpy()

    untuned = pretrained(weights)
    for layer, number in LAYERS.items():
        [exported] = session.run([layer], {"pixels": pixels[None]})
        # The grey fold pads with cloth's mean and PyTorch with ImageNet's, so borders differ.
        side = exported.shape[-1]
        inner = np.s_[..., side * 3 // 8 : -side * 3 // 8, side * 3 // 8 : -side * 3 // 8]
        error = np.abs(exported - in_torch(trainer.classifier, number))[inner].max()
        assert error < 1e-5 * exported.max()
        assert error < np.abs(exported - in_torch(untuned, number))[inner].max() / 5


def test_loose_tiles_of_mixed_sizes_leave_the_detector_unjudged(tmp_path, weights):
    for seed in range(3):
        side = 32 + 4 * seed
        save(tmp_path / f"set/defective/{seed}.png", holed(seed).lines(74, side)[:, 114:146])
        save(tmp_path / f"set/clean/{seed}.png", holed(seed).lines(0, side)[:, :32])
    report = finetune(tmp_path / "set", tmp_path / "model", weights, Plan(1), Settings())
    assert (report["training_tiles"], report["detector"]) == (4, None)
    assert "the detector was not measured" in as_text(report)


def test_weights_that_stop_short_are_refused(tmp_path, weights):
    tensors = load_weights(weights)
    save_file(tensors, tmp_path / "short.safetensors")
    with pytest.raises(EdgedError, match="all thirteen"):
        pretrained(tmp_path / "short.safetensors")


def test_no_model_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGED_MODEL_DIR", str(tmp_path / "stock"))
    (tmp_path / "link").symlink_to(tmp_path / "stock")
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "model.onnx").touch()
    for out, cause in (
        ("stock", "stock model's"),
        ("link", "stock model's"),
        ("used", "not empty"),
    ):
        with pytest.raises(EdgedError, match=cause):
            finetune(tmp_path, tmp_path / out, None, Plan(1), Settings())
