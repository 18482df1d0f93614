"""The views of a stored candidate, compressed without loss until a map is saved."""

import copy
import dataclasses
from collections.abc import Callable

import cv2
import numpy as np

from sal_ros.data.candidate import View
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.gallery import Gallery


class StoredViews:
    """An immutable gallery whose images are PNG data, and whose views have no points."""

    __slots__ = ("_gallery",)

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery.copy()
        self._gallery.edit_views(_compressed)
        self._gallery.sighting = None  # The object keeps its own, where redactions reach it.

    def gallery(self) -> Gallery:
        """Return a gallery with the original images."""
        gallery = self._gallery.copy()
        gallery.edit_views(_decompressed)
        return gallery

    def moved(
        self, motion: np.ndarray, world: CoordinateFrame, target: CoordinateFrame
    ) -> "StoredViews":
        """Return a copy whose views are moved as by `Gallery.move`."""
        twin = copy.copy(self)
        twin._gallery = self._gallery.copy()
        twin._gallery.move(motion, world, target)
        return twin

    def edited(self, edit: Callable[[View], View]) -> "StoredViews":
        """Return a copy in which each view is replaced by what `edit` makes of it."""
        gallery = self.gallery()
        gallery.edit_views(edit)
        return StoredViews(gallery)


def joined(
    first: StoredViews | None, second: StoredViews | None, capacity: int
) -> StoredViews | None:
    """Return up to `capacity` of the best views of both."""
    if not (first and second):
        return first or second
    gallery = first.gallery()
    gallery.absorb(second.gallery(), capacity)
    return StoredViews(gallery)


def _compressed(view: View) -> View:
    png = cv2.imencode(".png", view._image)[1]
    return dataclasses.replace(view, _image=png, _points=np.empty((0, 3)), _supports=None)


def _decompressed(view: View) -> View:
    return dataclasses.replace(view, _image=np.asarray(cv2.imdecode(view._image, cv2.IMREAD_COLOR)))
