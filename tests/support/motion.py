"""Moves a picture of cloth under a free-running camera, and feeds the lines to `Feed` alone."""

from dataclasses import dataclass

import numpy as np

from edged.cloth.feed import Feed
from edged.cloth.strips import Skipped, Stood, Strip


def filmed(cloth, places=None, shifts=0, contrast=1, noise=2):
    """The line of cloth at each of `places`, moved across by up to a pixel, with fresh noise."""
    cloth = cloth.mean() + contrast * (cloth.astype(np.float32) - cloth.mean())
    places = np.arange(len(cloth)) if places is None else np.asarray(places)
    rows = np.clip(places.astype(int), 0, len(cloth) - 2)
    lines = cloth[rows] + (places - rows)[:, None] * (cloth[rows + 1] - cloth[rows])
    steps, shifts = np.diff(lines), np.broadcast_to(shifts, len(lines))[:, None]
    lines[:, :-1] += np.maximum(shifts, 0) * steps
    lines[:, 1:] += np.minimum(shifts, 0) * steps
    lines += noise * np.random.default_rng(0).standard_normal(lines.shape, np.float32)
    return np.rint(lines).clip(0, 255).astype(np.uint8)


def route(*legs):
    """Places from line 0. A leg is (line to reach, lines a camera line), or lines of standing."""
    places = [0.0]
    for leg in legs:
        if isinstance(leg, int):
            places += places[-1:] * leg
        else:
            count = round(abs(leg[0] - places[-1]) / leg[1])
            places += [*np.linspace(places[-1], leg[0], count + 1)[1:]]
    return np.array(places)


@dataclass
class Fed:
    length: int
    pixels: np.ndarray
    """The lines that would be inspected."""
    gaps: list
    starts: list
    delay: int
    """The most camera lines from a strip's first line to its being cut, if none was dropped."""


def fed(pixels, height=32):
    feed, pieces, delay = Feed(), [], 0
    for top in range(0, len(pixels), height):
        for piece in feed.add(top, pixels[top : top + height]):
            pieces.append(piece)
            if isinstance(piece, Strip):
                delay = max(delay, top + height - piece.first_line)
    pieces += feed.finish()
    lines = [piece for piece in pieces if not isinstance(piece, Stood)]
    assert [n for p in lines for n in range(p.first_line, p.first_line + p.count)] == [
        *range(feed.line)
    ]
    strips = [p.pixels[p.above : p.above + p.count] for p in pieces if isinstance(p, Strip)]
    gaps = [piece for piece in pieces if isinstance(piece, Skipped)]
    starts = [piece.line for piece in pieces if isinstance(piece, Stood)]
    return Fed(feed.line, np.concatenate([pixels[:0], *strips]), gaps, starts, delay)
