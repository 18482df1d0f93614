"""The commands that are timed."""

from typing import NamedTuple


class Row(NamedTuple):
    """One command. Its words name inputs in braces, and `{out}` is a path of its own."""

    kind: str  # of the input, as in `Size.describe`
    words: str
    makes: str = ""  # the name under which later rows use `{out}` as an input
    copies: str = ""  # the input of which `{out}` is a copy at the start
    is_small_only: bool = False

    @property
    def title(self) -> str:
        """The command without its paths, and without the options that all rows have."""
        words = [word for word in self.words.split() if "{" not in word]
        plain = ("--out", "--truth", "--no-learned", "--world-frame", "world")
        return " ".join(word for word in words if word not in plain)


_RUN = "--out {out} --no-learned"

ROWS = [
    Row("", "--help", is_small_only=True),
    Row("", "demo --out {out}", is_small_only=True),
    Row("", "download", is_small_only=True),
    Row("map", "name {out}", makes="named", copies="embedded"),
    Row("map", "find {named} mug"),
    Row("map", "find {named} blue box"),
    Row("map", "count {named}"),
    Row("map", "edit {out} --label 1 mug", copies="named"),
    Row("map", "review {out}", copies="named"),
    Row("map", "run {room}/bag --world-frame world --map {map} " + _RUN, makes="revisit"),
    Row("map", "diff {map} {revisit}"),
    Row("map", "evaluate {map} --truth {room}/labels"),
    *(
        Row("map", "export {named} --out {out} --format " + format)
        for format in ("csv", "coco", "yolo", "mcap", "rerun")
    ),
    Row("map", "models {out}", copies="map", is_small_only=True),
    Row("bag", "info {bag}/bag"),
    Row("bag", "run {bag}/bag --world-frame world " + _RUN, makes="bag_result"),
    Row("bag", "convert {bag}/bag {out} --world-frame world"),
    Row("bag", "evaluate {bag_result} --truth {bag}/labels"),
    *(
        Row("bag", "export {bag_result} --out {out} --format " + format)
        for format in ("coco", "yolo", "mcap", "rerun")
    ),
    Row("stills", "info {stills}"),
    Row("stills", "run {stills} --stills " + _RUN, makes="stills_result"),
    Row("stills", "evaluate {stills_result} --truth {stills}"),
    Row("stills", "export {stills_result} --out {out} --format coco"),
    Row("stills", "saliency {stills}/color --out {out}"),
    Row("video", "info {video}/video.mp4"),
    Row("video", "run {video}/video.mp4 " + _RUN, makes="video_result"),
    Row("video", "export {video_result} --out {out} --format yolo --every 10"),
]
