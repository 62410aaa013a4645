"""Every tunable of the detector.

Coarse cloth is shrunk until one period of its weave is about as long as a cell, which is 4 working
pixels. So a length in cells is in weave periods, and `_PX` is a quarter of one. A shade is a
difference of log brightness: 0.1 is about 10%. In a score, 1 is the threshold.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Channel:
    """One way to pool one of a scorer's maps. Each suits one shape of fault."""

    name: str
    source: str
    """The map of cells that is pooled."""
    across: float
    along: float
    """The pooling's sd, in cells."""
    thresholds: tuple[float, float]
    """In robust sds of good cloth, before any calibration: on plain cloth, and on patterned."""
    signed: bool = False
    """Whether values below the usual count too."""
    least_spread: float = 1e-3
    """However even the cloth, changes below this times the threshold are no defect."""
    jerks: bool = False
    """Whether a jerk of the cloth, which stretches whole lines a little, shows in it."""
    wide: bool = False
    """Whether the scorer has already pooled it far across the cloth."""
    cut: float = 0.48
    """A fault's outline is drawn at this share of its peak."""


# A misfit is patchy, since part of a fault always happens to fit.
PATCHY = 0.36
# By scorer. The first channel also tells one cloth from another.
CHANNELS = {
    "texture": (
        Channel("texture", "saliency", 1, 1, (13, 17), least_spread=0.012),
        Channel("texture along weft", "saliency", 10, 0.5, (7.8, 8.5), False, 0.006, jerks=True),
        Channel("texture along warp", "saliency", 0.6, 4, (11.5, 13), least_spread=0.008),
    ),
    "specks": (
        Channel("speck", "speck", 0, 0, (7.6, 9), least_spread=0.3),
        Channel("light speck", "light speck", 0, 0, (9, 11), least_spread=0.3),
    ),
    "misfit": (
        Channel("misfit", "misfit", 1, 1, (12, 12), cut=PATCHY),
        Channel("broad misfit", "misfit", 2.5, 2.5, (10, 10), cut=PATCHY),
        Channel("misfit along weft", "misfit", 8, 0.5, (10, 10), cut=PATCHY),
        Channel("misfit along warp", "misfit", 0.5, 5, (11, 11), cut=PATCHY),
    ),
    "shade": (
        Channel("shade along weft", "shade", 10, 0, (8, 8), True, 0.005),
        Channel("shade along warp", "shade", 0, 5, (10, 8), True, 0.005),
        Channel("small shade", "shade", 1, 1, (8, 8.5), True, 0.005),
        Channel("medium shade", "shade", 2.5, 2.5, (7, 7.6), True, 0.005),
        Channel("large shade", "shade", 5, 5, (8, 7.5), True, 0.006),
        Channel("red", "red", 1.5, 1.5, (8, 8), True, 0.003),
        Channel("blue", "blue", 1.5, 1.5, (8, 8), True, 0.003),
    ),
    "floats": (
        Channel("floats along weft", "floats along weft", 4, 0.5, (11, 11), least_spread=0.029),
        Channel("floats along warp", "floats along warp", 0.5, 4, (11, 11), least_spread=0.029),
    ),
    "streaks": (
        Channel("thin weft streak", "thin weft streak", 0, 0, (10, 14), False, 0.4, wide=True),
        Channel("weft streak", "weft streak", 0, 0, (10, 14), False, 0.4, wide=True),
    ),
    "phase": (),
    "dictionary": (Channel("dictionary", "dictionary", 1, 1, (9, 9), cut=PATCHY),),
    "fourier": (Channel("fourier", "fourier", 1, 1, (12, 12), cut=PATCHY),),
    "low_rank": (Channel("low rank", "low rank", 1, 1, (8, 8), cut=PATCHY),),
}


@dataclass(frozen=True)
class Line:
    """Evidence that is added up from tile to tile, along the warp."""

    threshold: float
    """In multiples of what the columns nearby reach."""
    level_power: float
    """The longer its tail on good cloth, the more a small budget must raise its threshold."""
    reach_px: int
    """How far to each side a selvedge, a lane or the border disturbs it."""
    sure_score: float = 1
    """Under this, a line that no other evidence shows is doubtful, and stops no loom."""


LINES = {
    "thin warp streak": Line(3.6, 0.5, 24),
    "warp streak": Line(3.3, 0.5, 24),
    "warp texture": Line(6.4, 1, 32),
    # Ends that are only a little too far apart shift the phase too, and no eye sees that.
    "warp phase": Line(2.6, 2, 48, sure_score=2.2),
}


