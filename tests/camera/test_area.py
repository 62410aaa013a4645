"""An area camera's pictures of simulated cloth, made into lines."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy import ndimage

from edged.camera.opencv.area import Odometer, stitched
from edged.config.schema.cameras import Area
from edged.errors import EdgedError
from edged.simulator import Cloth, Fault, Loom
from tests.support.rolls import MM, Run, overlaps

HEIGHT, BAND, TOP = 192, 96, 48
UP = Area(cloth_moves="up")


def woven(weave="plain", lines=1000, faults=()):
    return Loom(Cloth(weave, 256, seed=2), faults=faults).lines(0, lines)


def film(cloth, positions, vignette=0.0, quality=None):
    """Pictures with the noise, the fixed pattern and the falling light of a camera."""
    random = np.random.default_rng(0)
    rows, columns = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : cloth.shape[1] * 1j]
    light = 1 - vignette * (rows**2 + columns**2 + rows) / 3
    gain = light * random.normal(1, 0.005, light.shape)
    for position in positions:
        whole = int(position)
        part = cloth[whole : whole + HEIGHT + 16].astype(np.float32)
        spectrum = ndimage.fourier_shift(np.fft.fft2(part), (whole - position, 0))
        seen = np.fft.ifft2(spectrum).real[8:-8] * gain + random.normal(0, 1.5, gain.shape)
        picture = np.rint(seen).clip(0, 255).astype(np.uint8)
        if quality:
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            picture = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
        yield picture


def stitch(pictures, area=UP):
    return list(stitched(((0, picture) for picture in pictures), area))


def end_of(frame):
    return frame.first_line + len(frame.pixels)


def jumps(frames):
    frames = [frame for frame in frames if frame]
    steps = [b.first_line - end_of(a) for a, b in pairwise(frames)]
    return [step for step in steps if step]


@pytest.mark.parametrize("quality", [None, 85])
@pytest.mark.parametrize("weave", ["plain", "twill", "box", "dot", "star", "stripe"])
def test_uneven_movement_is_measured_whatever_the_repeat(weave, quality):
    positions = np.cumsum([0, *np.random.default_rng(1).uniform(0, 70, 20)])
    odometer = Odometer()
    pictures = film(woven(weave, 1200), positions, 0.3, quality)
    for position, picture in zip(positions, pictures, strict=True):
        odometer.follow(picture, 0)
        assert odometer.position == pytest.approx(position, abs=0.5)
    assert odometer.breaks == 0


def test_creeping_cloth_does_not_drift():
    positions, odometer = np.arange(400) * 0.37, Odometer()
    for picture in film(woven(), positions):
        odometer.follow(picture, 0)
    assert odometer.position == pytest.approx(positions[-1], abs=0.2)


@pytest.mark.parametrize(("way", "turns"), [("up", 0), ("left", 1), ("down", 2), ("right", 3)])
def test_the_lines_are_the_cloth_whichever_way_it_moves(way, turns):
    cloth = woven()
    pictures = [np.rot90(picture, turns) for picture in film(cloth, np.arange(10) * 23.3)]
    lines = np.concatenate([frame.pixels for frame in stitch(pictures, Area(cloth_moves=way))])
    assert len(lines) == BAND + 210
    assert np.abs(lines - cloth[TOP + 8 :][: len(lines)].astype(float)).mean() < 2.5


def test_colour_is_kept():
    grey = list(film(woven(), [0, 30.5]))
    frames = stitch(np.dstack([picture, picture // 2, picture // 4]) for picture in grey)
    means = frames[1].pixels.mean(axis=(0, 1))
    assert means / means[0] == pytest.approx([1, 0.5, 0.25], abs=0.01)


def test_cloth_that_stands_or_backs_up_gives_nothing_until_it_is_new():
    frames = stitch(film(woven(), [100, 140, 140, 140, 90, 40, 0, 60, 120, 170]))
    assert [frame and end_of(frame) - BAND for frame in frames] == [0, 40, *[None] * 7, 70]
    assert jumps(frames) == []


def test_movement_beyond_the_band_is_a_jump_of_what_was_missed():
    frames = stitch(film(woven(), [0, 20, 20 + BAND + 15, 150]))
    assert jumps(frames) == [15]
    assert end_of(frames[-1]) == BAND + 150


@pytest.mark.parametrize("weave", ["plain", "twill", "box", "dot", "star"])
@pytest.mark.parametrize("positions", [[0, 20, 500, 520, 540], [0, 20, 500]])
def test_movement_that_cannot_be_measured_is_a_jump(weave, positions):
    [jump] = jumps(stitch(film(woven(weave), positions)))
    assert jump > 0


def test_a_spoilt_picture_costs_nothing_but_a_blind_camera_goes_on_record():
    pictures = list(film(woven(), [0, 20, 40, 60]))
    dark = np.zeros_like(pictures[0])
    frames = stitch([*pictures[:2], dark, pictures[3]])
    assert (jumps(frames), end_of(frames[-1])) == ([], BAND + 60)
    assert len(jumps(stitch([pictures[0], *[dark] * 30]))) == 3


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("weave", "step"), [("plain", 61.3), ("twill", 27.6), ("plain", 4.4)])
def test_joins_raise_no_defect_and_a_hole_is_found_in_place(weave, step):
    hole = Fault("hole", 100, 1100, 20, 20)
    positions = np.cumsum([0, *np.random.default_rng(1).normal(step, step / 8, int(1300 / step))])
    run = Run()
    for frame in filter(None, stitch(film(woven(weave, 1800, [hole]), positions, 0.3))):
        run.add(frame.first_line, frame.pixels)
    [defect] = run.finish().defects
    assert overlaps(defect, Fault("hole", 100, 1100 - TOP - 8, 20, 20))
    assert defect.length_mm < 40 * MM
    assert not run.of("gap")


def test_a_band_larger_than_the_picture_is_refused():
    with pytest.raises(EdgedError, match="band_px"):
        stitch(film(woven(), [0]), Area(cloth_moves="up", band_px=190))
