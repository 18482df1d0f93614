"""Score every saliency method, and time it beside scikit-image's SLIC on the same photos.

python -m benchmarks.saliency IMAGE_SET    a folder with images/ and masks/
python -m benchmarks.saliency --room DATA    the red kitchen's labelled frames
python -m benchmarks.saliency --picture FILE    all methods on scikit-image's sample photos
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from skimage.segmentation import slic

from sal_ros.config.saliency import VOCUS2_PRESETS, SaliencyConfig
from sal_ros.evaluation.maps import score_pairs
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import encode_image, read_color, read_mask
from sal_ros.io.sources import open_source
from sal_ros.saliency import METHODS, compute
from sal_ros.saliency.maps import as_bytes, resized

OTHER_PRIORS = ("vocus2-fast", "random-walk", "multilevel", "sparse", "spectral")
EVERY = 5  # One photo in so many is used to compare the two forms of VOCUS2.
TILE = (150, 200)  # pixels
CAPTION_HEIGHT = 26

Task = Callable[[np.ndarray], np.ndarray]


def main(image_set: Path) -> None:
    """Print the tables for a folder that holds `images/` and `masks/`."""
    files = images_in(image_set / "images")
    photos = [read_color(file) for file in files]
    masks = [read_mask(image_set / "masks" / f"{file.stem}.png") for file in files]
    compare_methods(photos, masks)
    compare_vocus2_forms(photos[::EVERY])


def in_room(data: Path) -> None:
    """Print the methods' scores on the red kitchen's labelled frames."""
    truth, frames = (
        Truth(data / "model-labelled/redkitchen"),
        open_source(data / "redkitchen").frames(),
    )
    pairs = ((frame.color, truth.of(str(frame.name))) for frame in frames)
    labelled = [(color, true.labels > 0) for color, true in pairs if isinstance(true, Masks)]
    compare_methods(*map(list, zip(*labelled, strict=True)))


def middle_blob(photo: np.ndarray) -> np.ndarray:
    """Return a Gaussian blob in the middle, as a baseline that ignores the photo's content."""
    down, across = (np.exp(-2 * np.linspace(-1, 1, side) ** 2) for side in photo.shape[:2])
    return np.outer(down, across).astype(np.float32)


def compare_methods(photos: list[np.ndarray], masks: list[np.ndarray]) -> None:
    """Print each method's scores against the masks, and its time beside that of SLIC."""
    tasks: dict[str, Task] = {f"`{name}`": partial(compute, method=name) for name in METHODS}
    tasks = {"a blob in the middle": middle_blob, **tasks}
    for prior in OTHER_PRIORS:
        config = SaliencyConfig(method="elm", prior=prior)
        tasks[f"`elm` on `{prior}`"] = partial(compute, config=config)
    maps, seconds = run_in_turns({**tasks, "slic": partial(slic, n_segments=200)}, photos)
    print(f"{len(photos)} photos; `slic` takes {1000 * seconds['slic']:.0f} ms\n")
    print("| method | max F | MAE | AUC | time | times `slic` |\n|---|---|---|---|---|---|")
    for name in tasks:
        scores, _ = score_pairs(zip(maps[name], masks, strict=True))
        print(
            f"| {name} | {scores['max_f']:.3f} | {scores['mae']:.3f} | {scores['auc']:.3f} "
            f"| {1000 * seconds[name]:.0f} ms | {seconds[name] / seconds['slic']:.2f} |"
        )


def compare_vocus2_forms(photos: list[np.ndarray]) -> None:
    """Print for each preset how well `vocus2-fast` agrees with `vocus2`, and its speed-up."""
    print("\n| preset | correlation | at 640x480 | times faster there |\n|---|---|---|---|")
    for preset, config in VOCUS2_PRESETS.items():
        tasks: dict[str, Task] = {
            name: partial(compute, method=name, config=config) for name in ("vocus2", "vocus2-fast")
        }
        cells = []
        for sized in (photos, [resized(photo, (480, 640)) for photo in photos]):
            maps, seconds = run_in_turns(tasks, sized)
            pairs = zip(*maps.values(), strict=True)
            cells.append(np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs]))
        speed_up = seconds["vocus2"] / seconds["vocus2-fast"]
        print(f"| {preset} | {cells[0]:.3f} | {cells[1]:.3f} | {speed_up:.0f} |")


def run_in_turns(
    tasks: dict[str, Task], photos: list[np.ndarray]
) -> tuple[dict[str, list[np.ndarray]], dict[str, float]]:
    """Return each task's maps and mean seconds. Tasks take turns, so all meet the same load."""
    for task in tasks.values():
        task(photos[0])
    maps, seconds = defaultdict(list), dict.fromkeys(tasks, 0.0)
    for photo in photos:
        for name, task in tasks.items():
            start = time.perf_counter()
            result = task(photo)
            seconds[name] += (time.perf_counter() - start) / len(photos)
            maps[name].append(as_bytes(result))
    return maps, seconds


def draw_picture(file: Path) -> None:
    """Write a picture of every method's maps for three of scikit-image's sample photos."""
    photos = [skimage.data.astronaut()[:384], skimage.data.coffee(), skimage.data.rocket()]
    columns = {"photo": photos}
    for name in METHODS:
        columns[name] = [np.dstack([as_bytes(compute(photo, name))] * 3) for photo in photos]
    strips = [_strip(name, images) for name, images in columns.items()]
    # The photos start both halves.
    halves = np.hstack(strips[:6]), np.hstack([strips[0], *strips[6:]])
    file.write_bytes(encode_image(np.vstack(halves), file.suffix))


def _strip(title: str, images: list[np.ndarray]) -> np.ndarray:
    caption = np.full((CAPTION_HEIGHT, TILE[1], 3), 255, np.uint8)
    cv2.putText(caption, title, (4, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    tiles = [caption, *(resized(image, TILE, cv2.INTER_AREA) for image in images)]
    return np.vstack([np.pad(tile, ((1,), (1,), (0,)), constant_values=255) for tile in tiles])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--picture", file]:
            draw_picture(Path(file))
        case ["--room", data]:
            in_room(Path(data))
        case [image_set] if Path(image_set, "images").is_dir():
            main(Path(image_set))
        case _:
            sys.exit(__doc__)