class Scale:
    ZOOMS = 1, 4 / 3, 8 / 5, 2, 8 / 3, 4
    """Each leaves a tile and its halo a whole number of cells long."""
    LONGEST_PERIOD_PX = 8.5
    """A weave up to this long is not shrunk."""
    AIM_PX = 5.75
    FINE_PERIOD_PX, LEAST_FINE_SHARE = 6, 0.45
    """A peak this fine, with this share of the sharpest, is a weave under motifs."""
    WEAVE_REPEAT_PERIODS = 1.7
    """What repeats within this is the weave itself, and no pattern."""
    NARROWEST_PX = 96
    """A small picture is not shrunk below this."""
    PATCH_PX = 128
    LONGEST_WEAVE_PX = 60
    PEAK_OVER_BACKGROUND = 6


class Swatch:
    LINES, COLUMNS = 512, 1024
    LEAST_CONTRAST = 0.004
    TILES_SAMPLED = 4
    LEAST_DETAIL_QUANTILE = 0.2


class Light:
    WILD_LINE_SHADE = 0.5
    SHARP_STEP, STEP_REACH_CELLS = 0.2, 3
    DARKEST_SHARE = 0.08
    """Of the cloth's brightness, in a negative."""


class Pinholes:
    GLARE = 1.2
    """A pinhole outshines the brightest threads by this factor."""
    HIGHLIGHT_QUANTILE = 0.997
    HIGHLIGHT_SDS = 1.7, 2.5
    SURROUND_PX, BLOCK_PIXELS, POINT_QUANTILE = 4, 20_000, 0.999
    NEGATIVE_RATIO = 1.1
    """Cloth whose darkest points stand out this much more than its brightest is a negative."""
    LEAST_DIMMING = 0.15
    """As a share of the peak."""
    NEIGHBOUR_SHARES = 0.6, 0.85
    """A pinhole is alone if its neighbours are under a share of it, between these."""
    NEIGHBOUR_GLARE = 1.1


class Pattern:
    LONGEST_REPEAT_PX = 224
    WEAVE_BLUR_PX = 1.7
    LEAST_MOTIF_SHARE = 0.4
    """Of the contrast, once the weave is blurred away."""
    LEAST_CORRELATION = 0.4
    NEAR_BEST_SHARE = 0.8
    ELSEWHERE_PX = 32
    """A swatch is repaired from patches this far off both ways, which no straight fault reaches."""
    MATCHES, REPAIR_MATCHES = 3, 7
    PATCH_COUNTS = 4096, 12288
    SLIP_PX = 0.3, 2.5
    """How far out of place a match may be. It is more in a long repeat."""
    SLIP_PER_REPEAT = 1 / 60
    FLAT_PATCH_WEIGHT = 0.7
    LEAST_NOISE = 0.004
    CUT_MOTIFS = 3
    """Scores in a selvedge are divided by this, as it cuts motifs in ways that no swatch holds."""


class Texture:
    SAMPLES = 4096
    SPARSITY = 0.008
    """Lambda. It goes with the number of samples and their scale, so both are fixed."""
    DERF_DIMENSIONS = 16
    SIGNATURE_BLOCKS = 7


class Specks:
    RIM_TRUST = 0.65, 0.85
    """Of the outermost cells. Where the picture ends, the filter no longer cancels the weave."""
    SD_PX = 2.3
    RADIUS_PX = 10
    NOISE_SHARE = 0.02
    """Pretended white noise. It keeps a filter from relying on one exact thread spacing."""
    CLIP_SDS = 4


class Folds:
    MOST_SHADE = 0.04
    SD_CELLS = 4
    PARTS = 3
    """A fold shows in each of this many parts of a tile's length."""


class FloatRows:
    BRIGHT_SDS = 1.3, 4
    """A pixel counts from the first to the second, so that one pinhole is no row."""
    AROUND_CELLS, CONTRAST_CELLS = 9, 21
    SIDES_CELLS = 3
    GAP_CELLS, SHORTEST_CELLS = 3, 5
    LEAST_SD = 0.002


