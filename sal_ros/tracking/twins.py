"""Two tracks that keep claiming one sighting, and seldom have one each, follow one object."""

import numpy as np

from sal_ros.tracking.track import Track

RIVAL_AFFINITY = 0.45
FRAMES = 3  # as rivals, beyond those in which both were seen
LONGEST_MEMORY = 30  # frames in which both were seen


def find_twins(
    known: list[Track], seen: list[Track], affinity: np.ndarray
) -> list[tuple[Track, Track]]:
    """`affinity` is `known` x sightings, and `seen` has the track that took each sighting."""
    twins: list[tuple[Track, Track]] = []
    for row, column in np.argwhere(affinity > RIVAL_AFFINITY / 2).tolist():
        rival, winner = known[row], seen[column]
        elder, younger = sorted([rival, winner], key=lambda track: track.id)
        if rival is winner:
            continue
        if rival in seen:
            younger.rivalry[elder.id] = max(younger.rivalry[elder.id] - 1, -LONGEST_MEMORY)
        elif affinity[row, column] > RIVAL_AFFINITY:
            younger.rivalry[elder.id] += 1
            # One rival can go to one winner only, or a frame would have an id twice.
            if younger.rivalry[elder.id] >= FRAMES and all(
                rival is not taken for taken, _ in twins
            ):
                twins.append((rival, winner))
    return twins
