"""Plays a walk to `Discovery`, and compares the final list of candidates with the flat's things.

An entry belongs to the thing on which most of its masks' pixels lay, wherever its box is. An entry
whose pixels lay mostly on no thing is an extra one.

The map is aligned with the truth by one rigid motion: the one that brings the entries' centres
nearest to their things', by least squares. The map's own coordinates cannot be compared, because a
closed loop keeps the latest given pose, with all its drift, and moves the past. Neither scale nor
any bend of the map is fitted. An entry that lies in quite another place than its thing counts with
its error, but is left out of the fit, where it would displace all the others.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.flat.walk import Walk
from sal_ros import Config, Discovery
from sal_ros.data.candidate import Candidate, State

TOLERANCE = 0.1  # metres by which an entry may lie from its thing
STRAY = 2.0  # metres, more than the drift, beyond which an entry is left out of the alignment


class FlatScore(NamedTuple):
    """How well the list at the end of a walk matches the flat."""

    things: int
    once: int  # things that have exactly one entry, which is not gone
    missed: int  # things without an entry
    duplicates: int  # entries of a thing beyond its first, including those that are gone
    extra: int  # entries of no thing
    # The metres from each entry of a thing to that thing. They are infinite for an entry that has
    # no box in the coordinate frame of the last result.
    errors: np.ndarray

    @property
    def meets_target(self) -> bool:
        """True if each thing is listed exactly once, within `TOLERANCE` of its place."""
        return self.once == self.things and bool((self.errors <= TOLERANCE).all())


def judge(walk: Walk, config: Config | None = None) -> FlatScore:
    """Run discovery on the walk, by default without the networks, and score its final list."""
    discovery, count = Discovery(config or Config(learned=False, threads=1)), len(walk.centers)
    # For each id, these count its pixels on no thing and on each thing.
    pixels: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(count + 1, int))
    for frame, truth in zip(walk.frames, walk.labels, strict=True):
        result = discovery.process(frame)
        for each in result.objects:
            pixels[each.id] += np.bincount(truth[result.labels == each.id], minlength=count + 1)
    entries: list[list[Candidate]] = [[] for _ in range(count + 1)]
    for candidate in discovery.candidates():
        votes = np.sum([pixels[id] for id in (candidate.id, *candidate.merged)], axis=0)
        entries[votes.argmax()].append(candidate)
    extra, *by_thing = entries
    return FlatScore(
        things=count,
        once=sum(len(own) == 1 and own[0].state is not State.GONE for own in by_thing),
        missed=sum(not own for own in by_thing),
        duplicates=sum(len(own[1:]) for own in by_thing),
        extra=len(extra),
        errors=_place_errors(by_thing, walk.centers, result.world_frame),
    )


def _place_errors(
    by_thing: list[list[Candidate]], centers: np.ndarray, world: str | None
) -> np.ndarray:
    """Return each entry's distance from its thing's centre, after the best rigid alignment."""
    pairs = [
        (entry.box.center, center)
        for own, center in zip(by_thing, centers, strict=True)
        for entry in own
        if entry.box and entry.box.frame_id == world
    ]
    errors = np.full(sum(map(len, by_thing)), np.inf)
    if len(pairs) >= 3:  # Fewer places do not determine a rigid motion.
        places = np.array(pairs)
        rough = _residuals(places, places)
        errors[: len(pairs)] = _residuals(places, places[rough <= max(STRAY, np.sort(rough)[2])])
    return errors


def _residuals(pairs: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Return the distances within Nx2x3 pairs of places, after rigidly aligning those `fitted`."""
    means = fitted.mean(axis=0)
    rotation = Rotation.align_vectors(fitted[:, 1] - means[1], fitted[:, 0] - means[0])[0]
    return np.linalg.norm(rotation.apply(pairs[:, 0] - means[0]) + means[1] - pairs[:, 1], axis=1)
