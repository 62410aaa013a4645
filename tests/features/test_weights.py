import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from edged.errors import EdgedError
from edged.features import weights as module
from edged.features.weights import load_weights, read_manifest


@pytest.fixture(scope="module")
def published():
    return load_weights(deep=False)


def test_the_pinned_revision_has_the_four_convolutions(published):
    channels = {0: (64, 3), 2: (64, 64), 5: (128, 64), 7: (128, 128)}
    assert len(published) == 8
    for layer, (outputs, inputs) in channels.items():
        assert published[f"features.{layer}.weight"].shape == (outputs, inputs, 3, 3)
        assert published[f"features.{layer}.bias"].shape == (outputs,)
    assert {array.dtype for array in published.values()} == {np.dtype(np.float32)}


def test_the_models_folder_shows_the_packaged_manifest():
    shown = Path(__file__).parents[2] / "models/manifest.toml"
    assert read_manifest().revision in shown.read_text()


@pytest.mark.parametrize("others", [{}, {"head.fc.bias": np.zeros(1000, np.float32)}])
def test_a_local_file_gives_the_same_weights(published, tmp_path, others):
    save_file(published | others, tmp_path / "vgg.safetensors")
    np.testing.assert_equal(load_weights(tmp_path / "vgg.safetensors"), published)


@pytest.mark.parametrize(
    ("bias", "cause"),
    [
        (None, "no tensor features.7.bias"),
        (np.zeros(128, np.float32), "wrong checksum"),
        (np.zeros(128, np.float16), "not float32"),
        (np.zeros(64, np.float32), "of shape"),
    ],
)
def test_other_weights_are_refused(published, tmp_path, bias, cause):
    tensors = published | {"features.7.bias": bias}
    save_file({name: one for name, one in tensors.items() if one is not None}, tmp_path / "other")
    with pytest.raises(EdgedError, match=f"other: .*{cause}.*timm/vgg16"):
        load_weights(tmp_path / "other")


@pytest.mark.parametrize(
    ("name", "cause"), [("page", "not a complete"), ("gone", "No such"), (".", "directory")]
)
def test_a_file_that_is_not_weights_is_named(tmp_path, name, cause):
    (tmp_path / "page").write_text("<html>Sign in</html>")
    with pytest.raises(EdgedError, match=cause):
        load_weights(tmp_path / name)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"not weights")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: url)
        yield server


@pytest.mark.parametrize(("status", "cause"), [(200, "200"), (404, "404"), (206, "checksum")])
def test_a_wrong_answer_is_refused(hub, status, cause):
    hub.status = status
    threading.Thread(target=hub.handle_request, daemon=True).start()
    with pytest.raises(EdgedError, match=f"{cause}.*another machine"):
        load_weights()


def test_offline_gives_a_remedy(hub):
    hub.server_close()
    with pytest.raises(EdgedError, match="another machine"):
        load_weights()


def test_a_silent_server_is_given_up_on(hub, monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT_S", 0.05)
    with pytest.raises(EdgedError, match="timed out"):
        load_weights()
