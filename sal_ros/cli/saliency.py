"""`sal-ros saliency`."""

import logging
from pathlib import Path

import numpy as np

from sal_ros.cli.main import REFUSED
from sal_ros.cli.terminal import DONE, INCOMPLETE, with_progress
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import read_color
from sal_ros.io.map_files import check_map_output, write_map
from sal_ros.saliency.methods import compute, find_method

logger = logging.getLogger(__name__)


def write_maps(images: Path, out: Path, config: Config, overwrite: bool) -> int:
    find_method(config.saliency.method)
    if not images.exists():
        raise InputError(f"{images} does not exist. Check the path.")
    targets: dict[Path, Path] = {}
    for file in images_in(images) if images.is_dir() else [images]:
        twin = targets.setdefault(out / f"{file.stem}.png", file)
        if twin != file:
            raise InputError(f"{twin} and {file.name} would share one map. Rename one.")
    if not targets:
        raise InputError(f"{images} holds no images. Give an image, or the folder that holds them.")
    for target in targets:
        check_map_output(target, overwrite)

    out.mkdir(parents=True, exist_ok=True)
    written = 0
    for target, file in with_progress(targets.items(), "Saliency", len(targets)):
        try:
            saliency = compute(read_color(file), config=config.saliency)
        except InputError as error:
            logger.warning("Skipped %s: %s", file.name, error)
            continue
        write_map(target, np.rint(255 * saliency).astype(np.uint8))
        written += 1
    print(f"Wrote {written} of {len(targets)} maps to {out}.")
    return DONE if written == len(targets) else INCOMPLETE if written else REFUSED
