"""Implements `sal-ros saliency`, which writes a saliency map for each image."""

import logging
from pathlib import Path

from sal_ros.cli.terminal import DONE, INCOMPLETE, REFUSED, say
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.folders.listing import images_in
from sal_ros.io.images import read_color
from sal_ros.io.results.input_files import check_apart, mark_if_within
from sal_ros.io.results.locks import locked
from sal_ros.io.results.ownership import remove_partial_files, writing_to
from sal_ros.io.results.saliency_files import check_map_output, write_map
from sal_ros.report.heat_map import draw_heat_map
from sal_ros.runtime.progress import tracked
from sal_ros.saliency.maps import as_bytes
from sal_ros.saliency.methods import check_names, compute

OVERLAYS = "overlays"  # Overlays get a subfolder, so that the output folder holds only maps.

logger = logging.getLogger(__name__)


def write_maps(images: Path, out: Path, config: Config, overwrite: bool, overlay: bool) -> int:
    """Write the saliency maps of an image or a folder of images, and return the exit status."""
    check_names(config.saliency)
    photos = _photos_by_map_name(images)
    photo_folder = images if images.is_dir() else images.parent
    folders = [out, out / OVERLAYS] if overlay else [out]
    with locked(out):
        for folder in folders:
            for name in photos:
                check_map_output(folder / name, overwrite)
            check_apart(folder, photo_folder)
        with writing_to(out):
            remove_partial_files(out)
            mark_if_within(out, [photo_folder])
        written = 0
        for name, photo in tracked(photos.items(), "Computing saliency"):
            try:
                rgb = read_color(photo)
                saliency = compute(rgb, config=config.saliency)
            except InputError as error:
                logger.warning("Skipped %s: %s", photo.name, error)
                continue
            with writing_to(out):
                write_map(out / name, as_bytes(saliency), out)
                if overlay:
                    write_map(out / OVERLAYS / name, draw_heat_map(rgb, saliency), out)
            written += 1
    say(f"Wrote {written} of {len(photos)} maps to {out}.")
    return DONE if written == len(photos) else INCOMPLETE if written else REFUSED


def _photos_by_map_name(images: Path) -> dict[str, Path]:
    if not images.exists():
        raise InputError(f"{images} does not exist. Check the path.")
    photos: dict[str, Path] = {}
    for file in images_in(images) if images.is_dir() else [images]:
        twin = photos.setdefault(f"{file.stem}.png", file)
        if twin != file:
            raise InputError(f"{twin} and {file.name} would share one map. Rename one.")
    if not photos:
        raise InputError(f"{images} holds no images. Give an image, or the folder that holds them.")
    return photos
