"""Formats numbers for people to read."""

from collections.abc import Sequence

from sal_ros.geometry.poses import CoordinateFrame


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the singular or plural, such as "2 frames"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def seconds(time: float) -> str:
    """Format a duration given in seconds, using minutes and hours for a long one."""
    if time < 100:
        return f"{time:.1f} s"
    minutes = int(time // 60)
    return (
        f"{minutes} min {int(time % 60)} s"
        if minutes < 100
        else f"{minutes // 60} h {minutes % 60} min"
    )


def centimetres(metres: float) -> str:
    """Format a length given in metres as whole centimetres, without the unit."""
    return f"{100 * metres:.0f}" if metres >= 0.01 else "<1"


def place(position: Sequence[float], frame_id: str) -> str:
    """Format a position with its coordinate frame, and in metres if that frame has a scale."""
    numbers = ", ".join(f"{each:.2f}" for each in position)
    if not CoordinateFrame.named(frame_id).is_metric:
        return f"{numbers} in {frame_id}, which has no scale"
    return f"{numbers} m in {frame_id}"
