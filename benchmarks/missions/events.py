"""The events of a mission. Each changes the world, and yields whenever a frame is due."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.missions.world import Moment, World
from sal_ros.simulation.people import random_person, reaching_arm

Frames = Iterator[None]
Event = Callable[[World], Frames]

CALM = 12  # frames after each event, in which a new thing can be confirmed
EVENTS_PER_MISSION = 4


def wait(frames: int) -> Frames:
    """Let so many frames pass without a change."""
    yield from [None] * frames


def someone_passes(world: World) -> Frames:
    """Walk a person between the camera and the table."""
    person, side = random_person(world.rng, is_seated=False), world.rng.choice([-1, 1])
    for across in np.linspace(-0.8, 0.8, world.rng.integers(10, 20)):
        walking = person.rotated("z", side * np.pi / 2).moved((side * across, -0.52, -0.75))
        world.visitors = [walking.rotated("z", world.bearing)]
        yield
    world.visitors = []


def the_light_changes(world: World) -> Frames:
    """Tint the light, and make it dimmer or brighter, or normal again if it was changed."""
    tint = world.rng.uniform(-0.2, 0.2)
    gain = world.rng.choice([0.35, 0.5, 1.8]) if (world.light == 1).all() else 1
    world.light = gain * np.array([1 + tint, 1, 1 - tint])
    yield


def the_lights_go_off_and_on(world: World) -> Frames:
    """Make the room nearly dark for 15 frames."""
    before, world.light = world.light, np.full(3, 0.03)
    yield from wait(15)
    world.light = before


def the_camera_walks(world: World) -> Frames:
    """Move the camera 0.4 to 0.85 radians around the table."""
    step = -np.sign(world.bearing) * world.rng.uniform(0.03, 0.06)
    for _ in range(14):
        world.bearing += step
        yield


def the_camera_looks_away(world: World) -> Frames:
    """Pan the camera off the table to one side, and back."""
    side = world.rng.choice([-1, 1])
    for share in np.sin(np.linspace(0, np.pi, 24)) ** 2:
        world.pan = side * 1.4 * share
        yield


def a_thing_is_nudged(world: World) -> Frames:
    """Shift a thing by up to 2 cm along x and y and turn it, between two frames."""
    number = _any_thing(world)
    thing, shift = world.things[number], [*world.rng.uniform(-0.02, 0.02, 2), 0]
    turned = thing.grounded().rotated("z", world.rng.uniform(-1, 1)).grounded()
    world.things[number] = turned.moved((*thing.center[:2], 0)).moved(shift)
    yield


def a_thing_is_carried(world: World) -> Frames:
    """Lift a thing and move it in view to a free place, if there is one."""
    number = _any_thing(world)
    thing = world.things[number]
    if (place := world.free_place(thing, number)) is None:
        return
    way = (place - thing.center) * (1, 1, 0)
    for angle in np.linspace(0, np.pi, 16):
        lift = 0, 0, 0.2 * np.sin(angle) ** 2
        world.things[number] = thing.moved(way * (1 - np.cos(angle)) / 2 + lift)
        yield


def a_thing_is_taken(world: World) -> Frames:
    """Remove a thing while an arm hides it."""
    number = _any_thing(world)
    yield from _behind_an_arm(world, number)
    del world.things[number]


def a_thing_is_swapped(world: World) -> Frames:
    """Replace a thing behind an arm by one of another colour, since a twin could not be told."""
    number = _any_thing(world)
    old, new = world.things[number], world.random_thing()
    while _color_distance(old.material.texture, new.material.texture) < 0.25:
        new = world.random_thing()
    yield from _behind_an_arm(world, number)
    del world.things[number]
    world.put(new, old.center * (1, 1, 0))


def a_twin_is_added(world: World) -> Frames:
    """Put an exact copy of a thing in a free place."""
    world.put(world.things[_any_thing(world)])
    yield


def a_twin_is_fed_after_a_pick(world: World) -> Frames:
    """Remove a thing, and 30 frames later put a copy in the same place or another."""
    before = dict(world.things)
    yield from a_thing_is_taken(world)
    yield from wait(30)
    (picked,) = (before[number] for number in before.keys() - world.things.keys())
    world.put(picked, picked.center * (1, 1, 0) if world.rng.random() < 0.5 else None)


def the_poses_jump(world: World) -> Frames:
    """Shift and turn the given poses' world, as a localiser's correction does."""
    jump = np.eye(4)
    jump[:3, :3] = Rotation.from_euler("z", world.rng.uniform(-0.15, 0.15)).as_matrix()
    jump[:2, 3] = world.rng.uniform(-0.35, 0.35, 2)
    world.localisation = jump @ world.localisation
    yield


def the_poses_stall(world: World) -> Frames:
    """Give no poses while the camera looks away and then walks."""
    world.pose_lag = None
    yield from the_camera_looks_away(world)
    yield from the_camera_walks(world)
    world.pose_lag = 0


def the_poses_lag(world: World) -> Frames:
    """Give each pose eight frames late while the camera walks."""
    world.pose_lag = 8
    yield from the_camera_walks(world)
    world.pose_lag = 0


def the_clock_steps_back(world: World) -> Frames:
    """Set the frames' stamps back by about half a second."""
    world.stamp_ns -= 533_000_000
    yield


POSE_EVENTS: list[Event] = [the_poses_jump, the_poses_stall, the_poses_lag]
EVENTS: list[Event] = [
    someone_passes,
    the_light_changes,
    the_lights_go_off_and_on,
    the_camera_walks,
    the_camera_looks_away,
    a_thing_is_nudged,
    a_thing_is_carried,
    a_thing_is_taken,
    a_thing_is_swapped,
    a_twin_is_added,
    a_twin_is_fed_after_a_pick,
    the_clock_steps_back,
    *POSE_EVENTS,
]


def random_events(world: World) -> list[Event]:
    """Draw a mission's distinct events, with events of poses only if the world gives poses."""
    possible = [each for each in EVENTS if world.has_poses or each not in POSE_EVENTS]
    return [possible[n] for n in world.rng.choice(len(possible), EVENTS_PER_MISSION, False)]


def film(world: World, events: list[Event]) -> Iterator[Moment]:
    """Play the events in order and yield every frame, with calm frames before and after each."""
    yield from (world.shoot() for _ in wait(CALM))
    for event in events:
        if not world.things:
            world.put(world.random_thing())
        yield from (world.shoot() for _ in event(world))
        yield from (world.shoot() for _ in wait(CALM))


def _any_thing(world: World) -> int:
    return int(world.rng.choice([*world.things]))


def _behind_an_arm(world: World, number: int) -> Frames:
    """Lower an arm between the camera and the thing, and remove it after the last frame."""
    center = world.things[number].center
    towards = world.pose[:3, 3] - center
    arm = reaching_arm(world.rng, np.zeros(3)).rotated("z", world.bearing)
    for height in (0.3, 0.2, 0.1, 0, 0, 0, 0):
        world.visitors = [arm.moved(center + 0.12 * towards + (0, 0, height))]
        yield
    world.visitors = []


def _color_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the distance between two textures' median colours, ignoring their brightness."""
    ours, theirs = (np.median(each.reshape(-1, 3), axis=0) + 10 for each in (first, second))
    return float(np.abs(ours / ours.sum() - theirs / theirs.sum()).sum())
