"""Words docs/comparison.md. Every figure and verdict of ours in it comes from the results."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from edged.detect.params import Published
from edged.tools.evaluation.metrics import Outcome, summarise
from tests.qualify.comparison.rows import LAMBDAS, PAPER, ROWS, RULES
from tests.qualify.comparison.sets import SAMPLE_STEP, TEACHING_STEP, TITLES, WINDOW_STEP

# Each is {label: (variant, published pixel F)}.
LAYERS = {
    layer: (layer, f)
    for layer, f in {
        "conv1_1": 0.11,
        "conv1_2": 0.16,
        "conv2_1": 0.14,
        "conv2_2": 0.23,
        "conv3_1": 0.22,
        "conv3_2": 0.18,
        "conv3_3": 0.19,
        "conv4_1": 0.12,
    }.items()
}
FEATURES = {
    "deep": (PAPER.layer, 0.23),
    "DERF": ("derf", 0.24),
    "fused": (f"wlrr {LAMBDAS[0]}", 0.48),
}
SOLVER_F = {"lrr": 0.35, "plrr": 0.44, "wlrr": 0.48}
WEAVE_F = {"box": 0.42, "star": 0.52, "dot": 0.41}
MISS_RATES = {"dictionary": 0.128, "fourier": 0.191}
TIE = 0.02


def solvers(sparsity):
    published = SOLVER_F if sparsity == PAPER.sparsity else {}
    rules = {rule.upper(): (f"{rule} {sparsity}", published.get(rule)) for rule in RULES}
    return {"no solver": ("none", None)} | rules


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(records):
    figures = summarise([Outcome(**record["outcome"]) for record in records])
    pixels = sum(sum(record["outcome"]["pixels"]) for record in records)
    return figures | {"speed": pixels / 1e6 / sum(record["seconds"] for record in records)}


def label(row):
    name, _, variant = row.partition("+")
    return f"`{name}`" + {"": "", "derf": " with `fuse_derf`", "taught": ", calibrated"}[variant]


def method_table(results, sample):
    rows = []
    for name, measured in results.items():
        for row in (row for row in ROWS if row in measured and (sample or ROWS[row].every_picture)):
            s = summary([record for record in measured[row] if record["sampled"] or not sample])
            counts = "{found} of {defective}|{flagged} of {clean}|{image_auroc:.3f}|{pixel[f]:.2f}"
            rows.append([TITLES[name], label(row), *counts.format(**s).split("|")])
            # A method's speed stands once, from all that it ran on.
            rows[-1].append("" if sample and ROWS[row].every_picture else f"{s['speed']:.3g}")
    return table(["Set", "Method", "Found", "Flagged", "Image AUROC", "Pixel F", "Mpx/s"], rows)


def ablation_table(results, title, variants, shares=False):
    def cell(figures):
        return f"{figures['f']:.2f}" + (f" ({figures['share']:.0%})" if shares else "")

    rows = [
        [text, str(f or ""), *(cell(each["ablations"][variant]) for each in results.values())]
        for text, (variant, f) in variants.items()
    ]
    return table([title, "Published", *TITLES.values()], rows)


def verdict(scores, winner):
    """Whether the paper's winner wins here."""
    rival = max((key for key in scores if key != winner), key=scores.get)
    lead = scores[winner] - scores[rival]
    if abs(lead) < TIE:
        return f"**no**: level with {rival}"
    return f"yes, by {lead:.2f}" if lead > 0 else f"**no**: {rival} leads by {-lead:.2f}"


def claims(results):
    def ranking(variants, winner):
        return [
            verdict({key: each["ablations"][v]["f"] for key, (v, _) in variants.items()}, winner)
            for each in results.values()
        ]

    rows = [
        [f"{PAPER.layer} is the best layer", *ranking(LAYERS, PAPER.layer)],
        ["Fused features beat either alone", *ranking(FEATURES, "fused")],
    ]
    for sparsity in LAMBDAS:
        variants = solvers(sparsity)
        rules = {key: value for key, value in variants.items() if key != "no solver"}
        rows.append([f"WLRR beats LRR and PLRR, lambda {sparsity}", *ranking(rules, "WLRR")])
        pair = {key: variants[key] for key in ("no solver", "WLRR")}
        rows.append([f"WLRR beats no solver, lambda {sparsity}", *ranking(pair, "WLRR")])
    for claim, key in (("misses less", "found_rate"), ("has a higher AUROC", "image_auroc")):
        scores = [{row: summary(each[row])[key] for row in MISS_RATES} for each in results.values()]
        cells = [verdict(each, "dictionary") for each in scores]
        rows.append([f"The dictionary {claim} than Fourier", *cells])
    return table(["Claim", *TITLES.values()], rows)


def published_table(results):
    def beside(ours, theirs, lower_is_better=False):
        short = ours - theirs if lower_is_better else theirs - ours
        return [f"{theirs:.3g}", f"{ours:.2f}", "yes" if short < TIE else "**no**"]

    rows = []
    for weave, f in WEAVE_F.items():
        records = results["patterns"]["wlrr-paper"]
        s = summary([record for record in records if record["outcome"]["name"].endswith(weave)])
        where = f"{s['defective']} simulated {weave} pictures"
        rows.append([f"WLRR's pixel F on {weave}", where, *beside(s["pixel"]["f"], f)])
    for row, rate in MISS_RATES.items():
        for name, measured in results.items():
            missed = 1 - summary(measured[row])["found_rate"]
            rows.append([f"`{row}`'s miss rate", TITLES[name], *beside(missed, rate, True)])
    return table(["Figure", "Ours is on", "Published", "Ours", "Reached"], rows)


def fusion(results):
    """What `fuse_derf` changes, over every picture."""
    plain, fused = ([summary(r[row]) for r in results.values()] for row in ("wlrr", "wlrr+derf"))
    pairs = list(zip(plain, fused, strict=True))
    found, flagged = (sum(b[key] - a[key] for a, b in pairs) for key in ("found", "flagged"))
    f = np.mean([b["pixel"]["f"] - a["pixel"]["f"] for a, b in pairs])
    return {
        "found": found,
        "flagged": flagged,
        "f": f,
        "speed": np.mean([b["speed"] / a["speed"] for a, b in pairs]),
        "helps": flagged <= 0 <= found and f > -TIE and (found > flagged or f >= TIE),
    }


def page(results):
    source = Path(__file__).with_name("page.md.j2").read_text()
    environment = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    return environment.from_string(source).render(
        whole=method_table(results, sample=False),
        sample=method_table(results, sample=True),
        layers=ablation_table(results, "Layer", LAYERS),
        features=ablation_table(results, "Features", FEATURES),
        solvers=[ablation_table(results, f"Lambda {at}", solvers(at), True) for at in LAMBDAS],
        claims=claims(results),
        published=published_table(results),
        fusion=fusion(results),
        windows=[each["ablations"]["none"]["pictures"] for each in results.values()],
        sample_step=SAMPLE_STEP,
        teaching_step=TEACHING_STEP,
        window_step=WINDOW_STEP,
        c={
            "wlrr": Published.LOW_RANK_SDS,
            "dictionary": Published.DICTIONARY_SDS,
            "fourier": Published.FOURIER_SDS,
        },
        strongest=Published.STRONGEST_SHARE,
        tie=TIE,
        processor=next(
            line.split(":")[1].strip()
            for line in Path("/proc/cpuinfo").read_text().splitlines()
            if line.lower().startswith(("model name", "cpu part"))
        ),
    )
