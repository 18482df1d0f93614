"""The embeddings of a candidate's or a surface's pictures, as the map keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.errors import InputError

MOST_PICTURES, EMBEDDING_WIDTH = 3, 768
# Looks are saved and sent as these records. A picture that is not used has the weight 0.
LOOK_RECORD = np.dtype(
    [
        ("model", "S16"),
        ("id", "<u4"),
        ("is_surface", "?"),
        ("extent", "<f4"),
        ("color", "<f4", 3),
        ("crops", "<i8", (MOST_PICTURES, 6)),
        ("weights", "<f4", MOST_PICTURES),
        ("embeddings", "<f2", (MOST_PICTURES, EMBEDDING_WIDTH)),
    ]
)


class Subject(NamedTuple):
    """The key of a look: the model that made it, and the candidate or surface that it is of."""

    model: str
    id: int
    is_surface: bool = False


class Crop(NamedTuple):
    """Identifies a picture by the frame's stamp and the pixels that it was cut from."""

    stamp_ns: int
    x: int
    y: int
    width: int
    height: int
    is_cut_out: bool = False  # The thing is shown without its surroundings.


@dataclass(frozen=True, eq=False)
class Look:
    """How a candidate or a surface looks to a vision-language model. It may have no picture."""

    crops: tuple[Crop, ...]
    weights: np.ndarray  # of the crops
    embeddings: np.ndarray  # of the crops, as float16 rows
    color: np.ndarray  # CIELAB, or NaN; embeddings hardly tell a blue bowl from a white one
    extent: float  # how much of it had been seen: a candidate's sightings, or a surface's area

    @property
    def pictures(self) -> np.ndarray:
        """The embeddings of the views and then `mean`, as float32 rows."""
        return np.vstack([self.embeddings[[not c.is_cut_out for c in self.crops]], self.mean])

    @cached_property
    def mean(self) -> np.ndarray:
        """The weighted mean of the embeddings, of unit length, or zero without a picture."""
        total = self.weights @ self.embeddings.astype(np.float32)
        return total / (np.linalg.norm(total) or 1)


def pack_looks(looks: Mapping[Subject, Look]) -> np.ndarray:
    """Return the looks as an array of `LOOK_RECORD`."""
    records = np.zeros(len(looks), LOOK_RECORD)
    for record, (subject, look) in zip(records, looks.items(), strict=True):
        record["model"], record["id"], record["is_surface"] = subject
        record["extent"], record["color"] = look.extent, look.color
        for name in ("crops", "weights", "embeddings") if look.crops else ():
            record[name][: len(look.crops)] = getattr(look, name)
    return records


def unpack_looks(packed: bytes) -> dict[Subject, Look]:
    """Return the looks in the bytes of `pack_looks`. Anything else raises InputError."""
    whole = np.frombuffer(packed, LOOK_RECORD, len(packed) // LOOK_RECORD.itemsize)
    names = np.unique(whole["model"]).tolist()
    if (
        whole.nbytes != len(packed)
        or not all(name.isalnum() for name in names)
        or not all(np.isfinite(whole[name]).all() for name in ("extent", "weights", "embeddings"))
    ):
        raise InputError("The embeddings are damaged. Make them with pack_looks.")
    counts = (whole["weights"] > 0).sum(axis=1).tolist()
    plain = (whole[name].tolist() for name in ("model", "id", "is_surface", "extent", "crops"))
    arrays = (whole[name] for name in ("weights", "embeddings", "color"))
    return {
        Subject(model.decode(), id, is_surface): Look(
            tuple(map(Crop._make, crops[:count])), weights[:count], rows[:count], color, extent
        )
        for count, model, id, is_surface, extent, crops, weights, rows, color in zip(
            counts, *plain, *arrays, strict=True
        )
    }
