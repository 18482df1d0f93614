"""The one test of whether a picture shows an object in its place: a template match in 3D.

It compares the object's coloured points with the depth and colours of a frame or a keyframe, and
gives the object the benefit of every shift that an error of the pose could explain.
"""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import LIGHT, ColorSamples, colors_and_light, is_dark
from sal_ros.data.detection import SAMPLES
from sal_ros.data.keyframe import Scene
from sal_ros.data.observation import Templates
from sal_ros.geometry.box import transform
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.poses import Pose
from sal_ros.geometry.visibility import NEAR_PLANE, NOISE_MARGIN
from sal_ros.runtime.kernel import kernel, leaf_kernel

# The verdicts. `DISTURBED` means that the place has changed, but may still hold the object.
UNKNOWN, PRESENT, DISTURBED, ABSENT = range(4)
_SHIFTS = (0.0, -0.5, 0.5, -1.0, 1.0)  # shares of the pose error that are tried on each axis


class PresenceRules(NamedTuple):
    """Thresholds for the template match. Errors and shifts are shares of the object's distance."""

    still_error: float = 0.005  # of the pose, if the camera is where it saw the object from
    pose_error: float = 0.02  # from anywhere else
    timing_error: float = 0.03  # seconds, between an image and its pose and of its exposure
    same_view: float = 0.03  # the shift and turn up to which the camera counts as being there
    same_side: float = 0.5  # the cosine between two directions that show the same colours
    occlusion_gap: float = 0.08  # metres; a surface this far before a point is another object's
    color_error: float = 0.3  # share of a channel's level
    telling_share: float = 0.25  # of the points; fewer say nothing
    absent_share: float = 0.55  # of the points that the picture judges
    rough_error: float = 0.15  # of a distance that was not measured
    usual_drift: float = 0.1  # of the most that is possible
    rough_occlusion: float = 0.6  # What is nearer than this share of a rough distance hides it.


PRESENCE = PresenceRules()


def are_in_same_view(templates: Templates, pose: Pose) -> np.ndarray:
    """Return a mask of the objects that the camera last saw from about the pose that it has now."""
    return _compare_views(templates, pose).is_same_view


def parallax_errors(templates: Templates, pose: Pose) -> np.ndarray:
    """Return the radians by which each object is misplaced in a view, if its distance is rough."""
    centers = templates.points.mean(axis=1)
    then, now = templates.viewpoints - centers, pose.position - centers
    across = np.linalg.norm(np.cross(then, now), axis=1) / np.square(now).sum(axis=1)
    return PRESENCE.rough_error * across


def are_hidden(cells: np.ndarray, depths: np.ndarray, scene: Scene) -> np.ndarray:
    """Return a mask of the points at Nx2 cells (x, y) that lie far behind a scene's rough depth."""
    if scene.rough_depth is None:
        return np.zeros(len(depths), bool)
    last = np.subtract(scene.rough_depth.shape[::-1], 1)
    x, y = np.clip(np.nan_to_num(cells), 0, last).astype(int).T
    return scene.rough_depth[y, x] < PRESENCE.rough_occlusion * depths


def presence(templates: Templates, scene: Scene, pose: Pose, turn_rate: float = 0.0) -> np.ndarray:
    """Return the verdict on each object of a scene that was seen from that pose.

    `turn_rate` is the camera's, in radians per second.
    """
    is_same_view, is_same_side, sizes = _compare_views(templates, pose)
    errors = np.where(is_same_view, PRESENCE.still_error, PRESENCE.pose_error)
    errors += PRESENCE.timing_error * turn_rate
    local = transform(pose.inverse, templates.points.reshape(-1, 3))
    local[local[:, 2] < NEAR_PLANE, 2] = np.nan
    projected = np.column_stack([scene.camera.project(local), local[:, 2]]).reshape(-1, SAMPLES, 3)
    colors_refute = np.zeros(len(errors), bool)
    if scene.rough_depth is not None:
        errors += parallax_errors(templates, pose)
        middles = projected.mean(axis=1)
        colors_refute = ~are_hidden(middles[:, :2], middles[:, 2], scene)
    projected[templates.is_guessed | colors_refute[:, None], 2] = 0
    shows_colors = scene.has_color and not is_dark(scene.color)
    verdicts = _verdicts(
        *(
            projected,
            templates.colors,
            errors,
            is_same_side & shows_colors,
            colors_refute,
            scene.camera.fx,
        ),
        *(scene.color, scene.depth, scene.hidden, scene.noise),
    )
    # Of what is smaller than the error of the pose, nothing can be said.
    return verdicts * (sizes > errors)


