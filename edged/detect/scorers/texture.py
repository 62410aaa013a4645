"""The centre of the method: how far a cell's VGG16 features lie from the cloth's low-rank model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edged.cloth.tiles import Tile
from edged.detect.evidence import warp_evidence
from edged.detect.params import Texture
from edged.detect.prepare.light import mean_along
from edged.detect.prepare.tile import Maps, Prepared
from edged.detect.profile import Profile, fit_profile, zone_count
from edged.detect.sample import Sample, draw_sample, share_of_pool
from edged.detect.scorers.interface import Learned, Scorer
from edged.lowrank.warm import Subspace, fit_subspace
from edged.util.arrays import Floats

# Features that vary less than this are of a drawing, not of cloth.
_LEAST_SCALE = 1e-4


@dataclass(frozen=True)
class LowRankModel:
    trend: Profile
    """The mean features, across the width."""
    scale: float
    subspace: Subspace

    @classmethod
    def of(cls, learned: Learned) -> Self:
        scale, sparsity, usual = learned["numbers"].tolist()
        matrices = learned["weights"], learned["directions"], learned["slack"]
        trend = Profile(learned["places"], learned["trend"])
        return cls(trend, scale, Subspace(*matrices, sparsity, usual))

    def learned(self) -> Learned:
        subspace = self.subspace
        return {
            "places": self.trend.places,
            "trend": self.trend.values,
            "weights": subspace.weights,
            "directions": subspace.directions,
            "slack": subspace.slack,
            "numbers": np.array([self.scale, subspace.sparsity, subspace.usual]),
        }

    def signature(self, tile: Tile) -> Floats:
        """The one that this tile would have if it were the cloth that was fitted."""
        return np.asarray(self.trend.at(tile.across())[tile.body].mean(axis=0))


def learn(examples: Sequence[Prepared]) -> Learned:
    sample = Sample.join([draw_sample(each, share_of_pool(len(examples))) for each in examples])
    return refit(sample, zone_count(examples[0].tile.columns), {})


def refit(sample: Sample, zones: int, earlier: Learned) -> Learned:
    trend = fit_profile(sample.across, sample.features, zones, lambda it: mean_along(it[None])[0])
    chosen = np.linspace(0, len(sample) - 1, Texture.SAMPLES).astype(np.intp)
    centred = sample.features.take(chosen, axis=0)
    centred -= trend.spread_over(sample.across[chosen])
    scale = float(np.linalg.norm(centred) / np.sqrt(len(centred)))
    if scale < _LEAST_SCALE:  # Any difference at all is then a defect.
        centred, scale = np.resize(np.eye(centred.shape[1], dtype=np.float32), centred.shape), 1
    warm = LowRankModel.of(earlier).subspace if earlier else None
    centred /= scale
    # A pass makes a fit ignore faults. A first fit that meets any is made again without them.
    subspace = fit_subspace(centred, Texture.SPARSITY, warm, passes=1 if warm else 0)
    return LowRankModel(trend, scale, subspace).learned()


def measure(prepared: Prepared, learned: Learned) -> Maps:
    model, tile, features = LowRankModel.of(learned), prepared.tile, prepared.features
    usual = model.trend.at(tile.across())
    if not tile.still:  # The style follows a drift of the whole cloth only some tiles later.
        usual = usual + (prepared.signature - model.signature(tile))
    if (selvedges := prepared.selvedges).any():
        usual = usual.copy()
        usual[selvedges] = features[:, selvedges].mean(axis=0)
    saliency = prepared.network.saliency(features, usual, *model.subspace.tangents(model.scale))
    saliency = prepared.patched(saliency)
    return {"saliency": saliency, "warp texture": warp_evidence(saliency[prepared.own_rows], tile)}


SCORER = Scorer(measure, learn, refit)
