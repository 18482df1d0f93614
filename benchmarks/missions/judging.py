"""Plays a mission to `Discovery`, and lists what went wrong on the way and in the end."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.missions.events import film, random_events
from benchmarks.missions.world import Moment, World
from sal_ros import Config, Discovery
from sal_ros.data.candidate import Candidate, State
from sal_ros.data.result import Result
from sal_ros.geometry.box import Box
from sal_ros.simulation.scene import Body

SETTLING = 4  # frames (0.3 s) for which a thing must be seen at rest before its box is checked
MARGIN = 0.025  # metres by which a box may stick out of its thing's bounds; a pixel is 4 mm
RIGHT_IOU = 0.5
LEAST_TILT_COSINE = 0.99


class MissionFaults(NamedTuple):
    """The faults during a mission and in its final inventory, each as a sentence."""

    broken_invariants: list[str]
    inventory_faults: list[str]


class _Log:
    def __init__(self) -> None:
        self.frames: list[list[int]] = []
        self.first_ids: dict[int, int] = {}  # the id of each thing's first candidate


def play(seed: int) -> tuple[list[str], MissionFaults]:
    """Play one seed's random mission, and return the names of its events and its faults."""
    world = World(seed)
    events = random_events(world)
    config = Config(learned=False, threads=1)
    return [each.__name__ for each in events], judge(film(world, events), config)


def judge(moments: Iterable[Moment], config: Config | None = None) -> MissionFaults:
    """Run discovery on a mission's frames, and return its faults against their ground truth."""
    discovery, log, broken = Discovery(config), _Log(), []
    recent: deque[dict[int, Body]] = deque(maxlen=SETTLING)
    for number, moment in enumerate(moments):
        result = discovery.process(moment.frame)
        candidates = {each.id: each for each in discovery.candidates()}
        log.frames.append([each.id for each in result.objects])
        matches = mask_matches(moment, result)
        recent.append({thing: moment.things[thing] for thing in matches})
        for thing, id in matches.items():
            if id not in candidates:
                continue
            log.first_ids.setdefault(thing, id)
            is_settled = all(each.get(thing) is moment.things[thing] for each in recent)
            if is_settled and (fault := _box_fault(candidates[id], moment, result, thing)):
                broken.append(f"Frame {number}: {fault}")
    final = discovery.candidates()
    return MissionFaults(
        broken + _identity_faults(log, final), _inventory_faults(log, final, moment, result)
    )


def mask_matches(moment: Moment, result: Result) -> dict[int, int]:
    """Return for each thing that a mask fits the id of that mask."""
    matches = {}
    for thing in moment.things:
        truth = moment.labels == thing
        if truth.any() and (id := int(np.bincount(result.labels[truth]).argmax())):
            found = result.labels == id
            if (found & truth).sum() >= RIGHT_IOU * (found | truth).sum():
                matches[thing] = id
    return matches


def _true_box(candidate: Candidate, moment: Moment, result: Result) -> Box | None:
    """Return the candidate's box in the simulator's world, by its place relative to the camera."""
    if not (
        candidate.box and result.pose is not None and candidate.box.frame_id == result.world_frame
    ):
        return None
    return candidate.box.transformed(moment.pose @ np.linalg.inv(result.pose), "truth")


def _fits(box: Box, thing: Body) -> bool:
    """Return whether the box lies within the thing's extent along the box's own axes."""
    along = (thing.mesh.corners.reshape(-1, 3) - box.center) @ box.rotation
    return bool((np.minimum(along.max(axis=0), -along.min(axis=0)) > box.size / 2 - MARGIN).all())


def _covers(box: Box, thing: Body) -> bool:
    """Return whether the box is about as large as the thing along the box's own axes."""
    along = (thing.mesh.corners.reshape(-1, 3) - box.center) @ box.rotation
    return bool((np.ptp(along, axis=0) < box.size + 2 * MARGIN).all())


def _box_fault(candidate: Candidate, moment: Moment, result: Result, thing: int) -> str | None:
    if not (box := _true_box(candidate, moment, result)):
        return None  # A candidate without a box in this world claims no place.
    if not _fits(box, moment.things[thing]):
        return f"the box of {candidate.id} is not where thing {thing} is."
    return f"{candidate.id} is not upright." if box.rotation[2, 2] < LEAST_TILT_COSINE else None


def _identity_faults(log: _Log, candidates: list[Candidate]) -> list[str]:
    owners = {id: each.id for each in candidates for id in (each.id, *each.merged)}
    faults = []
    for number, ids in enumerate(log.frames):
        counts = Counter(owners.get(id, id) for id in ids)
        faults += [f"Frame {number} has {id} twice." for id, count in counts.items() if count > 1]
    return faults


def _inventory_faults(
    log: _Log, final: list[Candidate], moment: Moment, result: Result
) -> list[str]:
    """Check that just the true things are listed: once each, in place and under the first id."""
    faults = []
    present = {each.id: each for each in final if each.state is not State.GONE}
    owners = {id: each.id for each in final for id in (each.id, *each.merged)}
    for thing, body in moment.things.items():
        id = log.first_ids.get(thing)
        if id is None:
            faults.append(f"Thing {thing} was never listed.")
        elif any(other < thing and first == id for other, first in log.first_ids.items()):
            faults.append(f"Thing {thing} has inherited the id {id}.")
        elif not (candidate := present.pop(owners.get(id, id), None)):
            faults.append(f"Thing {thing} has lost its id {id}.")
        elif not (
            (box := _true_box(candidate, moment, result))
            and _fits(box, body)
            and _covers(box, body)
        ):
            faults.append(f"Thing {thing} is not where {candidate.id} is said to be.")
    return faults + [f"{id} is listed, and is no thing of its own." for id in present]
