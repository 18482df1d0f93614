"""Memory and latency of `discovery_node` over a long mission, and under overload.

make soak ARGS="[--minutes 20] [--input SEQUENCE] [--large] [--learned]"

The node has one core, and the camera and the subscribers another. The frames are played forwards
and backwards in turn. The exit status is 1 if a target is missed. It needs an idle Linux.
"""

import argparse
import itertools
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import serialize_message
from sal_ros.msg import CandidateArray, ObjectView, ProposalArray
from sensor_msgs.msg import CameraInfo, Image

from benchmarks.costs import enlarged
from benchmarks.tables import print_rows
from helpers.ros import Graph
from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.images import depth_for_storage
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import header_fields, info_fields, time_fields
from sal_ros.io.sources import open_source
from sal_ros.nodes.output.messages import build, image_message
from sal_ros.simulation.shots import film, orbit, table_top

RATE = 30.0  # Hz
OVERLOAD_RATE = 60.0
LEAST_PROCESSED = 0.99
MOST_MEMORY = {False: 450, True: 700}  # MB at the peak, without and with the networks
MOST_GROWTH = 0.10
MOST_LATENCY = 300  # ms
MOST_EXIT_TIME = 2.0  # seconds
SIMULATED_FRAMES = 120
TOPICS = {"color/camera_info": CameraInfo, "color/image_raw": Image, "depth/image_raw": Image}
STAMP_BYTES = slice(4, 12)  # the stamp in a serialised message that begins with a header


@dataclass
class Phase:
    """The measurements from a stretch of time at one input rate."""

    seconds: float
    sent: int = 0
    latencies: list[float] = field(default_factory=list)  # ms
    memory: list[float] = field(default_factory=list)  # resident MB, each second

    @property
    def output_rate(self) -> float:
        """The results received per second."""
        return len(self.latencies) / self.seconds


class Soak:
    """A `discovery_node` on a core of its own, with a camera that feeds it and subscribers."""

    def __init__(self, graph: Graph, frames: Iterable[Frame], core: int, learned: bool) -> None:
        self._graph, self._phase, ours = graph, Phase(0), os.sched_getaffinity(0)
        graph.use_default_transport()  # As on a robot, only the camera has our profile.
        os.sched_setaffinity(0, {core})  # A child inherits it.
        self.process = graph.start("discovery_node", output_dir="results", learned=learned)
        os.sched_setaffinity(0, ours)
        packed = [_serialised(frame) for frame in frames]
        self._frames = itertools.cycle(packed + packed[-2:0:-1])
        node = graph.node
        self._publishers = [node.create_publisher(kind, topic, 5) for topic, kind in TOPICS.items()]
        node.create_subscription(ProposalArray, "/discovery/proposals", self._on_proposals, 30)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        for kind, topic in [(CandidateArray, "candidates"), (ObjectView, "views")]:
            node.create_subscription(kind, f"/discovery/{topic}", lambda _: None, 10, raw=True)
        graph.wait_until(lambda: all(each.get_subscription_count() for each in self._publishers))

    def feed(self, rate: float, seconds: float) -> Phase:
        """Publish frames at `rate` Hz for so many seconds, and return the measurements."""
        self._phase = phase = Phase(seconds)
        camera = threading.Thread(target=self._film, args=(rate, phase), daemon=True)
        camera.start()
        self._graph.wait_until(lambda: not camera.is_alive(), timeout=2 * seconds + 60)
        if self.process.status is not None or not phase.latencies:
            sys.exit(f"The node gave no results:\n{self.process.output}")
        return phase

    def _film(self, rate: float, phase: Phase) -> None:
        start = time.monotonic()
        while time.monotonic() - start < phase.seconds and self.process.status is None:
            stamp = serialize_message(build(time_fields(time.time_ns())))[STAMP_BYTES]
            for publisher, message in zip(self._publishers, next(self._frames), strict=True):
                message[STAMP_BYTES] = stamp
                publisher.publish(bytes(message))
            phase.sent += 1
            time.sleep(max(start + phase.sent / rate - time.monotonic(), 0))

    def _on_proposals(self, message: Any) -> None:
        self._phase.latencies.append((time.time_ns() - stamp_ns(message)) / 1e6)

    def _on_diagnostics(self, message: Any) -> None:
        status = Path(f"/proc/{self.process.popen.pid}/status").read_text()
        self._phase.memory.append(int(status.partition("VmRSS:")[2].split()[0]) / 1024)