class _Views(NamedTuple):
    """How a camera's view of each object relates to the one that its template was taken from."""

    is_same_view: np.ndarray
    is_same_side: np.ndarray
    sizes: np.ndarray  # the object's radius over its distance


def _compare_views(templates: Templates, pose: Pose) -> _Views:
    arrays = templates.points, templates.viewpoints, templates.headings, pose.matrix
    return _Views(*_views(*map(np.ascontiguousarray, arrays)))


@kernel
def _views(
    points: np.ndarray, viewpoints: np.ndarray, headings: np.ndarray, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of `_Views` for N x SAMPLES x 3 points, and a camera's 4x4 pose."""
    is_same_view, is_same_side = np.empty((2, len(points)), np.bool_)
    sizes = np.empty(len(points))
    for row in range(len(points)):
        shift = turn = first = then = now = both = variance = 0.0  # sums over the axes
        for axis in range(3):
            values, here, there = points[row, :, axis], pose[axis, 3], viewpoints[row, axis]
            center = values.sum() / len(values)
            for value in values:
                variance += (value - center) ** 2 / len(values)
            shift, first = shift + (there - here) ** 2, first + (values[0] - here) ** 2
            turn += (headings[row, axis] - pose[axis, 2]) ** 2
            then, now = then + (there - center) ** 2, now + (here - center) ** 2
            both += (there - center) * (here - center)
        is_same_view[row] = np.sqrt(shift / first) + np.sqrt(turn) < PRESENCE.same_view
        is_same_side[row] = both > PRESENCE.same_side * np.sqrt(then * now)
        sizes[row] = np.sqrt(2 * variance / now)
    return is_same_view, is_same_side, sizes


@kernel
def _verdicts(
    projected: np.ndarray,
    known: ColorSamples,
    errors: np.ndarray,
    uses_colors: np.ndarray,
    colors_refute: np.ndarray,
    focal_length: float,
    color: np.ndarray,
    depth: np.ndarray,
    hidden: np.ndarray,
    noise: np.float32,
) -> np.ndarray:
    """Judge N x SAMPLES points, given as cell x, cell y and depth or 0, at their best shift."""
    verdicts, least = np.zeros(len(errors), np.int8), PRESENCE.telling_share * SAMPLES
    for row, error in enumerate(errors):
        points, colors = projected[row], known.colors[row]
        is_exact = error < PRESENCE.pose_error
        gains = _gains(points, known.light[row], color)
        fitting, refuted, buried = -SAMPLES, SAMPLES, 0
        for trial in range(2 * len(_SHIFTS) ** 2):
            place, is_relit = divmod(trial, 2)
            dx, dy = _SHIFTS[place % len(_SHIFTS)], _SHIFTS[place // len(_SHIFTS)]
            shift = dx * error * focal_length, dy * error * focal_length
            light = gains[is_relit] if uses_colors[row] else gains[0, :0]
            counts = _count(
                points,
                colors,
                light,
                shift,
                error,
                is_exact,
                colors_refute[row],
                color,
                depth,
                hidden,
                noise,
            )
            # A shift may also sink a flat thing into its table, so it has to explain nearly all.
            is_explained = counts[1] + counts[2] < least / 2 and counts[0] > SAMPLES / 2
            is_allowed = place == 0 or is_explained
            if is_allowed and counts[0] - counts[1] > fitting - refuted:
                fitting, refuted, buried = counts
            if refuted + buried < least:
                break
        if refuted >= least and refuted > PRESENCE.absent_share * (refuted + fitting):
            verdicts[row] = ABSENT
        elif refuted + buried >= least:
            verdicts[row] = DISTURBED
        elif fitting >= least:
            verdicts[row] = PRESENT
    return verdicts


@kernel
def _gains(points: np.ndarray, light: np.ndarray, color: np.ndarray) -> np.ndarray:
    """Return two rows of RGB gains: none, and those by which the surroundings have changed."""
    gains, cells, count = np.ones((2, 3)), np.empty((len(points), 2), np.int32), 0
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        if 0 <= x < color.shape[1] and 0 <= y < color.shape[0]:
            cells[count, 0], cells[count, 1], count = x, y, count + 1
    if count:
        now = colors_and_light(cells[:count], color)[1]
        for channel in range(3):
            gains[1, channel] = (now[channel] + 1) / (light[channel] + 1)
    return gains


@leaf_kernel
def _count(
    points: np.ndarray,
    colors: np.ndarray,
    gains: np.ndarray,
    shift: tuple[float, float],
    error: float,
    is_exact: bool,
    colors_refute: bool,
    color: np.ndarray,
    depth: np.ndarray,
    hidden: np.ndarray,
    noise: np.float32,
) -> tuple[int, int, int]:
    """Count the points that fit, that are refuted, and that lie just behind the surface.

    Colours are compared in the channels for which there are `gains`. Unless the view `is_exact`, a
    point may be hidden by another of its object's, and so may show any of the object's colours.
    With `colors_refute`, there is no depth to go by. A point is then refuted unless its colour
    shows somewhere in the object's place.
    """
    fitting = refuted = buried = 0
    for index in range(len(points)):
        x, y, z = (
            points[index, 0] + shift[0] + 0.5,
            points[index, 1] + shift[1] + 0.5,
            points[index, 2],
        )
        if not (0 <= x < depth.shape[1] and 0 <= y < depth.shape[0]):
            continue
        v, u = int(y), int(x)
        # Poses that were checked against depth err less along the ray than across it.
        gap, tolerance = depth[v, u] - z, error * z / 2 + NOISE_MARGIN * depth_noise(z, noise)
        has_depth = depth[v, u] > 0 and z > 0
        if has_depth and gap > tolerance:
            refuted += 1
        elif not hidden[v, u] and (not has_depth or gap > -tolerance - PRESENCE.occlusion_gap):
            is_alike = _is_alike(colors[index], gains, color[v, u])
            for other in range(0, 0 if is_exact or is_alike else len(colors), 2):
                if not colors_refute:
                    is_alike = is_alike or _is_alike(colors[other], gains, color[v, u])
                    continue
                x, y = points[other, 0] + shift[0] + 0.5, points[other, 1] + shift[1] + 0.5
                if 0 <= x < depth.shape[1] and 0 <= y < depth.shape[0]:
                    is_alike = is_alike or _is_alike(colors[index], gains, color[int(y), int(x)])
            if gap < -tolerance and has_depth and (is_exact or not is_alike):
                buried += 1
            elif gap < -tolerance or not (has_depth or (colors_refute and len(gains))):
                # What is in front may be anything, so only the object's own colour speaks for it.
                fitting += is_alike and len(gains) > 0
            else:
                fitting, refuted = fitting + is_alike, refuted + (not is_alike)
    return fitting, refuted, buried


@leaf_kernel
def _is_alike(known: np.ndarray, gains: np.ndarray, seen: np.ndarray) -> bool:
    for channel, gain in enumerate(gains):
        ours, theirs = min(gain * known[channel], 255.0), float(seen[channel])
        if abs(ours - theirs) > max(PRESENCE.color_error * max(ours, theirs), LIGHT.dark):
            return False
    return True
