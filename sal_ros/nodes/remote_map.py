"""A recogniser's access to the map of a discovery node, through that node's services."""

import json
import threading
import time
from typing import Any, NamedTuple

import numpy as np
from sal_ros.srv import (
    GetCandidate,
    GetEmbeddings,
    GetInventory,
    GetSurfaceViews,
    KeepEmbeddings,
    SetLabel,
)

from sal_ros.data.look import Crop, Look, Subject, pack_looks, unpack_looks
from sal_ros.errors import InputError
from sal_ros.io.messages.decoding import decode_color, stamp_ns
from sal_ros.mapping.labels import Label
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import build
from sal_ros.semantics.looks import VIEWS, LazyView

Entry = dict[str, Any]
MOST_LOOKS = 500  # in one answer, which then has 2.4 MB
POLL_PERIOD = 0.002  # seconds
GREETING_TIME, PATIENCE = 3.0, 30.0  # seconds for a service to appear, and for its answer
_SERVICES = {
    "get_inventory": GetInventory,
    "get_embeddings": GetEmbeddings,
    "keep_embeddings": KeepEmbeddings,
    "get_candidate": GetCandidate,
    "get_surface_views": GetSurfaceViews,
    "suggest_label": SetLabel,
    "suggest_surface_label": SetLabel,
}


class StoppedError(InputError):
    """The node is shutting down, so an answer is no longer waited for."""


class Inventory(NamedTuple):
    """A copy of what a discovery node knows, with the entries in the form of `candidates.json`."""

    run_id: str
    version: int
    anchor: Anchor
    entries: dict[int, Entry]
    surfaces: list[Entry]
    looks: dict[Subject, Look]


class RemoteMap:
    """Calls a discovery node's services, from any thread but the main one.

    Attributes:
        latest: The inventory that was last fetched, with the looks that have been kept since.
        stop: Once this is set, waiting calls raise StoppedError.
    """

    def __init__(self, node: Any, discovery: str, model: str) -> None:
        self.latest, self.stop = Inventory("", 0, Anchor(), {}, [], {}), threading.Event()
        self._model, self._lock = model, threading.Lock()
        self._clients = {
            name: node.create_client(kind, f"{discovery}/{name}")
            for name, kind in _SERVICES.items()
        }

    def fetch(self) -> Inventory:
        """Return the inventory as it is now. Only what has changed is sent."""
        with self._lock:
            known = self.latest
            fields = {"run_id": known.run_id, "version": known.version, "model": self._model}
            answer = self._call("get_inventory", **fields)
            if not answer.success:
                raise InputError(answer.message)
            listing, motion = json.loads(answer.listing), np.reshape(answer.transform, (4, 4))
            entries = known.entries | {each["id"]: each for each in listing["candidates"]}
            self.latest = Inventory(
                answer.run_id,
                answer.version,
                Anchor(stamp_ns(answer), answer.header.frame_id, answer.map_frame or None, motion),
                {id: entries[id] for id in answer.ids},
                listing["surfaces"],
                self._looks(answer, known.looks if known.run_id == answer.run_id else {}),
            )
            return self.latest

    def views_of(self, subject: Subject) -> list[LazyView] | None:
        """Return the best views of a candidate or a surface, or None if it has ceased to be one."""
        if subject.is_surface:
            answer = self._call("get_surface_views", id=subject.id)
        else:
            answer = self._call("get_candidate", id=subject.id)
            del answer.views[VIEWS:]
        return [*map(_lazy_view, answer.views)] if answer.success else None

    def keep(self, run_id: str, subject: Subject, look: Look) -> None:
        """Have the map keep a look, unless the run that it is of has ended."""
        packed = build(pack_looks({subject: look}).view(np.uint8))
        with self._lock:
            if self._call("keep_embeddings", run_id=run_id, looks=packed).success:
                self.latest = self.latest._replace(looks=self.latest.looks | {subject: look})

    def suggest(self, subject: Subject, name: Label | None) -> None:
        """Suggest a name, or none. The discovery node refuses it if a user has given one."""
        text, score, _ = name or ("", 0.0, True)
        service = "suggest_surface_label" if subject.is_surface else "suggest_label"
        self._call(service, id=subject.id, label=text, score=score)

    def _looks(self, answer: Any, known: dict[Subject, Look]) -> dict[Subject, Look]:
        """Return the looks that the map keeps. Those that it has dropped are forgotten here too."""
        kept = [Subject(self._model, id) for id in answer.embedded_ids]
        kept += [Subject(self._model, id, is_surface=True) for id in answer.embedded_surface_ids]
        looks = {each: known[each] for each in kept if each in known}
        missing = [each for each in kept if each not in known]
        for start in range(0, len(missing), MOST_LOOKS):
            part = missing[start : start + MOST_LOOKS]
            ids, surface_ids = ([s.id for s in part if s.is_surface == kind] for kind in (0, 1))
            page = self._call("get_embeddings", model=self._model, ids=ids, surface_ids=surface_ids)
            looks |= unpack_looks(bytes(page.looks))
        return looks

    def _call(self, service: str, **fields: Any) -> Any:
        client, start, answer = self._clients[service], time.monotonic(), None
        while not (answer and answer.done()):
            is_there = client.service_is_ready()
            if is_there and not answer:
                answer = client.call_async(client.srv_type.Request(**fields))
            is_late = time.monotonic() - start > (PATIENCE if is_there else GREETING_TIME)
            if self.stop.wait(POLL_PERIOD) or is_late:
                if answer:
                    client.remove_pending_request(answer)
                error = StoppedError if self.stop.is_set() else InputError
                raise error(f"{client.srv_name} does not answer. Is that node running?")
        return answer.result()


def _lazy_view(view: Any) -> LazyView:
    roi, turn = view.roi, view.box.center.orientation
    return LazyView(
        Crop(stamp_ns(view), roi.x_offset, roi.y_offset, roi.width, roi.height),
        view.quality,
        lambda: decode_color(view.image),
        (lambda: decode_color(view.mask)[..., 0]) if view.mask.data else None,
        lambda: [turn.x, turn.y, turn.z, turn.w] if view.box.valid else None,
    )
