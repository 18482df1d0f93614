"""Draws the pictures of method.md from the demo: `python docs/stage_pictures.py`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sal_ros import Config, Frame
from sal_ros.cli.demo import FRAMES
from sal_ros.data.candidate import Candidate
from sal_ros.data.detection import PredictedMasks
from sal_ros.data.frame_detections import FrameDetections
from sal_ros.data.stamps import Clock
from sal_ros.detection.detector import Detector
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.detection.segmentation.shape import describe
from sal_ros.geometry.box import transform
from sal_ros.geometry.feature_tracking import follow_corners
from sal_ros.geometry.gravity import GravityEstimator
from sal_ros.geometry.grid import Grid
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.localizer import Localizer
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.report.heat_map import draw_heat_map
from sal_ros.report.overlay import color_of
from sal_ros.runtime.threads import SEQUENTIAL
from sal_ros.simulation.scene import look_at
from sal_ros.simulation.shots import Shot, film, orbit, table_top
from sal_ros.tracking.tracker import Tracker

SIZE = (400, 300)
CONFIG = Config(learned=False, max_proposals=40)
WHITE, YELLOW = (255, 255, 255), (255, 230, 0)


def pictures(shots: list[Shot]) -> Iterator[tuple[str, np.ndarray]]:
    """Run the stages as `Discovery` does, and yield each one's name and last frame's picture."""
    clock, localizer, detector = Clock(), Localizer(itertools.count(1), KeyframeGraph()), Detector()
    tracker, objects, gravity, grids = (
        Tracker(itertools.count(1)),
        ObjectMap(),
        GravityEstimator(),
        [],
    )
    for number, shot in enumerate(shots):
        frame = shot.frame.completed(number, CONFIG.fps, use_depth=True)
        grids.append(grid := make_grid(frame))
        now = clock.tick(frame.stamp_ns, CONFIG.fps)
        located = localizer.locate(frame, grid, now)
        analysis = detector.analyze(frame, grid, CONFIG, SEQUENTIAL)
        tracker.advance(located)
        known = objects.known_objects(tracker.ids, located, CONFIG.tracking)
        predicted = tracker.predict(located, known)
        found = detector.detect(analysis, predicted, CONFIG, SEQUENTIAL)
        found = found.standing_on(gravity.supports(found.planes, found.detections, None))
        changes = objects.update(tracker.update(found.detections, CONFIG.tracking), CONFIG.tracking)
        tracker.rename(changes.new_ids)

    segmentation = analysis.segmentation
    regions = analysis.tree.result().nodes[0].argmax(axis=0)
    yield "grid", (127 + 127 * grid.normals * (1, -1, -1)).astype(np.uint8)
    yield "locate", optical_flow(frame, *grids[-2:])
    yield "predict", predicted_samples(frame, grid, predicted)
    yield "patches", outlined(frame, segmentation.patches)
    yield "votes", votes(segmentation)
    yield "saliency", draw_heat_map(grid.color, found.saliency)
    yield "merge_tree", outlined(frame, regions[segmentation.patches])
    yield "proposals", proposal_outlines(found, changes.ids)
    yield "detections", frame.color * (found.labels(changes.ids) > 0)[..., None]
    yield "tracks", tracks(found, changes.ids)
    yield "map", clouds(objects.candidates(), shots[0])
    yield "views", views(objects.candidates())


def dimmed(frame: Frame) -> np.ndarray:
    """Return the frame's colour image at half its brightness, as a background to draw on."""
    return frame.color // 2


def optical_flow(frame: Frame, before: Grid, after: Grid) -> np.ndarray:
    """Draw how the tracked corners moved between two frames."""
    image = dimmed(frame)
    greys = (np.ascontiguousarray(grid.lab[..., 0]) for grid in (before, after))
    for start, end in zip(*follow_corners(*greys, ~before.ignored), strict=True):
        tail, head = ((after.stride * each).round().astype(int).tolist() for each in (start, end))
        cv2.line(image, tail, head, YELLOW, 2, cv2.LINE_AA)
        cv2.circle(image, head, 3, WHITE, cv2.FILLED, cv2.LINE_AA)
    return image


