"""What must hold after a soak. Each check returns a summary and a list of what is wrong."""

import math
from collections import Counter
from statistics import median

from edged.events.messages import DOWNTIME
from tests.soak.cloth import KINDS

FLAT = 0.05
LENGTH_ERROR = 0.01
_ROUNDING_MM = 0.01
# A fault this near a gap may be cut by it, and a defect this near a fault stands for it.
_NEAR_GAP_MM, _NEAR_FAULT_MM = 50, 5


def every_line_is_inspected_or_in_a_gap(records):
    judged = []
    for _, start, length in records.tiles:
        # After a kill the daemon goes back, and what it had judged beyond there no longer counts.
        while judged and judged[-1][0] >= start:
            judged.pop()
        judged.append((start, start + length))
    whole = [gap for gap in _events(records.journal, topic="gap") if gap.get("width_mm") is None]
    gaps, reached, wrong = [_span(gap) for gap in whole], 0, []
    for start, end in sorted([*judged, *gaps, (records.odometer_mm,) * 2]):
        if start > reached + _ROUNDING_MM:
            wrong.append(f"{reached} to {start} mm is neither inspected nor in a gap")
        reached = max(reached, end)
    if reached > records.odometer_mm + _ROUNDING_MM:
        wrong.append(f"cloth reaches {reached} mm, but the odometer says {records.odometer_mm}")
    downtimes = _spans(records, topic="gap", reason=DOWNTIME)
    wrong += [
        f"no gap marks the downtime at {start} mm"
        for start in records.starts_mm[1:]
        if not _touches(downtimes, start, start, _ROUNDING_MM)
    ]
    gaps_mm = sum(end - start for start, end in gaps)
    if gaps_mm > records.odometer_mm / 2:
        wrong.append("most of the cloth is in gaps")
    return f"{records.odometer_mm / 1000:.1f} m, {gaps_mm / 1000:.1f} m in {len(gaps)} gaps", wrong


def strong_faults_have_defects(records):
    blind = [*_spans(records, topic="gap"), (records.odometer_mm,) * 2]
    defects = _spans(records, topic="defect", state="closed")
    seen = [
        (t, y, y + n) for t, y, n in records.faults if not _touches(blind, y, y + n, _NEAR_GAP_MM)
    ]
    wrong = [
        f"the {type_} at {start} mm has no defect"
        for type_, start, end in seen
        if not _touches(defects, start, end, _NEAR_FAULT_MM)
    ]
    summary = f"{len(seen) - len(wrong)} of {len(seen)} outside gaps"
    return summary, wrong if seen else ["no fault was woven outside the gaps"]


def hidden_cloth_is_in_a_gap(records):
    gaps = [*_spans(records, topic="gap"), (records.odometer_mm - _NEAR_GAP_MM, math.inf)]
    wrong = [
        f"the {kind} at {start} mm has no gap"
        for kind, start, length in records.cloth_troubles
        if kind in ("cover", "glare")
        and not all(
            _touches(gaps, at, at, _NEAR_FAULT_MM)
            for at in (start, start + length / 2, start + length)
        )
    ]
    counts = Counter(kind for kind, *_ in records.cloth_troubles)
    wrong += [f"{kind} was never tried" for kind in KINDS if not counts[kind]]
    return ", ".join(f"{counts[kind]} {kind}" for kind in KINDS), wrong


def length_is_right(records):
    summary = f"{records.miscounted_mm:.1f} mm wrong in {records.woven_mm / 1000:.1f} m"
    return summary, [summary] * (records.miscounted_mm >= LENGTH_ERROR * records.woven_mm)


def no_stop_is_without_a_fault(records):
    places = {event["id"]: _span(event) for event in _events(records.journal, topic="defect")}
    faults = [(start, start + length) for _, start, length in records.stoppers]
    stops = _events(records.journal, topic="stop", state="requested")
    wrong = [
        f"stop {stop['number']} ({stop['reason']}) at {place} mm has no fault"
        for stop in stops
        if not (place := places.get(stop["defect"])) or not _touches(faults, *place, _NEAR_FAULT_MM)
    ]
    return f"{len(stops)} stops", wrong


def each_defect_closes_once(records):
    states = {}
    for event in _events(records.journal, topic="defect"):
        states.setdefault(event["id"], []).append(event["state"])
    wrong = [
        f"defect {id_} went {', '.join(went)}"
        for id_, went in states.items()
        if went != ["open", *["grown"] * (len(went) - 2), "closed"]
    ]
    return f"{len(states)} defects", wrong


