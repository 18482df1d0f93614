"""`make benchmark-services`: the CPU time of each service of the discovery and recogniser nodes.

Both nodes run in this process, with their timers stopped. A time is that of all threads, from the
request until the answer is serialised, and includes the calls that the recogniser makes over DDS.
The map changes before each request, as it does while frames arrive. The large map has copies of the
simulated table's six things, all named and embedded, and a table for every 24 of them. Beyond the
first 200, the copies have no picture files, which makes saving quicker than on a real map.
"""

import contextlib
import dataclasses
import gc
import itertools
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Point
from rclpy.serialization import serialize_message

import sal_ros
from benchmarks.map_size import copies_of, write
from benchmarks.tables import print_rows
from helpers.ros import Graph
from sal_ros.data.frame import Frame
from sal_ros.data.look import Subject, pack_looks
from sal_ros.io.source import Reading
from sal_ros.libraries import configure_libraries, single_threaded_libraries
from sal_ros.mapping.labels import Label
from sal_ros.mapping.surfaces import Surfaces
from sal_ros.nodes.discovery_node import DiscoveryNode
from sal_ros.nodes.output.messages import build, header_of, image_message
from sal_ros.nodes.recogniser_node import RecogniserNode
from sal_ros.nodes.replay.frame_requests import request_of
from sal_ros.nodes.runtime.spinning import Spinner
from sal_ros.simulation.shots import film, orbit, table_top
from sal_ros.state.saved_map import SavedMap

LARGE, THINGS_PER_TABLE = 10_000, 24
FRAMES, REPEATS = 8, 2
QUIET_TIME = 0.05  # seconds
CONFIG = sal_ros.Config(learned=False)

Request = tuple[str, str, dict[str, Any]]  # a service, a note on the request, and its fields


def large_map(room: SavedMap) -> SavedMap:
    """Return a map of `LARGE` candidates, with the names, looks and surfaces of `room` copied."""
    saved, originals = copies_of(room, LARGE), room.objects.candidate_ids
    objects, surfaces = saved.objects, room.objects.surfaces
    model, patches = next(iter(objects.looks)).model, [*surfaces.patches]
    surface_looks = [each for each in objects.looks.items() if each[0].is_surface]
    for number, id in enumerate(objects.candidate_ids[len(originals) :]):
        original, own = originals[number % len(originals)], objects.details[id]
        own.label = own.label or Label("thing", 0.5, is_suggested=True)  # This gets it an entry.
        look = objects.looks[Subject(model, original)]
        objects.looks[Subject(model, id)] = dataclasses.replace(look)
        if number >= CONFIG.tracking.max_candidates - len(originals):
            own.gallery.clear()
            own.gallery.sighting = None
        box, first = objects.details[original].box, surfaces.next_id * (number + 1)
        if number % THINGS_PER_TABLE == 0 and own.box and box:
            offset, labels = own.box.center - box.center, room.objects.surface_labels.items()
            for each in surfaces.patches:
                patches.append(each._replace(surface=first + each.surface, hull=each.hull + offset))
            objects.surface_labels = objects.surface_labels | {first + n: x for n, x in labels}
            for subject, look in surface_looks:
                objects.looks[subject._replace(id=first + subject.id)] = dataclasses.replace(look)
    objects.surfaces = Surfaces(patches)
    return saved


@contextlib.contextmanager
def running(map: Path, runs: Path) -> Iterator[tuple[Any, Any]]:
    """Provide both nodes on a saved map. Only what answers the recogniser's calls is spinning."""
    given = {"map": map, "output_dir": runs, "world_frame": "world"}
    given |= {"subscribe": "false", "learned": "false"}
    pairs = (("-p", f"discovery:{name}:={value}") for name, value in given.items())
    rclpy.init(args=["--ros-args", "--log-level", "error", *itertools.chain(*pairs)])
    discovery, recogniser, stop = DiscoveryNode(), RecogniserNode(), threading.Event()

    def spin() -> None:
        spinner = Spinner(recogniser)
        while not stop.is_set():
            spinner.spin_once()

    for node in (discovery, recogniser):
        node.autostart()
        assert node.is_active, node.failure
    for entity in (*recogniser.subscriptions,):  # It would embed and name in the background.
        recogniser.destroy_subscription(entity)
    for timer in recogniser.timers:
        timer.cancel()
    gc.freeze()  # A node's process does so too, once it has started.
    discovery.service_thread.start()
    (thread := threading.Thread(target=spin)).start()
    try:
        yield discovery, recogniser
    finally:
        stop.set()
        thread.join()
        recogniser.close()
        discovery.close()
        gc.unfreeze()
        rclpy.shutdown()


def call(node: Any, name: str, /, **fields: Any) -> tuple[float, Any]:
    """Answer a request, and return the CPU time in milliseconds with the response."""
    service = next(each for each in node.services if each.srv_name.endswith(f"/{name}"))
    request, start = service.srv_type.Request(**fields), time.process_time()
    serialize_message(response := service.callback(request, service.srv_type.Response()))
    milliseconds = 1000 * (time.process_time() - start)
    is_poll = name == "finish_names"  # It starts work in the background, and fails until that ends.
    assert is_poll or getattr(response, "success", True), f"{name}: {response.message}"
    return milliseconds, response


def own_services(*nodes: Any) -> set[str]:
    """Return the names of the nodes' services, without those that ROS gives every node."""
    return {
        each.srv_name.replace("~", node.get_name()).lstrip("/")
        for node in nodes
        for each in node.services
        if each.srv_type.__module__.startswith(("sal_ros", "std_srvs"))
    }


