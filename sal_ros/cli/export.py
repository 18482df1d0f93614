"""Implements `sal-ros export`, which writes a result in another program's format."""

from pathlib import Path

from sal_ros.cli.terminal import say
from sal_ros.exports.inventory import UNNAMED
from sal_ros.exports.writing import SETS, export
from sal_ros.report.wording import counted


def export_result(
    result: Path, format: str, out: Path, input: Path | None, every: int, keep_unnamed: bool
) -> None:
    """Export a result, and say what was written and what was not."""
    done = export(result, format, out, input=input, every=every, keep_unnamed=keep_unnamed)
    frames = f" and {counted(done.frames, 'frame')}" if format != "csv" else ""
    noun = "object" if done.are_stills else "candidate"
    say(f"Wrote {counted(len(done.ids), noun)}{frames} to {out}.")
    if done.ignored:
        fate = "Marked as ignored" if format == "coco" else "Left out"
        unnamed = counted(len(done.ignored), f"unnamed {noun}")
        say(f"{fate}: {unnamed}. Give them labels, or add --keep-unnamed for the class 'object'.")
    elif format in SETS and done.classes == [UNNAMED]:
        say("The only class is 'object'. For named classes, run 'sal-ros name' first.")
