"""Asks the keyframes from before an object was first seen whether it was there already."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import View
from sal_ros.data.frame import Frame
from sal_ros.data.keyframe import Keyframe, Picture
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Templates
from sal_ros.data.privacy import blanked
from sal_ros.mapping.gallery import crop_place
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION
from sal_ros.mapping.objects import Objects
from sal_ros.matching.presence import DISTURBED, PRESENT, UNKNOWN, presence

MOST_LOOKS = 4  # keyframes that are asked about one object


class EarlierLooks:
    """Judges objects by the keyframes of earlier visits or, in a first visit, by its own."""

    def __init__(self, visit: int) -> None:
        self._visit = visit
        self._scene = functools.lru_cache(4 * MOST_LOOKS)(Picture.scene)

    def are_open(
        self, records: np.ndarray, is_due: np.ndarray, config: TrackingConfig
    ) -> np.ndarray:
        """Return a mask of the objects that are about to be listed, or are due and in doubt."""
        verdicts, is_promising = records["earlier_presence"], records["score"] >= config.min_score
        is_promising &= records["sightings"] >= CONFIRMATION.fewest_sightings
        is_in_doubt = verdicts != PRESENT if self._visit > 1 else verdicts >= DISTURBED
        return np.where(
            records["is_confirmed"], is_due & is_in_doubt, is_promising & (verdicts == UNKNOWN)
        )

    def judge(
        self,
        objects: Objects,
        ids: list[int],
        keyframes: Collection[Keyframe],
        located: LocatedFrame,
    ) -> None:
        """Set the `earlier_presence` of those objects, for the places where they are now."""
        earlier = [
            each
            for each in (keyframes if ids else ())
            if each.picture and (each.visit < self._visit or self._visit == 1)
        ]
        if not earlier:
            return
        poses = np.array([each.pose.matrix for each in earlier])
        worlds = np.array([each.pose.world.name for each in earlier])
        times = np.array([each.time if each.visit == self._visit else -np.inf for each in earlier])
        table = objects.table
        for id, row in zip(ids, table.rows(ids).tolist(), strict=True):
            record, gallery = table.records[row], objects.details[id].gallery
            if world := table.worlds.by_code().get(record["world"]):
                is_usable = (worlds == world.name) & (times < max(record["first_seen"], 0))
                nearest = [earlier[each] for each in _best_placed(record, poses, is_usable)]
                verdict, witness = self._verdict(table.templates(np.array([row])), nearest)
                if (
                    witness
                    and verdict >= DISTURBED
                    and not located.is_aligned_with(witness.id, table.samples[row])
                ):
                    continue
                record["earlier_presence"] = verdict
                if witness and verdict >= DISTURBED and self._visit > 1 and not gallery.earlier:
                    gallery.earlier = self._crop(id, table.samples[row], witness)

    def _verdict(
        self, template: Templates, keyframes: list[Keyframe]
    ) -> tuple[int, Keyframe | None]:
        """The latest visit with a verdict decides. Any of its looks can speak for the object."""
        looks = [
            (verdict, each)
            for each in keyframes
            if each.picture
            and (verdict := int(presence(template, self._scene(each.picture), each.pose)[0]))
        ]
        return min(looks, key=lambda look: (-look[1].visit, look[0]), default=(UNKNOWN, None))

    def _crop(self, id: int, samples: np.ndarray, keyframe: Keyframe) -> View | None:
        assert keyframe.picture
        scene, name = self._scene(keyframe.picture), f"keyframe_{keyframe.id}"
        color = blanked(scene.color, scene.hidden)
        frame = Frame(color, None, scene.camera, keyframe.stamp_ns, name=name)
        view = crop_place(id, samples, frame, keyframe.pose)
        return view and dataclasses.replace(view, file_stem=name)


def _best_placed(record: np.void, poses: np.ndarray, is_usable: np.ndarray) -> list[int]:
    """Return the rows of the poses that face the object, from nearest to where it is seen from."""
    offsets = record["center"] - poses[:, :3, 3]
    ahead = (offsets * poses[:, :3, 2]).sum(axis=1)
    aside = np.linalg.norm(offsets - ahead[:, None] * poses[:, :3, 2], axis=1)
    costs = aside + np.linalg.norm(record["viewpoint"] - poses[:, :3, 3], axis=1) / 2
    rows = np.flatnonzero(is_usable & (ahead > aside))
    return rows[np.argsort(costs[rows], kind="stable")[:MOST_LOOKS]].tolist()
