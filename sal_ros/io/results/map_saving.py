"""Saving a map from Python."""

import os
from pathlib import Path

from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.results import claim
from sal_ros.io.results.folder import Checkpoint, ResultFolder


def save_map(discovery: Discovery, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
    """As a result folder without frames. Ids that it gives out afterwards may be used again."""
    folder = Path(folder).expanduser()
    earlier = discovery.origin and discovery.origin.folder
    if not (overwrite and earlier and folder.resolve() == earlier.resolve()):
        check_apart_from_map(folder, earlier)
    with claim.writing_result(folder):
        claim.check_output(folder, overwrite, (), ())
        with claim.new_result(folder) as place:
            result = ResultFolder(place, discovery.config, {"input": ""}, origin=discovery.origin)
            result.save(Checkpoint.of(discovery, is_last=True), finished=True)


def check_apart_from_map(out: Path, earlier: Path | None) -> None:
    if earlier and out.resolve().is_relative_to(earlier.resolve()):
        raise InputError(
            f"{earlier} has the earlier map, which is left as it is. Write to a folder outside it."
        )
