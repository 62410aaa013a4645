"""Trains the classifier: first its head alone, then all of it by the paper's SGD."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from edged.arrays import Floats
from edged.errors import EdgedError
from edged.training.samples import Sample
from edged.training.vgg import Classifier

BATCH, MOMENTUM, WEIGHT_DECAY, LEARNING_RATE = 16, 0.9, 1e-4, 1e-4
# Against the features' variance. Without it, 512 weights learn a few hundred tiles by heart.
_HEAD_PENALTY = 0.05


class Trainer:
    def __init__(self, classifier: Classifier, bfloat16: bool = False) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.classifier = classifier.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._precision = torch.autocast(self.device, torch.bfloat16, enabled=bfloat16)

    def fit_head(self, samples: Sequence[Sample]) -> None:
        """Logistic regression, to convergence: the frozen network gets its best chance."""
        described = self._run(self.classifier.describe, samples)
        mean = described.mean(dim=0)
        described -= mean
        labels = self._labels(samples)
        balance, penalty = 1 / labels.bincount(), _HEAD_PENALTY * described.var()
        head = self.classifier.head
        for parameter in head.parameters():
            torch.nn.init.zeros_(parameter)
        solver = torch.optim.LBFGS(head.parameters(), max_iter=200, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            solver.zero_grad()
            loss: Tensor = cross_entropy(head(described), labels, balance)
            loss = loss + penalty * head.weight.square().sum()
            torch.autograd.backward(loss)
            return torch.detach(loss)

        solver.step(objective)  # type: ignore[no-untyped-call]
        head.bias.data -= head.weight.data @ mean

    def tune(self, samples: Sequence[Sample], steps: int, seed: int) -> Iterator[float]:
        """Yields each step's loss."""
        sgd = torch.optim.SGD(
            self.classifier.parameters(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY
        )
        for batch in balanced_batches(samples, steps, np.random.default_rng(seed)):
            sgd.zero_grad()
            total = 0.0
            for group, tiles in self._stacks(sorted(batch, key=_shape)):
                with self._precision:
                    scores = self.classifier(tiles)
                loss = cross_entropy(scores, self._labels(group), reduction="sum") / BATCH
                torch.autograd.backward(loss)
                total += loss.item()
            if not np.isfinite(total):
                raise EdgedError("Training diverged. Try again with fewer --steps or a new --seed.")
            sgd.step()
            yield total

    def scores(self, samples: Sequence[Sample]) -> Floats:
        """The log odds that each tile is defective."""
        return np.asarray(self._run(self.classifier, samples).diff()[:, 0].cpu())

    def _run(self, part: Callable[[Tensor], Tensor], samples: Sequence[Sample]) -> Tensor:
        with torch.no_grad(), self._precision:
            return torch.cat([part(tiles) for _, tiles in self._stacks(samples)])

    def _stacks(self, samples: Sequence[Sample]) -> Iterator[tuple[list[Sample], Tensor]]:
        """In order, and as many at once as share a size."""
        for _, run in groupby(samples, _shape):
            alike = list(run)
            for start in range(0, len(alike), BATCH):
                group = alike[start : start + BATCH]
                tiles = np.stack([sample.pixels for sample in group])
                yield group, torch.from_numpy(tiles).to(self.device)

    def _labels(self, samples: Sequence[Sample]) -> Tensor:
        return torch.tensor([int(sample.defective) for sample in samples], device=self.device)


def balanced_batches(
    samples: Sequence[Sample], count: int, rng: np.random.Generator
) -> Iterator[list[Sample]]:
    """Half clean and half defective. A half turn keeps warp, weft and a twill's slant."""
    classes = [[each for each in samples if each.defective == label] for label in (False, True)]
    for _ in range(count):
        drawn = [each[n] for each in classes for n in rng.integers(len(each), size=BATCH // 2)]
        yield [
            Sample(np.rot90(each.pixels, 2 * int(rng.integers(2))), each.defective, each.image)
            for each in drawn
        ]


def _shape(sample: Sample) -> tuple[int, ...]:
    return sample.pixels.shape
