"""The two sizes of the inputs."""

from typing import NamedTuple

BAG_RATE = 1  # Hz; an hour at 30 Hz would take too long for a benchmark


class Size(NamedTuple):
    """How large the inputs are."""

    candidates: int
    bag_seconds: int
    stills: int
    video_frames: int
    video_size: tuple[int, int]

    def scaled(self, share: float) -> "Size":
        """Return a size with a share of the counts, but none below those of `SMALL`."""
        pairs = zip(self[:4], SMALL[:4], strict=True)
        counts = (max(round(share * own), least) for own, least in pairs)
        return Size._make([*counts, self.video_size])

    def describe(self) -> dict[str, str]:
        """Return the words for each kind of input."""
        return {
            "map": f"{self.candidates:,} candidates",
            "bag": f"{self.bag_seconds:,} s of 320x240 RGB-D at {BAG_RATE} Hz",
            "stills": f"{self.stills:,} of 320x240 RGB-D",
            "video": "{} frames of {}x{} H.264".format(self.video_frames, *self.video_size),
        }


SMALL = Size(30, 40, 10, 30, (640, 360))
LARGE = Size(10_000, 3600, 5000, 300, (3840, 2160))
