"""Decides whether an object is in somebody's hand: it moves, and a person touches it."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.observation import Observation


class HandlingRules(NamedTuple):
    """Thresholds for deciding that a person has handled an object."""

    least_contact: float = 0.1  # share of the outline that lies beside a person
    # The speed is in the object's radii per second. A passing hand makes it seem to move a little.
    least_speed: float = 1.0
    least_time: float = 0.5  # seconds of both contact and motion


HANDLING = HandlingRules()


def are_handled(seen: Observation, shifts: np.ndarray) -> np.ndarray:
    """Return a mask of the detections that move while a person touches them.

    `shifts` has the metres by which each detection that has a place has moved.
    """
    contacts, motions, areas = np.array(
        [(each.contact, each.own_motion, each.area) for each in seen.detections]
    ).T
    in_radii = np.where(
        seen.places.is_placed,
        shifts / np.maximum(seen.places.radii, 1e-6),
        motions / np.sqrt(areas / np.pi),
    )
    is_moving = in_radii > HANDLING.least_speed * seen.located.now.step
    return is_moving & (contacts > HANDLING.least_contact)