def predicted_samples(frame: Frame, grid: Grid, predicted: PredictedMasks) -> np.ndarray:
    """Draw the cells at which each tracked object is predicted, in a colour per object."""
    image = dimmed(frame)
    for row, cells in enumerate(predicted.cells):
        for cell in cells[cells >= 0].tolist():
            y, x = divmod(cell, grid.measured.shape[1])
            cv2.circle(image, (grid.stride * x, grid.stride * y), 3, color_of(row), cv2.FILLED)
    return image


def outlined(frame: Frame, cells: np.ndarray) -> np.ndarray:
    """Draw the borders between the regions of a label image that has the grid's size."""
    labels = cv2.resize(
        cells.astype(np.uint16), frame.color.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )
    is_border = (labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))
    return np.where(is_border[..., None], np.uint8(0), frame.color)


def votes(segmentation: Segmentation) -> np.ndarray:
    """Draw each patch with a hue for the centre it votes for, and its objectness as brightness."""
    shapes = describe(segmentation.graph.regions)
    hues = (shapes["vote_u"] + 0.6 * shapes["vote_v"]) % 180
    colors = np.column_stack([hues, np.full(len(hues), 200), 40 + 215 * shapes["objectness"]])
    return cv2.cvtColor(colors.astype(np.uint8)[segmentation.patches], cv2.COLOR_HSV2RGB)


def proposal_outlines(found: FrameDetections, ids: list[int]) -> np.ndarray:
    """Draw the proposals' outlines, from red for a score of 0 to green for 1."""
    image = dimmed(found.frame)
    for proposal in reversed(found.proposals(ids)):
        contours, _ = cv2.findContours(
            proposal.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        color = (255 - 200 * proposal.score, 70 + 185 * proposal.score, 70)
        cv2.drawContours(image, contours, -1, color, 2, cv2.LINE_AA)
    return image


def tracks(found: FrameDetections, ids: list[int]) -> np.ndarray:
    """Draw each detection's mask and id."""
    image = dimmed(found.frame)
    for id, detection in zip(ids, found.detections, strict=True):
        roi, inside = detection.mask
        image[roi.slices][inside] += np.uint8(color_of(id)) // 2
        middle = roi.x + roi.width // 2 - 10, roi.y + roi.height // 2 + 10
        cv2.putText(image, str(id), middle, cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2, cv2.LINE_AA)
    return image


def clouds(candidates: list[Candidate], first: Shot) -> np.ndarray:
    """Draw the candidates' clouds and boxes from a viewpoint that the camera never had.

    `first` is the first shot, whose camera is the map's origin.
    """
    image, camera = np.full_like(first.frame.color, 45), first.frame.camera
    to_camera = np.linalg.inv(look_at((0.15, -0.45, 0.65), (0, 0.02, 0.07))) @ first.pose

    def pixels(points: np.ndarray) -> list[list[int]]:
        return camera.project(transform(to_camera, points)).round().astype(int).tolist()

    for candidate in candidates:
        cloud, corners = candidate.cloud, pixels(candidate.box.corners)
        for pixel, color in zip(pixels(cloud.points), cloud.colors.tolist(), strict=True):
            cv2.circle(image, pixel, 2, color, cv2.FILLED)
        for a, b in itertools.combinations(range(8), 2):
            if (a ^ b).bit_count() == 1:
                cv2.line(image, corners[a], corners[b], WHITE, 1, cv2.LINE_AA)
    return image


def views(candidates: list[Candidate]) -> np.ndarray:
    """Draw a column of views for each of the first four candidates, with the best at the top."""
    side = SIZE[0] // 4
    sheet = np.full((SIZE[1], SIZE[0], 3), 45, np.uint8)
    for column, candidate in enumerate(candidates[:4]):
        for row, view in enumerate(candidate.views):
            zoom = (side - 4) / max(view.image.shape)
            crop = cv2.resize(view.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            height, width = crop.shape[:2]
            top, left = row * side + (side - height) // 2, column * side + (side - width) // 2
            sheet[top : top + height, left : left + width] = crop
    return sheet


def write_pictures(shots: list[Shot], folder: Path) -> None:
    """Write a small JPEG picture of each stage into `folder`."""
    folder.mkdir(exist_ok=True)
    for name, rgb in pictures(shots):
        small = cv2.resize(rgb, SIZE, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{name}.jpg"), small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])


if __name__ == "__main__":
    write_pictures(list(film(table_top(), orbit(FRAMES))), Path(__file__).parent / "stages")
