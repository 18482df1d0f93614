"""Change detection on simulated second visits: `python -m benchmarks.visits [COUNT]`."""

import sys
import tempfile
from collections import Counter

import numpy as np

from benchmarks.missions.events import CALM, Frames, the_camera_walks, wait
from benchmarks.missions.judging import mask_matches
from benchmarks.missions.world import World
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.data.candidate import Change
from sal_ros.simulation import materials, rooms
from sal_ros.simulation.materials import Material
from training.workers import for_each

FIRST_SEED = 6_000_000  # No threshold was chosen on these, and no model fitted.
SIDE_TABLE = np.array([-1.15, -1.0, 0.0])
SHORTEST_MOVE = 0.12  # metres
POSE_ERROR = 0.015  # metres by which the given poses of the second visit are offset from the first

# The change of each thing, by its number. A candidate that matches no thing is under minus its id.
Changes = dict[int, Change | None]


def furnished(seed: int) -> World:
    """Return a world with about seven things on the table, and one on a side table."""
    world = World(seed)
    wood = Material(materials.grained(world.rng, materials.random_color(world.rng, 0.3), 0.08))
    world.visitors = [each.moved(SIDE_TABLE) for each in rooms.table(0.3, 0.4, wood)]
    world.bearing, world.roll = world.rng.uniform(-0.2, 0.2), 0.0
    for _ in range(7 - len(world.things)):
        world.put(world.random_thing())
    world.put(world.random_thing(), SIDE_TABLE)
    return world


def tour(world: World, passes_side_table: bool) -> Frames:
    """Move the camera around the table and perhaps pan to the side table, yielding per frame."""
    yield from wait(CALM)
    yield from the_camera_walks(world)
    yield from wait(CALM)
    if passes_side_table:
        x, y, _ = SIDE_TABLE - world.pose[:3, 3]
        for share in np.linspace(0, 1, 16):
            world.pan = (np.arctan2(-x, y) % (2 * np.pi) - world.bearing) * share
            yield
        yield from wait(CALM)


def rearrange(world: World, passes_side_table: bool) -> Changes:
    """Remove one thing, move one and add one, and return the true changes.

    The camera then starts elsewhere, in other light.
    """
    rng, (*on_table, aside) = world.rng, world.things
    truth: Changes = dict.fromkeys(on_table, Change.UNCHANGED)
    truth[aside] = Change.UNCHANGED if passes_side_table else Change.NOT_SEEN
    taken, moved = rng.choice(on_table, 2, replace=False).tolist()
    del world.things[taken]
    truth[taken], thing = Change.GONE, world.things[moved]
    for place in (world.free_place(thing, moved) for _ in range(20)):
        if place is not None and np.linalg.norm((place - thing.center)[:2]) > SHORTEST_MOVE:
            turned = thing.grounded().rotated("z", rng.uniform(-np.pi, np.pi)).grounded()
            world.things[moved], truth[moved] = turned.moved(place), Change.MOVED
            break
    world.put(world.random_thing())
    truth |= dict.fromkeys(world.things.keys() - truth.keys(), Change.ADDED)

    world.bearing, world.pan = rng.choice([-1, 1]) * rng.uniform(0.6, 1.1), 0.0
    world.elevation, world.distance = rng.uniform((0.55, 1), (0.75, 1.2))
    tint = rng.uniform(-0.15, 0.15)
    world.light = rng.choice([0.5, 0.7, 1.5]) * np.array([1 + tint, 1, 1 - tint])
    world.localisation[:2, 3] = rng.normal(0, POSE_ERROR, 2)
    return truth


def visit(world: World, discovery: Discovery, frames: Frames) -> dict[int, int]:
    """Process a visit, and return for each candidate the thing whose mask it most often had."""
    sightings: list[tuple[int, int]] = []
    for _ in frames:
        moment = world.shoot()
        sightings += mask_matches(moment, discovery.process(moment.frame)).items()
    owners = {id: each.id for each in discovery.candidates() for id in (each.id, *each.merged)}
    votes = Counter((owners[id], thing) for thing, id in sightings if id in owners)
    return dict(pair for pair, _ in reversed(votes.most_common()))


def two_visits(seed: int) -> tuple[Changes, Changes, bool]:
    """Return one seed's true changes, the reported ones, and whether the frames had poses."""
    world, config = furnished(seed), Config(learned=False, threads=1)
    before = visit(world, first := Discovery(config), tour(world, True))
    passes_side_table = bool(world.rng.random() < 0.3)
    truth = rearrange(world, passes_side_table)
    with tempfile.TemporaryDirectory() as folder:
        save_map(first, folder)
        second = Discovery(config, map=load_map(folder))
    after = visit(world, second, tour(world, passes_side_table))
    reported: Changes = {}
    for candidate in sorted(second.candidates(), key=lambda each: each.id):
        thing = before.get(candidate.id) or after.get(candidate.id) or -candidate.id
        is_misplaced = candidate.change is Change.MOVED and after.get(candidate.id) != thing
        reported[-candidate.id if thing in reported or is_misplaced else thing] = candidate.change
    return truth, reported, world.has_poses


def main(count: int = 50, first_seed: int = FIRST_SEED) -> None:
    """Print every wrong report, then the precision and recall for each kind of change."""
    seeds = range(first_seed, first_seed + count)
    true, claimed, right = (
        Counter[Change | None](),
        Counter[Change | None](),
        Counter[Change | None](),
    )
    for seed, (truth, reported, has_poses) in zip(seeds, for_each(two_visits, seeds), strict=True):
        true.update(truth.values())
        claimed.update(reported.values())
        right.update(kind for thing, kind in truth.items() if reported.get(thing) is kind)
        for thing in sorted({*truth, *reported}):
            if truth.get(thing) is not reported.get(thing):
                print(seed, "with poses" * has_poses, thing, truth.get(thing), reported.get(thing))
    print_rows(
        ["change", "true", "precision", "recall"],
        (
            [
                k.value,
                true[k],
                100 * right[k] / max(claimed[k], 1),
                100 * right[k] / max(true[k], 1),
            ]
            for k in Change
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
