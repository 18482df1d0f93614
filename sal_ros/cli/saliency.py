"""`sal-ros saliency`."""

import logging
from pathlib import Path

from sal_ros.cli.main import REFUSED
from sal_ros.cli.terminal import DONE, INCOMPLETE, with_progress
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import read_color
from sal_ros.io.map_files import check_map_output, write_map
from sal_ros.report.heat_map import draw_heat_map
from sal_ros.saliency.maps import as_bytes
from sal_ros.saliency.methods import check_names, compute

OVERLAYS = "overlays"  # a folder of their own, so that DIR holds nothing but maps

logger = logging.getLogger(__name__)


def write_maps(images: Path, out: Path, config: Config, overwrite: bool, overlay: bool) -> int:
    check_names(config.saliency)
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
        if overlay:
            check_map_output(out / OVERLAYS / target.name, overwrite)

    (out / OVERLAYS if overlay else out).mkdir(parents=True, exist_ok=True)
    written = 0
    for target, file in with_progress(targets.items(), "Saliency", len(targets)):
        try:
            rgb = read_color(file)
            saliency = compute(rgb, config=config.saliency)
        except InputError as error:
            logger.warning("Skipped %s: %s", file.name, error)
            continue
        write_map(target, as_bytes(saliency))
        if overlay:
            write_map(out / OVERLAYS / target.name, draw_heat_map(rgb, saliency))
        written += 1
    print(f"Wrote {written} of {len(targets)} maps to {out}.")
    return DONE if written == len(targets) else INCOMPLETE if written else REFUSED