class Lines:
    BAND_LINES = 32
    """Evidence is averaged over bands this long, in the camera's own lines."""
    STEP_PX = 2
    """It is kept at this spacing from side to side."""
    WINDOW_MM = 96
    """Within the 100 mm of running fault that stop a loom."""
    WINDOW_BANDS = 9, 30
    BANDS_PER_SEARCH = 2
    COARSE_ZOOM = 3
    """Cloth that is shrunk this much is also searched over the longest window."""
    FEWEST_BANDS = 4
    FULL_LENGTH_PX, SHORTNESS_POWER = 480, 0.6
    """A shorter line must be stronger, since good yarn is thick or thin for such lengths too."""
    WEFT_BANDS = 12
    STEEPEST_SLOPE = 0.06
    SLOPES = 9
    ENDS_FACTOR = 4.5
    """A line is at most this many times as strong as its first or its last third."""
    NEARBY_PX = 320
    NEARBY_QUANTILE = 0.7
    CALMEST_SHARE = 0.9
    """Of the whole width's level, since a part may look calm by chance."""
    TAUGHT_MARGIN = 1.5
    """A line is this many times as strong as the strongest in a usual picture that was taught."""
    USUAL_SEARCHES, USUAL_MARGIN = 64, 1.6
    """And this many times as strong as its own place has been over about the last metre."""
    CONTINUES_AT = 0.75
    """A line that has been found goes on while it scores this."""
    FADED_SHARE = 0.6
    """It has ended once it is under this share of its highest score."""
    STEADY_SHARE = 0.5
    """Its median band has this share of its mean."""
    MOST_MEDIANS = 3
    """Evidence that is larger than this is not good cloth's."""
    REACH_PX = 16
    WIDTH_PX = 6
    WIDEST_FINDING_PX = 32
    """Anything wider is no thread, and adds nothing to a line."""
    STRONG_FINDING = 4
    """Nor does one with this score. It needs no help, and would make the line outlast it."""
    MARGIN_PX = 20
    """Beside the border, or a wide finding."""
    RIM_FACTOR = 1.4
    """Raises the thresholds where a selvedge too faint to be learned may end."""
    NARROWEST_PX = 96
    """Less cloth than this has too few columns to compare a line with."""
    TREND_CELLS = 24
    LEAST_SD_SHARE = 0.02
    """Of a map's mean."""
    LEAST_NEARBY = 1.2
    """However even the cloth, the columns nearby are taken to reach this."""


class Streaks:
    SDS_PX = {"thin ": 2.4, "": 4.6}  # noqa: RUF012
    RADIUS_PX = 20
    MOST_SDS = 6
    LEAST_SD = 0.02
    """Of a band's mean, in sds of the cloth."""


class Phase:
    PATCH_PX = 64
    PEAKS = 3
    PEAK_OVER_BACKGROUND = 2.5
    LONGEST_PERIOD_PX = 14
    STRIP_PX = 8
    BLUR_PERIODS, LEAST_BLUR_PX = 1 / 3, 1.2
    LAG_PERIODS, LEAST_LAG_PX = 1 / 2, 2
    TREND_PX = 96
    NOISE_SHARE = 0.03
    LEAST_VARIANCE = 1e-3


class Published:
    DICTIONARY_SDS = FOURIER_SDS = 4
    """The best mean pixel F among 2 to 5, on samples of AITEX, TILDA and simulated patterns."""
    LOW_RANK_SDS = 2
    MOST_ATOMS = 16
    TURN_DEGREES = 5
    STRONGEST_SHARE = 0.01
    """Of the Fourier components. They are taken to be the weave."""
    BLUR_PX = 4


class Norms:
    ZONE_PX = 256
    MOST_ZONES = 16
    CALMEST_SHARE = 0.85
    """Of the whole width's spread, since a zone may look calm by chance."""
    MOST_BROAD_SPREAD = 0.04
    """However blotchy the cloth, a broad patch that is a quarter darker is a defect."""
    TAIL_SDS = 2.5
    BORDER_TRUST_POWER = 0.8
    AT_THE_SIDE = 0.75
    LANE_MARGIN = 1.3
    """A lane is judged against one tile of itself, which is a noisier yardstick."""
    MOST_JERK_SDS = 4
    MOST_DRIFT_SDS = 15


