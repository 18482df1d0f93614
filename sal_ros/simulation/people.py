"""People as jointed figures in creased clothes. They stand or sit on z = 0, and face -y."""

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials
from sal_ros.simulation.chairs import SEAT_HEIGHT
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import Mesh, cushion, join, tube
from sal_ros.simulation.scene import Body

LIGHT_SKIN, DARK_SKIN = np.array([245, 200, 175]), np.array([85, 55, 40])
LIGHT_HAIR = np.array([190, 155, 105])


def random_person(rng: Generator, is_seated: bool) -> Body:
    """Return a standing or seated person of random build, posture and clothing."""
    build, lean = rng.uniform(0.85, 1.25), rng.uniform(-0.1, 0.45 if is_seated else 0.25)
    hips = np.array([0, 0.06, SEAT_HEIGHT + 0.1] if is_seated else [0, 0, rng.uniform(0.82, 0.98)])
    spine = _swing(np.pi - lean)
    neck = hips + 0.52 * spine
    torso = cushion((-0.19 * build, -0.12 * build, -0.08), (0.19 * build, 0.12 * build, 0.54), 0.6)
    shirt, trousers, shoes = [torso.rotated("x", lean).moved(hips)], [], []
    skin = [limb(neck - 0.04 * spine, neck + 0.1 * spine, 0.05, 0.05)]
    has_sleeves = rng.random() < 0.6
    for side in (-1, 1):
        shoulder = np.add(neck, (0.19 * build * side, 0, -0.06))
        raised = rng.uniform(-0.3, 1.1)
        elbow = shoulder + 0.29 * _swing(raised, side * rng.uniform(0.05, 0.45))
        forearm = _swing(raised + rng.uniform(0.1, 1.9), side * rng.uniform(-0.6, 0.2))
        wrist = elbow + 0.26 * forearm
        shirt.append(limb(shoulder, elbow, 0.06 * build, 0.048 * build))
        (shirt if has_sleeves else skin).append(limb(elbow, wrist, 0.046 * build, 0.032))
        skin.append(limb(wrist, wrist + 0.09 * forearm, 0.03, 0.04))
        for finger in rng.normal(forearm, 0.3, (4, 3)):
            skin.append(tube([wrist + 0.08 * forearm, wrist + 0.17 * finger], 0.01, sides=4))

        hip, stride = (
            np.add(hips, (0.09 * side, 0, 0)),
            1.5 if is_seated else rng.uniform(-0.3, 0.4),
        )
        knee = hip + 0.43 * _swing(stride, side * rng.uniform(0, 0.25))
        ankle = np.array([knee[0], knee[1] + rng.uniform(-0.1, 0.15), 0.08])
        trousers += [limb(hip, knee, 0.09 * build, 0.065), limb(knee, ankle, 0.065, 0.048)]
        shoes.append(cushion((-0.05, -0.19, -0.08), (0.05, 0.07, 0.02), 0.7).moved(ankle))

    face, hair = (
        mesh.rotated("z", turn).moved(neck + 0.16 * spine)
        for turn in [rng.normal(0, 0.5)]
        for mesh in _head(rng)
    )
    tone = DARK_SKIN + (LIGHT_SKIN - DARK_SKIN) * np.sqrt(rng.random())
    hair_color = LIGHT_HAIR * (0.08 + 0.9 * rng.random() ** 2)
    top = materials.patterned(rng) if rng.random() < 0.8 else materials.object_material(rng)
    details = (
        (creased(rng, join(trousers)), materials.patterned(rng, 0.25)),
        (join([*skin, face]), Material(materials.grained(rng, tuple(tone), 0.05))),
        (hair, Material(materials.grained(rng, tuple(hair_color), 0.2), 0.2, rng.uniform(0, 0.5))),
        (join(shoes), materials.plastic(rng)),
    )
    cloth = Material(top.texture, 0.0)
    return Body(creased(rng, join(shirt)), cloth, False, is_person=True, details=details)


def reaching_arm(rng: Generator, target: np.ndarray) -> Body:
    """Return the arm of somebody out of view, with the fingers near the point `target`."""
    direction = -_swing(rng.uniform(1.8, 2.6), rng.uniform(-1.2, 1.2))
    knuckles = target - rng.uniform(0.08, 0.2) * direction
    wrist, elbow = knuckles - 0.09 * direction, knuckles - 0.36 * direction
    hand = [limb(wrist, knuckles, 0.028, 0.036)]
    for root, finger in rng.normal(0, ((0.018,), (0.25,)), (5, 2, 3)):
        hand.append(
            limb(knuckles + root, knuckles + root + 0.09 * (direction + finger), 0.01, 0.008)
        )
    tone = DARK_SKIN + (LIGHT_SKIN - DARK_SKIN) * np.sqrt(rng.random())
    skin, cloth = Material(materials.grained(rng, tuple(tone), 0.05)), materials.patterned(rng)
    details = (
        (limb(elbow, wrist, 0.046, 0.029), skin if rng.random() < 0.5 else cloth),
        (creased(rng, limb(elbow - 0.4 * rng.normal(direction, 0.3), elbow, 0.06, 0.05)), cloth),
    )
    return Body(join(hand), skin, is_object=False, is_person=True, details=details)


def _head(rng: Generator) -> tuple[Mesh, Mesh]:
    """Return the meshes of the face and of the hair and eyes, centred on the origin."""
    skull = cushion((-0.075, -0.1, -0.115), (0.075, 0.09, 0.115), 0.9)
    nose = cushion((-0.015, -0.12, -0.04), (0.015, -0.08, 0.02), 1)
    hair = cushion((-0.086, -0.08, -rng.choice([0.04, 0.07, 0.2])), (0.086, 0.11, 0.13), 0.85)
    eyes = [cushion((x - 0.014, -0.097, 0.01), (x + 0.014, -0.08, 0.025), 1) for x in (-0.03, 0.03)]
    return skull + nose, join([hair, *eyes])


def _swing(forwards: float, outwards: float = 0.0) -> np.ndarray:
    """Return the unit direction of a limb swung by these angles (radians) from hanging down."""
    level = np.cos(outwards)
    return np.array([np.sin(outwards), -level * np.sin(forwards), -level * np.cos(forwards)])


def limb(start: np.ndarray, end: np.ndarray, first: float, last: float) -> Mesh:
    """Return a capsule from `start` to `end` that tapers from the radius `first` to `last`."""
    length = np.linalg.norm(end - start)
    before, beyond = first / length * np.array([-1, -0.7]), 1 + last / length * np.array([0.7, 1])
    shares = np.concatenate([before, np.linspace(0, 1, 5), beyond])
    radii = [1e-3, 0.7 * first, *np.linspace(first, last, 5), 0.7 * last, 1e-3]
    return tube(start + shares[:, None] * (end - start), radii)


def creased(rng: Generator, mesh: Mesh) -> Mesh:
    """Return the mesh with random folds, like those of cloth."""
    waves = np.sin(mesh.corners @ rng.normal(0, 25, (3, 3)))
    return Mesh(mesh.corners + 0.008 * waves, mesh.normals + 0.35 * waves, mesh.uv)