def no_journalled_event_is_lost(records):
    written = {event["seq"]: event for event in records.journal}
    heard = [event for event in records.heard if event.get("seq") is not None]
    wrong = [
        f"event {event['seq']} was published, but the journal lacks it or has another"
        for event in heard
        if written.get(event["seq"]) != event
    ]
    if [event["seq"] for event in records.journal] != list(range(1, len(records.journal) + 1)):
        wrong.append("the journal's seqs have holes")
    if len(heard) < len(written) / 2:
        wrong.append("the subscriber heard too little to tell")
    return f"{len(written)} journalled, {len(heard)} overheard", wrong


def troubles_raise_their_alarms(records):
    alarming = [trouble for trouble in records.troubles if trouble.alarm]
    wrong = [
        f"{trouble.name} did not raise {trouble.alarm}"
        for trouble in alarming
        if not _events(trouble.heard, code=trouble.alarm, state="raised")
    ]
    counts = Counter(trouble.alarm for trouble in alarming)
    wrong += [f"{code} was never tried" for code in ("disk_full", "clock_jump") if not counts[code]]
    slowest = {c: max(t.alarm_after_s for t in alarming if t.alarm == c) for c in counts}
    return ", ".join(f"{n} {c} within {slowest[c]:.0f} s" for c, n in counts.items()), wrong


def inspection_goes_on(records):
    wrong = [
        f"no cloth was inspected with {trouble.name}"
        for trouble in records.troubles
        if not any(
            trouble.cloth_between[0] <= at <= trouble.cloth_between[1] for at, *_ in records.tiles
        )
    ]
    counts = Counter(trouble.name.split()[0] for trouble in records.troubles)
    kills, freezes = (sum(n for k, n in counts.items() if w in k) for w in ("kill", "freeze"))
    summary = f"{counts.total()} troubles, with {kills} kills and {freezes} freezes"
    return summary, wrong + records.surprises


def memory_is_flat(records):
    return _flat(records, "rss", 2**20, "MiB")


def file_handles_are_flat(records):
    return _flat(records, "handles", 1, "handles")


def _flat(records, what, unit, unit_name):
    """Medians of early and late in the stretch with no kills, and in the last supervisor's life."""
    calm_s = records.ended - records.calm_from
    wrong = ["the stretch with no kills is too short"] * (
        3 * calm_s < records.ended - records.began
    )
    windows = {}
    for name in sorted({sample.name for sample in records.samples}):
        own = [sample for sample in records.samples if sample.name == name]
        calm = [sample for sample in own if sample.at >= records.calm_from]
        if len(calm) < 10 or len({sample.pid for sample in calm}) > 1:
            wrong.append(f"the {name} did not last through the stretch with no kills")
            continue
        fifth = len(calm) // 5  # The first is for warming up.
        windows[name] = calm[fifth : 2 * fifth], calm[-fifth:]
        if name == "supervisor":
            life = [sample for sample in own if sample.pid == calm[0].pid]
            windows["supervisor, over restarts"] = life[: max(len(life) // 50, 3)], calm[-fifth:]
    lines = []
    for name, both in windows.items():
        early, late = (median(getattr(sample, what) for sample in each) / unit for each in both)
        lines.append(f"{name}: {early:.0f} to {late:.0f} {unit_name} ({late / early - 1:+.1%})")
        # The kernel may take back a resident page of a library at any time, so only growth counts.
        wrong += lines[-1:] * (late / early - 1 > FLAT)
    return "\n".join(lines), wrong if windows else [*wrong, "nothing was measured"]


def _events(events, **keys):
    return [event for event in events if keys.items() <= event.items()]


def _spans(records, **keys):
    return [_span(event) for event in _events(records.journal, **keys)]


def _span(event):
    return event["odometer_mm"], event["odometer_mm"] + event["length_mm"]


def _touches(spans, start, end, slack_mm):
    return any(first - slack_mm <= end and start <= last + slack_mm for first, last in spans)


CHECKS = (
    every_line_is_inspected_or_in_a_gap,
    strong_faults_have_defects,
    hidden_cloth_is_in_a_gap,
    length_is_right,
    no_stop_is_without_a_fault,
    each_defect_closes_once,
    no_journalled_event_is_lost,
    troubles_raise_their_alarms,
    inspection_goes_on,
    memory_is_flat,
    file_handles_are_flat,
)