def _serialised(frame: Frame) -> list[bytearray]:
    """Serialise a frame's messages in advance, so that publishing takes little CPU time."""
    if frame.depth is None or frame.camera is None:
        sys.exit("The soak needs a sequence with depth.")
    header = build(header_fields(0, "camera"))
    messages = [
        build(info_fields(header, frame.camera, frame.color.shape)),
        image_message(header, frame.color),
        image_message(header, depth_for_storage(frame.depth)),
    ]
    return [bytearray(serialize_message(message)) for message in messages]


def _rows(
    steady: Phase, overload: Phase, exit_time: float, most_memory: int
) -> Iterator[tuple[str, str, str, bool]]:
    """Yield each measurement's name, value and target, and whether the target is met."""
    share = len(steady.latencies) / steady.sent
    yield (
        f"Frames processed, of {steady.sent:,} at {RATE:g} Hz",
        f"{share:.1%}",
        f"at least {LEAST_PROCESSED:.0%}",
        share >= LEAST_PROCESSED,
    )
    twentieths = np.array_split(steady.memory, min(20, len(steady.memory)))
    early, late = (part.mean() for part in (twentieths[len(twentieths) // 4 - 1], twentieths[-1]))
    yield (
        f"Resident memory after a quarter of {steady.seconds / 60:g} min, and at the end",
        f"{early:.0f} MB, {late:.0f} MB ({late / early - 1:+.1%})",
        f"within {MOST_GROWTH:.0%}",
        abs(late / early - 1) <= MOST_GROWTH,
    )
    peak = max(steady.memory)
    yield "Its peak", f"{peak:.0f} MB", f"under {most_memory} MB", peak < most_memory
    for phase in (steady, overload):
        latency = np.percentile(phase.latencies, 95)
        yield (
            f"p95 latency at {phase.sent / phase.seconds:.0f} Hz in, "
            f"{phase.output_rate:.0f} Hz out",
            f"{latency:.0f} ms",
            f"under {MOST_LATENCY} ms",
            bool(latency < MOST_LATENCY),
        )
    yield (
        "From SIGINT to exit, with the result saved",
        f"{exit_time:.1f} s",
        f"under {MOST_EXIT_TIME:g} s",
        exit_time < MOST_EXIT_TIME,
    )


def main() -> None:
    """Run the steady phase and the overload, print the table, and exit with 1 on a miss."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--overload-seconds", type=float, default=20)
    parser.add_argument("--large", action="store_true", help="enlarge the frames to 1280x720")
    parser.add_argument("--learned", action="store_true", help="use the pretrained networks")
    parser.add_argument("--input", type=Path, help="a sequence; by default the demo's scene")
    given = parser.parse_args()
    if given.input:
        frames = open_source(given.input).frames()
    else:
        frames = (shot.frame for shot in film(table_top(), orbit(SIMULATED_FRAMES)))
    own_core, *_, node_core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {own_core})

    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        sized = map(enlarged, frames) if given.large else frames
        soak = Soak(graph, sized, node_core, given.learned)
        steady = soak.feed(RATE, 60 * given.minutes)
        overload = soak.feed(OVERLOAD_RATE, given.overload_seconds)
        start = time.monotonic()
        if soak.process.interrupt() or not Path(folder, "results/run_0001/report.html").exists():
            sys.exit(f"The node did not end cleanly:\n{soak.process.output}")
        rows = list(_rows(steady, overload, time.monotonic() - start, MOST_MEMORY[given.learned]))

    print_rows(
        ["", "measured", "target", "met"],
        ([*cells, "yes" if is_met else "no"] for *cells, is_met in rows),
    )
    sys.exit(not all(is_met for *_, is_met in rows))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
