"""A roll's report in the compact form that the page draws."""

from edged.config import Config
from edged.events.messages import to_json
from edged.report.grade import read_report
from edged.report.history import recent_rolls
from edged.report.render import gap_reason

MOST_ROLLS = 100
_COLUMNS = ("id", "kind", "state", "score", "x_mm", "y_mm", "width_mm", "length_mm", "points")
_FLAGS = ("start_mark", "false_alarm", "doubtful")


def roll_json(config: Config, roll: str | None) -> str:
    report = read_report(config, roll, pictures=False)
    (grade, reason), columns = report.verdict, (*_COLUMNS, *_FLAGS)
    return to_json(
        {
            "roll": report.history.roll,
            "rolls": recent_rolls(config.state_dir, MOST_ROLLS),
            "start_mm": report.history.start_mm,
            "length_mm": report.length_mm,
            "width_mm": report.history.width_mm,
            "grade": grade,
            "reason": reason,
            "points": report.points,
            "uninspected_mm": report.uninspected_mm,
            "defects": {key: [getattr(each, key) for each in report.defects] for key in columns},
            "gaps": [
                [gap.y_mm, gap.length_mm, gap_reason(gap), gap.x_mm, gap.width_mm]
                for gap in report.gaps
            ],
        }
    )
