"""Converts the object table to the arrays of a saved map, and back.

Fields may come and go, but one that a release has saved keeps its name and meaning. `world`
holds the number of an estimated frame, or -1 - n for the n-th name in the list of given frames.
"""

import numpy as np
from numpy.lib.recfunctions import repack_fields

from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.objects import STATES, Objects
from sal_ros.mapping.table import ARRAYS, OBJECT, OBJECT_ROW, ObjectTable
from sal_ros.mapping.world_codes import NOWHERE, WorldCodes

Arrays = dict[str, np.ndarray]

_UNSCALED = 2**30  # is added to the saved number of a coordinate frame without a unit
_UNSAVED = {"kind", "is_from_earlier_visit", "is_seen_in_this_visit"}  # A new visit sets these.
_SAVED = [name for name in OBJECT.names or () if name not in _UNSAVED]


def given_frames(objects: Objects) -> list[str]:
    """Return the names of the frames of given poses. The list only grows during a run."""
    worlds = objects.table.worlds.by_code().values()
    return [world.name for world in worlds if not world.is_estimated]


def finite(array: np.ndarray) -> np.ndarray:
    """Return a loaded array or its records unchanged. Raise ValueError for a NaN or an infinity."""
    fields = [array[name] for name in array.dtype.names] if array.dtype.names else [array]
    if not all(np.isfinite(each).all() for each in fields):
        raise ValueError("the map has numbers that are not finite")
    return array


def table_arrays(objects: Objects, ids: list[int]) -> Arrays:
    """Return the rows of some objects in their saved form."""
    table, given = objects.table, given_frames(objects)
    arrays = {name: getattr(table, name)[table.rows(ids)] for name in ARRAYS}
    records = repack_fields(arrays["records"][_SAVED])
    saved_codes = {NOWHERE: NOWHERE} | {
        code: (world.number or -1 - given.index(world.name)) + _UNSCALED * (not world.is_metric)
        for code, world in table.worlds.by_code().items()
    }
    records["world"] = [saved_codes[code] for code in records["world"].tolist()]
    # Offsets from the centre keep their millimetres in float32, however far away the origin is.
    arrays["samples"] -= records["center"][:, None]
    smaller = {name: arrays[name].astype(np.float32) for name in ("samples", "thumbnails")}
    return arrays | smaller | {"records": records}


def objects_of(parts: list[Arrays], given: list[str], next_id: int) -> Objects:
    """Join saved rows into objects that have no details yet. Raise ValueError if they are unsound.

    Fields are matched by name, so a map from a release with other fields still loads. A field or
    an array that the map lacks is zero.
    """
    empty, count = ObjectTable(), sum(len(part["records"]) for part in parts)
    arrays = {
        name: np.zeros((count, *(like := getattr(empty, name)).shape[1:]), like.dtype)
        for name in ARRAYS
    }
    records, start = arrays["records"], 0
    for part in parts:
        rows = slice(start, start := start + len(part["records"]))
        for name in set(_SAVED).intersection(part["records"].dtype.names or ()):
            records[name][rows] = finite(part["records"][name])
        for name in part.keys() & ARRAYS[1:]:
            arrays[name][rows] = finite(part[name])
    arrays["samples"] += records["center"][:, None]
    records["kind"] = OBJECT_ROW

    is_sound = (records["id"] > 0) & (records["id"] < next_id) & (records["time_seen"] > 0)
    is_sound &= (records["world"] >= -len(given)) & np.isin(records["state"], [*STATES])
    if not is_sound.all() or len(np.unique(records["id"])) < count:
        raise ValueError("the map does not fit its objects")

    saved_codes = records["world"].tolist()
    worlds = {-1 - index: CoordinateFrame(name) for index, name in enumerate(given)}
    worlds |= {
        code: CoordinateFrame.estimated(code % _UNSCALED, code < _UNSCALED)
        for code in saved_codes
        if code > 0
    }
    codes = {saved: code for code, saved in enumerate([NOWHERE, *worlds])}
    records["world"] = [codes[saved] for saved in saved_codes]
    return Objects(ObjectTable.of(arrays, WorldCodes(worlds.values())))
