"""The services of `discovery_node` that answer questions, and those that recognisers use."""

import json
from typing import Any

import numpy as np
from sal_ros.msg import ObjectView
from sal_ros.srv import (
    CountObjects,
    DescribeCandidate,
    GetEmbeddings,
    GetInventory,
    GetSurfaceViews,
    KeepEmbeddings,
)

from sal_ros.data.look import Subject, pack_looks, unpack_looks
from sal_ros.errors import InputError
from sal_ros.io.messages.encoding import header_fields, roi_fields
from sal_ros.io.results.live_listing import LiveListing
from sal_ros.io.results.map_surfaces import surface_entry
from sal_ros.io.results.where import where_of
from sal_ros.nodes.output import answers, messages
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.remote_map import MOST_LOOKS
from sal_ros.nodes.run import Run
from sal_ros.nodes.services import serve
from sal_ros.semantics.answers import Oracle
from sal_ros.semantics.kinds import count_kinds
from sal_ros.semantics.matching import Matcher, Sight
from sal_ros.semantics.surface_names import surface_views


class QuestionServices:
    """Creates the services. The worker only takes snapshots, between two frames."""

    def __init__(self, node: Any, run: Run) -> None:
        self._run, self._discovery, self._worker = run, run.discovery, node.worker
        self._listing = LiveListing(lambda id: (run.stored_entry(id) or (None, None))[1])
        self._listed_changes = -1  # the run's number of changes when the listing was updated
        for service_class, name, fill in [
            (DescribeCandidate, "describe", self._describe),
            (CountObjects, "count", self._count),
            (GetInventory, "get_inventory", self._get_inventory),
            (GetSurfaceViews, "get_surface_views", self._get_surface_views),
            (GetEmbeddings, "get_embeddings", self._get_embeddings),
            (KeepEmbeddings, "keep_embeddings", self._keep_embeddings),
        ]:
            serve(node, service_class, name, fill)

    def _snapshot(self) -> tuple[Anchor, int, Any]:
        """Return the anchor, the number of changes, and the map if the listing lags behind it."""
        changes, discovery = self._run.changes, self._discovery
        is_stale = changes != self._listed_changes
        return (
            self._run.anchor,
            changes,
            is_stale and (discovery.candidates(), discovery.surface_layout()),
        )

    def _update(self, anchor: Anchor, changes: int, lists: Any) -> Anchor:
        if lists:
            candidates, layout = lists
            self._listing.update(candidates, layout.surfaces())
            self._listed_changes = changes
        return anchor

    def _describe(self, request: Any, response: Any) -> None:
        candidate, snapshot = self._worker.call(
            lambda: (self._discovery.candidate(request.id), self._snapshot())
        )
        anchor, entries = self._update(*snapshot), self._listing.entries()
        entry = next(each for each in entries if each["id"] == candidate.id)
        answers.fill_description(response, candidate, anchor)
        response.where = where_of(entry, entries, self._listing.surfaces)
        response.rests_on, response.surface = entry["rests_on"] or 0, entry["surface"] or 0

    def _count(self, request: Any, response: Any) -> None:
        self._update(*self._worker.call(self._snapshot))
        entries = self._listing.entries()
        matcher = Matcher(entries, _without_model, names_unnamed=False)
        oracle = Oracle(entries, self._listing.surfaces, matcher, lambda _: "")
        kinds = oracle.count(request.text) if request.text else count_kinds(entries)
        answers.fill_count(response, kinds, entries)

    def _get_inventory(self, request: Any, response: Any) -> None:
        snapshot, looks = self._worker.call(
            lambda: (self._snapshot(), self._discovery.embeddings())
        )
        anchor, listing = self._update(*snapshot), self._listing
        changed = listing.entries(request.version if request.run_id == self._run.id else 0)
        response.header, response.run_id = messages.header_of(anchor), self._run.id
        response.version, response.ids = listing.version, [e["id"] for e in listing.entries()]
        response.listing = json.dumps({"candidates": changed, "surfaces": listing.surfaces})
        response.map_frame, response.transform = anchor.tracked_in or "", anchor.motion.ravel()
        kept = [each for each in looks if each.model == request.model]
        response.embedded_ids = [each.id for each in kept if not each.is_surface]
        response.embedded_surface_ids = [each.id for each in kept if each.is_surface]

    def _get_surface_views(self, request: Any, response: Any) -> None:
        discovery = self._discovery
        layout, keyframes = self._worker.call(
            lambda: (discovery.surface_layout(), discovery.keyframes())
        )
        surface = layout.surface(request.id)
        keyframes = keyframes if discovery.config.output.whole_frames else []
        for view in surface_views(keyframes, surface_entry(surface)):
            header = messages.build(header_fields(view.crop.stamp_ns, ""))
            image, roi = messages.image_message(header, view.rgb()), roi_fields(*view.crop[1:5])
            response.views.append(
                ObjectView(
                    header=header, quality=view.quality, image=image, roi=messages.build(roi)
                )
            )

    def _get_embeddings(self, request: Any, response: Any) -> None:
        if len(request.ids) + len(request.surface_ids) > MOST_LOOKS:
            raise InputError(f"That is more than {MOST_LOOKS} ids. Ask for them in parts.")
        wanted = [Subject(request.model, id) for id in request.ids]
        wanted += [Subject(request.model, id, is_surface=True) for id in request.surface_ids]
        looks = self._worker.call(self._discovery.embeddings)
        records = pack_looks({each: looks[each] for each in wanted if each in looks})
        response.looks = messages.build(records.view(np.uint8))

    def _keep_embeddings(self, request: Any, response: Any) -> None:
        if request.run_id != self._run.id:
            raise InputError("The embeddings are of another run. Give the run_id of ~/candidates.")
        self._worker.call(self._discovery.keep_embeddings, unpack_looks(bytes(request.looks)))
        if self._run.archive:
            self._worker.call(self._run.archive.note_change)


def _without_model() -> Sight:
    raise InputError("These words need the things' looks. Ask the recogniser's ~/count.")
