"""Saves the map of a `Discovery` as a result folder, for programs that use the library."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from sal_ros.data.candidate import Candidate
from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.results import claim
from sal_ros.io.results.folder import Checkpoint, ResultFolder


def save_map(discovery: Discovery, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write every candidate, its pictures and the map as a result folder without frames.

    Ids that `discovery` gives out afterwards may be used again by a run that loads this map.
    """
    folder = Path(folder).expanduser()
    earlier = discovery.origin and discovery.origin.folder
    if not (overwrite and earlier and folder.resolve() == earlier.resolve()):
        check_apart_from_map(folder, earlier)
    with claim.writing_result(folder):
        claim.check_output(folder, overwrite, (), ())
        with claim.new_result(folder) as place:
            result = ResultFolder(place, discovery.config, {"input": ""}, origin=discovery.origin)
            checkpoint = Checkpoint.of(discovery, is_last=True)
            for candidate in _with_stored_views(checkpoint):
                result.retire([candidate])
            result.save(checkpoint, finished=True)


def _with_stored_views(checkpoint: Checkpoint) -> Iterator[Candidate]:
    """Yield the candidates that have been stored, one at a time and with the views of that time."""
    assert checkpoint.map
    for candidate in checkpoint.candidates:
        if stored := checkpoint.map.objects.details[candidate.id].stored_views:
            gallery = stored.gallery()
            # If it has no new view, the earlier result's pictures and full cloud stay as they are.
            views = () if all(view.file_stem for view in gallery.views) else gallery.views
            yield dataclasses.replace(candidate, _views=views, _latest=gallery.latest)


def check_apart_from_map(out: Path, earlier: Path | None) -> None:
    """Refuse an output folder that is, or lies within, the folder of the loaded map."""
    if earlier and out.resolve().is_relative_to(earlier.resolve()):
        raise InputError(
            f"{earlier} has the earlier map, which is left as it is. Write to a folder outside it."
        )
