"""The mixture of simulated scenes and cameras that the models are fitted on."""

from numpy.random import Generator, default_rng

from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import Shot, close_walk, desk_shots, room_stills
from training.sources import Sources

STEREO_SHARE, DIM_SHARE = 0.35, 0.25  # of the cameras
CLOSE_PLAIN_SHARE = 0.6  # of the views of clutter, which need sharp depth to teach anything
CLOSE_VIEWS = 2  # stills of each scene of clutter or piles


def random_sensor(rng: Generator) -> Sensor:
    """Return a structured-light or a stereo camera, at times in poor light."""
    make = Sensor.random_stereo if rng.random() < STEREO_SHARE else Sensor.random_imperfect
    sensor = make(rng)
    return sensor.dimmed(rng) if rng.random() < DIM_SHARE else sensor


def close_sensor(rng: Generator) -> Sensor:
    """Return a camera for a close view of clutter."""
    return Sensor.random(rng) if rng.random() < CLOSE_PLAIN_SHARE else random_sensor(rng)


def simulated_stills(
    sources: Sources, seed: int, views: int, close_scenes: int, zoom: float
) -> list[Shot]:
    """Return one seed's RGB-D stills: `views` of a room, fewer of a desk, and close scenes."""
    assets = sources.assets
    shots = list(room_stills(seed, views, assets, zoom, random_sensor))
    shots += desk_shots(seed, 2 * views // 3, assets, zoom, random_sensor)
    for number, own_seed in enumerate(default_rng(seed).integers(2**32, 2**62, close_scenes)):
        is_piled = number % 2 == 0
        shots += close_walk(int(own_seed), CLOSE_VIEWS, assets, zoom, is_piled, close_sensor)
    return shots