class Thresholds:
    CLEAN_PICTURES_FLAGGED = 0.045
    """The budget for still pictures."""
    REFERENCE_FALSE_ALARMS, REFERENCE_PIXELS = 0.02, 850_000
    """What the channels' own thresholds give on ordinary good cloth."""
    USUAL_STEP = 0.085
    """The rise in score that makes a peak e times rarer, until the cloth has shown its own."""
    CAUTION = 1.07
    """Until the cloth has shown its own tail."""
    LOWEST_LEVEL = 0.93
    BLOCK_CELLS = 16, 64
    FEWEST_BLOCKS = 24
    QUANTILES = (120, 0.25, 0.6), (300, 0.5, 0.85), (float("inf"), 0.7, 0.96)
    """Up to so many blocks, these two. Among few, one fault could set its own threshold."""
    INDEPENDENT_CHANNELS = 3
    SLUB_MARGIN = 1.3
    """Slubby cloth has a longer tail than its common peaks let on."""
    MOST_RISE, MOST_SHADE_RISE = 5, 1.3
    TOP_PEAKS = 40
    ALARMS_REMEMBERED = 100
    """A loom's level rests on as much cloth as this many false alarms are allowed in."""
    FEWEST_TILES, MOST_TILES = 300, 200_000
    REAL_DEFECT = 1.35
    """A score this high says nothing about good cloth."""
    BOUNDS = 0.6, 1.6
    """However the cloth behaves, the level stays this near to where it started."""
    AIM = 0.9
    """Of the budget, since too many false alarms cost more than too few."""


class Findings:
    WEAK = 0.7
    """Too faint to be a defect, but enough to be more of one."""
    JOIN_CELLS = 5
    MOST_A_TILE = 64
    HOLE_SHADE = 0.2
    """A small hole differs this much from what the pattern or the cloth would show."""
    LONGEST_BAR_LINES = 200
    """No one switches a hall's lights off and on again within this."""
    BAR_EDGE_LINES = 12
    BAR_LIKENESS = 0.6
    """The weaker edge of a bar has this share of the stronger."""


class Holes:
    THICK_PX = 9
    """A thinner opening may be a missing thread, and is judged by its shape too."""
    GROWTH_STEPS, THINNEST_PX = 4, 3
    SHORTEST_PX = 32
    """A smaller one upsets nothing, and the scorers outline it better."""
    WHITE, BLACK, NOISE = 0.88, 0.13, 0.02
    """Shares of full scale."""
    BLACK_SHARE = 0.25
    """Of the cloth's level. With no edge in view, only what is this dark is a black backing."""
    TOLERANCE = 1.2
    """What shows through is within this factor of the background."""
    LEAST_CONTRAST = 1.22
    """And it differs from the cloth by this factor."""
    MARGIN = 1.1
    """And by this one from the cloth's own motifs."""
    ZONES = 4
    MOST_DIMMING = 0.6
    RING_PX = 4, 12
    """The cloth between these distances shows whether it is glare."""
    GLARE_QUANTILES = 0.1, 0.5, 0.75
    """Glare raises them all. A bright motif beside a hole does not."""
    RIM_CELLS, SMEAR_SDS = 4, 2.2
    SMALL_SHARE = 0.15
    """The background shows in this share of a small hole."""
    SHADE_PER_SCORE = 0.1


class Bands:
    LEAST_STEP = 0.12
    """A shade, within two tiles."""
    LONGEST_MM = 2000
    """After this, the new shade is the usual one."""
    LAMP_SHARE, CLIPPED_SHARE = 0.5, 0.1
    """A lamp changes the background by this share of the cloth's change."""
    SELVEDGE_PX = 16


class Ridges:
    ZONE_PX, SEAM_PX = 168, 16
    BLUR_PX, AROUND_PX, HALF_WIDTH_PX = 1.5, 21, 3
    FEWEST_LINES = 32
    LEAST_SHADE, SDS = 0.06, 6
    """A new line has this shade, and this many sds of the body's own lines."""
    USUAL_FACTOR = 1.5
    PATTERN_FACTOR = 1.8
    RAGGED_PX = 8
    GONE_SHARE = 0.5
    SLACK_PX, MOST_SHIFT_PX = 4, 32
    SHIFT_COST = 3
    """A shift must leave this much less unexplained, so that it does not hide a fault."""
    MOST_STEP = 0.002
    """At each refit."""


class Outline:
    CLEAR_SHARES = 0.5, 0.85
    """A channel helps to draw the outline if it reaches this share of the best channel."""
    RINGING_SHARE = 0.8
    """The same for a matched filter, which rings around anything larger than it was made for."""
    CELL_SMEAR = 0.6
    CUT_SCORES = 0.5, 3
    SHARP_SHARE, SHARP_SCORES = 0.25, (0.35, 1)
    FILL_CELLS, FILL_PX = 5, 7
    BLUR_PX = 1.2
    DEPTH_QUANTILE = 0.08
    LEAST_DEPTH_SDS = 3
    MIXED_SHARE = 0.4
    """A fault with this much of the opposite shade is not outlined by its shade."""
    TIGHT_SHARE = 0.33
    MOST_SHORTENING, MOST_SHORTENING_PX = 0.4, 32
    THICK_PX, THICK_SHARE = 9, 0.55


