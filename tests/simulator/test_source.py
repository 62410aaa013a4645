"""The simulated loom stands when it is asked to."""

import pytest

from edged.camera.simulated import SimulatedSource
from edged.cloth.feed import Feed
from edged.config import SimulatorCamera


def test_the_loom_stands_while_it_is_asked_to_and_then_weaves_the_rest():
    camera = SimulatorCamera(width_px=320, length_m=0.3, speed_m_per_min="max")
    feed, states = Feed(), []
    for frame in SimulatedSource(camera, lambda: 20 <= len(states) < 50).frames():
        list(feed.add(frame.first_line, frame.pixels))
        states.append((feed.standing, feed.line))
    list(feed.finish())
    assert len(set(states[24:50])) == 1
    assert (states[49][0], states[-1][0]) == (True, False)
    assert frame.end == 1500 + 30 * camera.lines_per_frame
    assert feed.line == pytest.approx(1500, rel=0.01)
