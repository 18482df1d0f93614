"""Resumes tracks when the scene in which they were seen comes back into view."""

import numpy as np
from scipy.spatial.distance import cdist

from sal_ros.data.located_frame import Revisit
from sal_ros.tracking.tracks import Tracks

MOST_SCENES = 200
REACH = 60.0  # cells from an object to the nearest feature that was found again


class SceneTracks:
    """The tracks that were visible in each scene that place recognition remembers."""

    def __init__(self) -> None:
        self._tracks: dict[int, Tracks] = {}  # by scene, the oldest first
        self._twins: set[int] = set()

    def remember(self, scene: int, seen: Tracks) -> None:
        """Store a scene's tracks, and drop the oldest scene beyond `MOST_SCENES`."""
        self._tracks[scene] = seen
        if len(self._tracks) > MOST_SCENES:
            del self._tracks[next(iter(self._tracks))]

    def forget(self, twins: np.ndarray) -> None:
        """Recall none of these ids. A scene that seems to show them may show their look-alikes."""
        self._twins.update(twins.tolist())

    def recall(self, revisit: Revisit, time: float) -> Tracks:
        """Return a revisited scene's tracks, moved into this frame and last seen at `time`.

        Each track follows the features around it, since near and far things shift differently.
        """
        tracks = self._tracks.get(revisit.scene, Tracks.of([], [], 0))
        tracks = tracks.take(
            [n for n, id in enumerate(tracks.ids.tolist()) if id not in self._twins]
        )
        distances = cdist(tracks.samples.mean(axis=1), revisit.before)
        weights = (distances + 10) ** -3
        parallax = revisit.after - revisit.before @ revisit.motion[:, :2].T - revisit.motion[:, 2]
        shifts = weights @ parallax / weights.sum(axis=1, keepdims=True)
        moved = tracks.moved(revisit.motion)
        moved = moved._replace(
            samples=moved.samples + shifts[:, None], last_seen=np.full(len(shifts), time)
        )
        return moved.take(distances.min(axis=1) < REACH)

    def rename(self, new_ids: dict[int, int]) -> None:
        """Replace each id that is a key of `new_ids` by its value."""
        for scene, tracks in self._tracks.items():
            if not new_ids.keys().isdisjoint(tracks.ids.tolist()):
                self._tracks[scene] = tracks.renamed(new_ids)
