"""Names a defect by its shape, as a weaver would."""

from typing import Literal

Kind = Literal["warp", "weft", "hole", "spot", "area"]

AREA_MM = 20
SHORTEST_RUN_MM = 10
ELONGATED = 2.5
# A longer opening is a running fault, such as a torn edge.
LONGEST_HOLE_MM = 150


def classify(
    width_mm: float, length_mm: float, area_mm2: float, see_through: bool, is_hole: bool = False
) -> Kind:
    longest = max(width_mm, length_mm)
    # A skewed pick has a tall box, so thickness comes from the area inside the outline.
    thickness = area_mm2 / longest
    elongated = longest >= SHORTEST_RUN_MM and longest >= ELONGATED * min(width_mm, length_mm)
    if is_hole:
        return "warp" if elongated and length_mm > max(width_mm, LONGEST_HOLE_MM) else "hole"
    if see_through and not elongated and longest < 8 * thickness:
        return "hole"
    if thickness >= AREA_MM and not (elongated and width_mm > length_mm):
        return "area"
    if elongated:
        return "warp" if length_mm > width_mm else "weft"
    return "spot"