class Lanes:
    ACCEPTED_SCORE = 0.45
    """An accepted mark is scaled down to this, so that a worse fault on top of it still shows."""
    SEAM_CELLS = 2
    SELVEDGE_SCORE = 0.3
    SELVEDGE_SLACK_CELLS = 3
    MARGIN_PX, POOLED_MARGIN_PX = 16, 88
    SHARED_SCORE, SHOWS_SCORE = 0.5, 0.15
    """A mark is shared if it scores this in the middle picture, and shows at all in every one."""
    SHARED_MARGIN_CELLS, CORE_MARGIN_CELLS = 3, 2
    STILL_THERE_SHARE = 0.4
    """A lane stays accepted if this camera still shows it with this share of its score."""
    PLAIN_CELLS = 4
    """A line with this much plain cloth before it, on one side only, is no part of a selvedge."""
    LANE_SHARE = 0.7
    """Of the pictures' length. A shorter mark is a spot."""


class Learning:
    TEACHING_MM = 100
    FIRST_TILES = 4
    """A fault that runs through the only tile in view would pass for cloth."""
    FIRST_CAUTION = 1.1
    """Raises the thresholds for those tiles, since so little cloth gives rough norms."""
    MOST_TILES = 16
    POOL_CELLS, FEWEST_CELLS = 16384, 256
    SAMPLES_PER_TILE = 512
    SUSPECT_SCORE, SUSPECT_REACH_CELLS = 0.85, 4
    """Cloth this near to being flagged, or this close to such cloth, is never learned from."""
    TILES_PER_REFIT = 8


class Mismatch:
    TILES = 4
    """Fewer tiles than this that are unlike the style are a bar."""
    SUDDEN_CHANGE = 0.4, 0.29
    """On plain cloth, and on patterned, where taking the pattern out hides part of a change."""
    SUDDEN_MISMATCH = 1.5
    UNLIKE_SDS = 1.5
    TAUGHT_MARGIN = 4
    """Other cloth has this many times the highest mismatch score of the taught pictures."""
    UNLIKE_HUE = 0.12
    GOES_ON_AT = 0.8
    """Lower once a change has begun, so that one tile near the limit does not end it."""
    MATCHES_AGAIN_AT = 0.7
    UNLIKE_SHADE = 0.9
    """So large a step is another cloth, unless the background shows that it is the lamp."""


class Drift:
    """From the cloth that was taught. A distance of 1 would be a mismatch if it were sudden."""

    MOST_DISTANCE = 4.5
    LEAST_CONTRAST = 0.56
    """A share of the weave's."""
    LASTING_REFITS, LASTING_DISTANCE, LASTING_CONTRAST = 12, 2, 1.7
    LEAST_DETAIL = 0.016
    """A fainter weave is hard to measure."""


class Visibility:
    CHANGES, PRECISION = (0.01, 0.9), 1.2
    """The faintest and the strongest fault that is tried, and how closely the limit is found."""
    SPOT_MM, SPOT_THREADS = 2, 6
    WIDEST_PERIOD_PX = 40
    CLEAR_PERIOD_PX = 3.5
    BLURRED_END_CHANGE = 0.3
    """The most that a missing end changes a pixel, in a weave finer than `CLEAR_PERIOD_PX`."""


class Naming:
    """A defect gets the name of the examples that are nearest in size and shade."""

    BLUR_PX = 3
    AROUND_PX = 32
    EXTREME_SHARE = 0.005
    """Of its pixels, this share is darker than its darkness, and so for its lightness."""
    FAINTEST_SHADE, WEAKER_SHARE = 0.015, 0.2
    """Less shade than the first is noise, and so is less than this share of the opposite shade."""
    SHAPE, WIDTH, LENGTH, SHADE, HUE = 0.8, 0.8, 0.5, 2.5, 15
    """What a difference counts, for each unit of its logarithm."""
    NAMED_WITHIN = 3
    IGNORED_WITHIN = 1.5
    IGNORED_UP_TO = 1.5
    """An ignored defect is at most this many times as large, and as strong, as its example."""
