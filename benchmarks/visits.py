"""`python -m benchmarks.visits [COUNT]`: how well changes are told on simulated second visits."""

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
POSE_ERROR = 0.015  # metres, by which a localiser's second day differs from its first

Verdicts = dict[int, Change | None]  # by thing; a candidate that is none has a negative number


def furnished(seed: int) -> World:
    """Seven things or so on the table, and one on a side table."""
    world = World(seed)
    wood = Material(materials.grained(world.rng, materials.random_color(world.rng, 0.3), 0.08))
    world.visitors = [each.moved(SIDE_TABLE) for each in rooms.table(0.3, 0.4, wood)]
    world.bearing, world.roll = world.rng.uniform(-0.2, 0.2), 0.0
    for _ in range(7 - len(world.things)):
        world.put(world.random_thing())
    world.put(world.random_thing(), SIDE_TABLE)
    return world


def tour(world: World, passes_side_table: bool) -> Frames:
    yield from wait(CALM)
    yield from the_camera_walks(world)
    yield from wait(CALM)
    if passes_side_table:
        x, y, _ = SIDE_TABLE - world.pose[:3, 3]
        for share in np.linspace(0, 1, 16):
            world.pan = (np.arctan2(-x, y) % (2 * np.pi) - world.bearing) * share
            yield
        yield from wait(CALM)


def rearrange(world: World, passes_side_table: bool) -> Verdicts:
    """One thing goes, one moves and one comes. The camera starts elsewhere, in other light."""
    rng, (*on_table, aside) = world.rng, world.things
    truth: Verdicts = dict.fromkeys(on_table, Change.UNCHANGED)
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
    """Returns the thing that each candidate is: the one whose mask it has most often had."""
    sightings: list[tuple[int, int]] = []
    for _ in frames:
        moment = world.shoot()
        sightings += mask_matches(moment, discovery.process(moment.frame)).items()
    owners = {id: each.id for each in discovery.candidates() for id in (each.id, *each.merged)}
    votes = Counter((owners[id], thing) for thing, id in sightings if id in owners)
    return dict(pair for pair, _ in reversed(votes.most_common()))


def two_visits(seed: int) -> tuple[Verdicts, Verdicts, bool]:
    """The truth, what was said, and whether there were poses."""
    world, config = furnished(seed), Config(threads=1)
    before = visit(world, first := Discovery(config), tour(world, True))
    passes_side_table = bool(world.rng.random() < 0.3)
    truth = rearrange(world, passes_side_table)
    with tempfile.TemporaryDirectory() as folder:
        save_map(first, folder)
        second = Discovery(config, map=load_map(folder))
    after = visit(world, second, tour(world, passes_side_table))
    said: Verdicts = {}
    for candidate in sorted(second.candidates(), key=lambda each: each.id):
        thing = before.get(candidate.id) or after.get(candidate.id) or -candidate.id
        is_misplaced = candidate.change is Change.MOVED and after.get(candidate.id) != thing
        said[-candidate.id if thing in said or is_misplaced else thing] = candidate.change
    return truth, said, world.has_poses


def main(count: int = 50, first_seed: int = FIRST_SEED) -> None:
    seeds = range(first_seed, first_seed + count)
    true, claimed, right = (
        Counter[Change | None](),
        Counter[Change | None](),
        Counter[Change | None](),
    )
    for seed, (truth, said, has_poses) in zip(seeds, for_each(two_visits, seeds), strict=True):
        true.update(truth.values())
        claimed.update(said.values())
        right.update(kind for thing, kind in truth.items() if said.get(thing) is kind)
        for thing in sorted({*truth, *said}):
            if truth.get(thing) is not said.get(thing):
                print(seed, "with poses" * has_poses, thing, truth.get(thing), said.get(thing))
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
