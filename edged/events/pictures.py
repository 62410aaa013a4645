"""A picture of each defect, kept for as long as there is room."""

from pathlib import Path
from urllib.parse import quote

FOLDER = "pictures"


def picture_path(state_dir: Path, defect_id: str) -> Path:
    """The file may be missing: pictures are the first thing to go."""
    return state_dir / FOLDER / f"{quote(defect_id, safe='')}.jpg"
