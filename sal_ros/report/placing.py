"""Says what an inventory from colour alone knows of places, and what it lacks."""

from typing import Any

from sal_ros.report.wording import counted

NO_PLACES = (
    "There are no sizes or places, since the camera did not travel far enough to show distances. "
    "To get them, walk past the things."
)
ROUGH = "Sizes and places are rough."
UNSCALED = (
    "Places are rough and only up to scale, so there are no sizes. "
    "To get metres, give the device's poses."
)


def note_on_places(candidates: list[dict[str, Any]]) -> str:
    """Describe the places in the entries of a run without depth, in whole sentences."""
    boxes = [box for each in candidates if (box := each["box"] or each.get("unscaled_box"))]
    if not boxes:
        return NO_PLACES
    notes = [UNSCALED if any(each.get("unscaled_box") for each in candidates) else ROUGH]
    if lacking := len(candidates) - len(boxes):
        notes.append(f"No place was found for {counted(lacking, 'candidate')}.")
    if (frames := len({box["frame_id"] for box in boxes})) > 1:
        notes.append(
            f"The camera's path is in {frames} unconnected parts, so a thing may be listed twice."
        )
    return " ".join(notes)
