"""Makes the README's picture of the report from a simulated room: `python docs/report_picture.py`.

It needs the pretrained networks, Playwright and Chromium. The list and its names are not corrected.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import sal_ros
from sal_ros.simulation import containers, furniture, materials, things
from sal_ros.simulation.chairs import random_chair
from sal_ros.simulation.export import TRUE_POSES, write_frame_set
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import cuboid
from sal_ros.simulation.scene import NO_ASSETS, Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shapes import box
from sal_ros.simulation.shots import film

FRAMES, FPS = 80, 4
SENSOR = Sensor(gain=(1.3, 1.3, 1.3), vignetting=0.05)
HALF_WIDTH, HALF_DEPTH, TABLE_HEIGHT = 2.3, 1.7, 0.74  # metres
TABLES = [(-0.9, 1.3, 1.9, 0.75), (1.75, -0.1, 0.9, 1.5), (-0.5, -1.42, 1.6, 0.5)]  # x, y, sides
# Each thing has a seed, a place and a turn about z. Those in the first list stand on a table.
ON_TABLES = [
    (things.monitor, 0, -1.1, 1.48, 0),
    (things.keyboard, 1, -1.1, 1.1, 0),
    (things.lamp, 3, -1.65, 1.45, 0),
    (containers.mug, 0, -0.62, 1.1, 0),
    (things.laptop, 1, -0.3, 1.35, -0.3),
    (containers.bottle, 1, 1.85, 0.4, 0),
    (containers.dish, 3, 1.55, 0.15, 0),
    (containers.pot, 0, 1.85, -0.15, 1),
    (containers.mug, 1, 1.5, -0.35, 0),
    (containers.dish, 2, 1.7, -0.62, 0),
    (things.plant, 5, 0.05, -1.42, 0),
    (things.lying_book, 4, -0.45, -1.38, 3),
    (things.carton, 6, -1.0, -1.42, 3),
]
ON_FLOOR = [
    (things.floor_plant, 3, 1.8, 1.25, 0),
    (things.waste_bin, 4, 0.45, 1.42, 0),
    (things.bag, 3, -1.9, -0.9, 1.8),
    (lambda rng, _: random_chair(rng, office_share=1), 4, -1.9, 0.1, 1.5),
    (lambda rng, _: random_chair(rng, office_share=0), 5, 1.05, -1.25, 3.6),
]


def room() -> Scene:
    """Return a small office with three tables."""
    rng, x, y = np.random.default_rng(0), HALF_WIDTH, HALF_DEPTH
    paint = Material(materials.grained(rng, (225, 222, 212), 0.01))
    wood = Material(materials.grained(rng, (200, 160, 112), 0.05))
    carpet = Material(materials.grained(rng, (140, 150, 160), 0.05))
    bodies = [furniture.fitted(cuboid((-x, -y, -0.1), (x, y, 0)), carpet)]
    for side in (-1, 1):
        bodies.append(furniture.fitted(box(2 * x, 0.02, 2.6).moved((0, side * y, 0)), paint))
        bodies.append(furniture.fitted(box(0.02, 2 * y, 2.6).moved((side * x, 0, 0)), paint))
    for *place, width, depth in TABLES:
        for part in furniture.table(rng, width, depth, TABLE_HEIGHT):
            bodies.append(Body(part.mesh, wood, is_object=False).moved((*place, 0)))
    for level, listed in ((TABLE_HEIGHT, ON_TABLES), (0, ON_FLOOR)):
        for make, seed, *place, turn in listed:
            thing = make(np.random.default_rng(seed), NO_ASSETS)
            bodies.append(thing.rotated("z", turn).grounded().moved((*place, level)))
    return Scene(bodies, light=(0.1, 0.1, 2.7), ambient=0.75, beam=2.4)


def walk(count: int) -> list[np.ndarray]:
    """Return the poses of a camera that goes once round the room's middle and looks outwards."""
    outwards = [np.array([np.cos(a), np.sin(a), 0]) for a in np.linspace(-2.6, 3.9, count)]
    eyes = [each * (0.55, 0.2, 0) + (0, 0, 1.4) for each in outwards]
    return [look_at(eye, eye + to - (0, 0, 0.5)) for eye, to in zip(eyes, outwards, strict=True)]


def make_result(folder: Path) -> Path:
    """Film the room, discover and name its objects, and return the result folder."""
    scan, bag, result = folder / "frames", folder / "office", folder / "result"
    write_frame_set(film(room(), walk(FRAMES), SENSOR), scan)
    (scan / TRUE_POSES).rename(scan / "poses.txt")
    for command in (
        ["convert", scan, bag, "--fps", str(FPS)],
        ["run", bag, "--out", result, "--world-frame", "world", "--learned"],
        ["name", result],
    ):
        subprocess.run([sys.executable, "-m", "sal_ros", *command], check=True)
    return result


def photograph(result: Path, picture: Path) -> None:
    """Save the report's first screen, with the laptop chosen."""
    chosen = sal_ros.count(result)["laptop"][0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1500, "height": 950})
        tab.goto(f"{(result / 'report.html').as_uri()}#candidate-{chosen}")
        tab.evaluate("scrollTo(0, 0)")
        tab.screenshot(path=picture, quality=75)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        photograph(make_result(Path(scratch)), Path(__file__).parent / "report.jpg")
