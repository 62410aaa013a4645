"""The ways to measure cloth. Each is a module with a `SCORER`, and has channels in `params`."""

from functools import cache
from importlib import import_module

from edged.detect.methods import METHODS, Options
from edged.detect.scorers.interface import Published, Scorer


@cache
def scorer(name: str) -> Scorer:
    found: Scorer = import_module(f"edged.detect.scorers.{name}").SCORER
    return found


def as_published(method: Options) -> Published | None:
    """How the method's paper judges one picture, if it has a paper."""
    chosen = METHODS[method.name]
    return scorer(chosen.scorers[0]).as_published if chosen.published else None
