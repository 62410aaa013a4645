"""Puts what was really woven on edged's odometer, which may gain a line or two at each stand."""

from itertools import groupby, pairwise

import numpy as np

from tests.soak.cloth import planned

STRONG = ("hole", "broken_pick", "broken_end", "stain")
_MAY_STOP = ("hole", "broken_end", "tear")


def woven(loom, plan, places, starts_mm, mm_per_line):
    """Fields of `Records`. `starts_mm` ends with the odometer's last reading."""
    seed, spacing, _ = plan
    faults, stoppers, troubles, lines, miscounted = [], [], [], 0, 0
    # Each start of the daemon begins the cloth again. A new grabber goes back to a judged line.
    openings = [(key, [*notes]) for key, notes in groupby(places, lambda place: place[:2])]
    for ((start, first), notes), (following, _) in pairwise([*openings, ((None, 0), None)]):
        origin_mm = starts_mm[start]
        last = round((starts_mm[start + 1] - origin_mm) / mm_per_line)
        last = following[1] if following[0] == start else last
        real, counted = np.array([(first, first), *(n[2:] for n in notes if n[3] <= last)]).T
        errors = counted - real
        lines += real[-1] - first
        miscounted += np.abs(np.diff(errors)).sum()
        end = last - errors[-1]
        planned_here = [(t.kind, t.line, t.count) for t in planned(seed, spacing, first, end)]
        spans = [(f.type, f.y, f.length) for f in loom.faults_in(first, max(end - first, 0))]
        for kind, line, count in spans + planned_here:
            error = errors[np.abs(real - line).argmin()]
            span = kind, float(origin_mm + (line + error) * mm_per_line), count * mm_per_line
            troubles += [span] * ((kind, line, count) in planned_here)
            stoppers += [span] * (kind in _MAY_STOP)
            faults += [span] * bool(kind in (*STRONG, "tear") and line + count <= end)
    return {
        "faults": faults,
        "stoppers": stoppers,
        "cloth_troubles": troubles,
        "woven_mm": float(lines * mm_per_line),
        "miscounted_mm": float(miscounted * mm_per_line),
    }
