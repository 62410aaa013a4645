"""anomalib's PatchCore and PaDiM with ResNet-18, on tiles of 256 px at full resolution."""

from contextlib import redirect_stderr
from copy import deepcopy
from io import StringIO

import numpy as np
import torch
from anomalib.models.components import KCenterGreedy
from anomalib.models.image.padim.torch_model import PadimModel
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from scipy.ndimage import gaussian_filter1d

TILE = 256
BACKBONE = "resnet18"
# About 1% of what an AITEX fabric is taught from. anomalib's default of 10% is much slower.
BANK = 1024


def corners(size: int) -> list[int]:
    """The last tile overlaps its neighbour, so that none needs padding."""
    return [*range(0, size - TILE, TILE), size - TILE]


def tiles_of(image: np.ndarray) -> np.ndarray:
    rows, columns = map(corners, image.shape)
    return np.stack([image[y : y + TILE, x : x + TILE] for y in rows for x in columns])


def normalised(tiles: torch.Tensor) -> torch.Tensor:
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (tiles[:, None].float() / 255 - mean) / deviation


class Detector(torch.nn.Module):
    """Grey uint8 tiles in, anomaly maps out."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        return self.model(normalised(tiles)).anomaly_map[:, 0]


class QuickBlur(torch.nn.Module):
    """anomalib's Gaussian blur as two products. Its own 33 x 33 kernel is half an export's time."""

    def __init__(self) -> None:
        super().__init__()
        band = gaussian_filter1d(np.eye(TILE, dtype=np.float32), 4, axis=0, mode="mirror")
        self.register_buffer("band", torch.from_numpy(band))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.band @ maps @ self.band.T


def with_quick_blur(model: torch.nn.Module) -> torch.nn.Module:
    model = deepcopy(model)
    model.anomaly_map_generator.blur = QuickBlur()
    return model


class _Coreset(KCenterGreedy):
    """anomalib's selection, with the distances from one product, which is several times faster."""

    def update_distances(self, cluster_center: torch.Tensor) -> None:
        if self.min_distances is None:
            self._norms = self.features.square().sum(dim=1)
            self.min_distances = torch.full((len(self.features), 1), torch.inf)
        products = self.features @ self.features[cluster_center]
        squares = self._norms + self._norms[cluster_center] - 2 * products
        self.min_distances = torch.minimum(self.min_distances, squares[:, None])


class SharedBackbone(torch.nn.Module):
    """Both models have the same weights, so where nothing is timed one pass serves both."""

    def __init__(self, extractor: torch.nn.Module) -> None:
        super().__init__()
        self._extractor, self._pixels = extractor, torch.empty(0)

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        if not torch.equal(pixels, self._pixels):
            self._pixels, self._features = pixels, self._extractor(pixels)
        return self._features


def untaught() -> dict[str, torch.nn.Module]:
    torch.manual_seed(0)
    # More neighbours only reweigh the score of a whole tile, which is not used.
    patchcore = PatchcoreModel(["layer2", "layer3"], BACKBONE, num_neighbors=1)
    return {"PatchCore": patchcore, "PaDiM": PadimModel(BACKBONE)}


@torch.no_grad()
def teach(models: dict[str, torch.nn.Module], tiles: np.ndarray) -> None:
    patchcore, padim = models["PatchCore"], models["PaDiM"]
    for tile in torch.from_numpy(tiles).split(1):
        pixels = normalised(tile)
        for model in models.values():
            model.train()(pixels)
    patches = torch.vstack(patchcore.embedding_store)
    patchcore.embedding_store.clear()
    with redirect_stderr(StringIO()):  # Its progress bar.
        patchcore.memory_bank = _Coreset(patches, (BANK + 0.5) / len(patches)).sample_coreset()
    padim.fit()
    for model in models.values():
        model.eval()