def await_idle() -> None:
    """Wait for work in the background to end, such as a checkpoint."""
    while True:
        start = time.process_time()
        time.sleep(QUIET_TIME)
        if time.process_time() - start < QUIET_TIME / 20:
            return


def frame_fields(frame: Frame) -> dict[str, Any]:
    """Return the fields of a `ProcessFrame` request."""
    request = request_of(Reading(frame, None, False), "")
    return {name: getattr(request, name) for name in request.get_fields_and_field_types()}


def measure(map: Path, runs: Path, room: SavedMap, frames: list[Frame]) -> dict[str, list[float]]:
    """Return by request the milliseconds of its first answer, and of a later one if any."""
    first, second, third, *_ = room.objects.candidate_ids
    looks, table = room.objects.looks, room.objects.candidates([first])[0].surface
    subject, times = next(each for each in looks if not each.is_surface), dict[str, list[float]]()
    view = room.objects.candidates([first])[0].views[0]
    with single_threaded_libraries(), running(map, runs) as (discovery, recogniser):

        def time_all(node: Any, requests: list[Request], repeats: int = REPEATS) -> None:
            for _, (name, note, fields) in itertools.product(range(repeats), requests):
                call(discovery, "hold", id=third, is_held=False)  # This marks the map as changed.
                await_idle()
                title = f"`{node.get_name()}/{name}` {note}".strip()
                times.setdefault(title, []).append(call(node, name, **fields)[0])

        run_id = call(discovery, "get_candidate", id=first)[1].run_id  # It waits for the worker.
        time_all(recogniser, recogniser_requests(image_message(header_of(view), view.image)))
        for frame in frames:
            time_all(discovery, [("process_frame", "", frame_fields(frame))], 1)
        times["`discovery/process_frame`"][1:] = times["`discovery/process_frame`"][-1:]
        ids = call(discovery, "get_inventory")[1].ids
        packed = build(pack_looks({subject: looks[subject]}).view(np.uint8))
        requests: list[Request] = [
            ("list_candidates", "", {}),
            ("get_candidate", "", {"id": first}),
            ("find_candidates", "within 1 m", {"place": Point(), "radius": 1.0}),
            ("find_candidates", "by label", {"label": "bowl"}),
            ("get_close_up", "", {"id": first}),
            ("detect_objects", "of the latest frame", {}),
            ("get_viewpoint", "", {"id": first}),
            ("look_next", "", {}),
            ("describe", "", {"id": first}),
            ("count", "of all", {}),
            ("count", '"bowls on the table"', {"text": "bowls on the table"}),
            ("get_inventory", "whole", {}),
            ("get_surface_views", "", {"id": table}),
            ("get_embeddings", "of up to 500", {"model": subject.model, "ids": ids[:500]}),
            ("keep_embeddings", "", {"run_id": run_id, "looks": packed}),
            ("suggest_label", "", {"id": third, "label": "box"}),
            ("set_label", "", {"id": second, "label": "Ann's box"}),
            ("suggest_surface_label", "", {"id": table, "label": "table"}),
            ("set_surface_label", "", {"id": table, "label": ""}),
            ("hold", "", {"id": first, "is_held": False}),
            ("merge", "", {"ids": [first, second]}),
            ("split", "", {"ids": [first]}),
            ("reject", "", {"ids": [first]}),
            ("list_corrections", "", {}),
            ("restore", "", {"ids": [first]}),
            ("undo", "", {}),
        ]
        time_all(discovery, requests[:-1])
        time_all(discovery, requests[-1:])
        time_all(discovery, [("forget", "", {"id": second})], 1)
        time_all(discovery, [(name, "", {}) for name in ("save", "end_round", "reset")], 1)
        times["`discovery/end_replay`"] = [call(discovery, "end_replay")[0]]
        times["`recogniser/finish_names`"] = [call(recogniser, "finish_names")[0]]
        timed = {title.split("`")[1] for title in times}
        assert not (missed := own_services(discovery, recogniser) - timed), f"Not timed: {missed}"
    return times


def recogniser_requests(photo: Any) -> list[Request]:
    """Return a request for each way in which the recogniser answers."""
    texts = ["bowl", "white bowl", "hammer", "porringer", "the bowl on the table"]
    return [
        *(("find", f'"{text}"', {"text": text}) for text in texts),
        ("find", "a photo", {"photo": photo}),
        ("count", '"bowls"', {"text": "bowls"}),
    ]


def main() -> None:
    """Print the table."""
    configure_libraries()
    shots = [*film(table_top(), orbit(FRAMES, sweep=0.4))]
    frames = [
        dataclasses.replace(shot.frame, pose=shot.pose, stamp_ns=number * 10**9)
        for number, shot in enumerate(shots, 1)
    ]
    discovery = sal_ros.Discovery(CONFIG)
    for frame in frames:
        discovery.process(frame)
    with tempfile.TemporaryDirectory() as path, Graph(folder := Path(path)):
        sal_ros.save_map(discovery, folder / "small")
        sal_ros.name(folder / "small", config=CONFIG.updated({"threads": 1}))
        room = sal_ros.load_map(folder / "small")
        write(large_map(room), folder / "large")
        small, large = (
            measure(folder / name, folder / "runs", room, frames[:3]) for name in ("small", "large")
        )
    sizes = len(room.objects.details), LARGE
    print_rows(
        [
            "service",
            *(f"{n:,} candidates, {when}, ms" for n in sizes for when in ("first", "then")),
        ],
        ([title, *[*small[title], ""][:2], *[*large[title], ""][:2]] for title in small),
    )


if __name__ == "__main__":
    main()
