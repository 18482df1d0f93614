"""Writes and reads the surfaces in `map.sqlite`: their patches, and a list for other programs."""

import json
from typing import Any

import numpy as np

from sal_ros.data.surface import Surface
from sal_ros.io.results.annotations import label_fields
from sal_ros.io.results.map_tables import Row, Table, TableReader, TableWriter
from sal_ros.mapping.labels import Label
from sal_ros.mapping.scene.level_patches import Patch
from sal_ros.mapping.serialization import finite
from sal_ros.mapping.surfaces import Surfaces

SURFACES = Table("surfaces", {"id": int}, {"world_frame": str, "height": float, "outline": str})
PATCHES = Table("surface_patches", {"number": int}, {"patch": str})  # each as a JSON object


def surface_entry(surface: Surface) -> dict[str, Any]:
    """Convert a surface to its JSON form."""
    above_floor, text, score = surface.height_above_floor, surface.label, surface.label_score
    return {
        "id": surface.id,
        "frame_id": surface.frame_id,
        "height": round(surface.height, 3),
        "height_above_floor": above_floor and round(above_floor, 3),
        "up": surface.up.round(6).tolist(),
        "outline": surface.outline.round(3).tolist(),
        **label_fields(Label(text, score or 0.0, surface.is_label_suggested) if text else None),
    }


def write_surfaces(tables: TableWriter, surfaces: Surfaces, listed: list[dict[str, Any]]) -> None:
    """Make the file hold the patches, and the entries of the surfaces that are `listed`."""
    rows = {
        each["id"]: {
            "world_frame": each["frame_id"],
            "height": each["height"],
            "outline": json.dumps(each["outline"]),
        }
        for each in listed
    }
    tables.sync(SURFACES, rows, rows.__getitem__)
    patches = {number: _patch_row(each) for number, each in enumerate(surfaces.patches)}
    tables.sync(PATCHES, patches, patches.__getitem__)
    tables.meta["next_surface"] = surfaces.next_id


def read_surfaces(tables: TableReader) -> Surfaces:
    """Return the surfaces that the patches make up."""
    return Surfaces(map(_patch_of, tables.rows(PATCHES)), tables.meta["next_surface"])


def _patch_row(patch: Patch) -> Row:
    return {"patch": json.dumps(patch._asdict(), default=lambda array: array.tolist())}


def _patch_of(row: Row) -> Patch:
    fields = json.loads(row["patch"])
    return Patch(
        **fields | {name: finite(np.array(fields[name], float)) for name in ("up", "hull")}
    )
