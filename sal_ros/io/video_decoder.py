"""Decodes video files with PyAV, respecting their time stamps, orientation and colour space."""

import contextlib
import errno
import functools
import heapq
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter
import numpy as np

from sal_ros.data.frame import MOST_PIXELS, check_image_size
from sal_ros.errors import DamagedFrameError, InputError, raise_if_out_of_memory

LAST_UNSET_YEAR = 2000  # A clock that was never set starts in 1904, 1970 or 2000.
END_TOLERANCE = 0.5  # seconds; many containers only estimate their length
HDR_TRANSFERS = (16, 18)  # ITU-T H.273's codes for PQ and HLG
_TO_SRGB = ":out_transfer=iec61966-2-1:out_primaries=bt709"


class VideoFrame(NamedTuple):
    """One decoded frame. Call `picture` to convert it to RGB; a skipped frame saves that work."""

    number: int  # Frames that could not be decoded are counted too.
    stamp_ns: int  # counted from the first frame
    picture: Callable[[], np.ndarray]


class Orientation(NamedTuple):
    """The steps that turn a stored picture into the one that a player shows, in their order."""

    transposes: bool = False
    flips_x: bool = False
    flips_y: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Return a view of the image after these steps."""
        image = image.swapaxes(0, 1) if self.transposes else image
        return image[:: -1 if self.flips_y else 1, :: -1 if self.flips_x else 1]


class Video:
    """The colour track of a video file.

    Args:
        upright: Turn the pictures as the file's display matrix says.
        with_hidden: Also read the frames that an MP4's edit list hides from players.
    """

    def __init__(self, path: Path, upright: bool = True, with_hidden: bool = False) -> None:
        self.path, self._with_hidden = path, with_hidden
        self.losses: list[str] = []  # complete after reading
        with self._open() as container:
            stream = self._color_stream(container)
            check_image_size(stream.width, stream.height)
            self.has_depth_track = any(map(_is_depth, container.streams.video))
            rate = float(stream.average_rate or stream.guessed_rate or 0)
            self.fps = rate if 0 < rate < 1000 else None
            self.frame_count = _frame_count(container, stream)
            self.start_time = _start_time(stream.metadata | container.metadata)
        with self._open() as container:
            first = next(filter(None, _Decoding(container, self._color_stream(container))), None)
        if first is None:
            raise self._unreadable()
        self.is_hdr = first.color_trc in HDR_TRANSFERS
        self.orientation = _orientation(first) if upright else Orientation()
        size = first.width, first.height
        self.width, self.height = size[::-1] if self.orientation.transposes else size

    def frames(self, usual_fps: float) -> Iterator[VideoFrame]:
        """Yield the frames in order. `usual_fps` spaces them if the file has no times or rate."""
        period = round(1e9 / (self.fps or usual_fps))
        convert, origin, stamp, count = _Converter(self.orientation), None, -period, 0
        with self._open() as container:
            stream = self._color_stream(container)
            decoding = _Decoding(container, stream)
            for frame in decoding:
                ticks = frame.pts if decoding.has_true_pts else frame.dts
                stated_ns = None if ticks is None else round(ticks * stream.time_base * 10**9)
                origin = stated_ns if origin is None else origin
                since = -period if stated_ns is None or origin is None else stated_ns - origin
                stamp = since if since > stamp else stamp + period
                count += 1
                yield VideoFrame(decoding.number, stamp, functools.partial(convert, frame))
            if decoding.is_cut_off:
                self.losses = [f"{self.path.name} is cut off after {count} frames."]
            elif decoding.failures:
                self.losses = [
                    f"{decoding.failures} frame(s) of {self.path.name} could not be decoded."
                ]

    def _open(self) -> Any:
        options = {"ignore_editlist": "1"} if self._with_hidden else {}
        try:
            # FFmpeg would take what precedes a colon in a relative path for a protocol.
            name = str(self.path.absolute())
            return av.open(name, container_options=options, metadata_errors="replace")
        except av.FFmpegError as error:
            if error.errno in (errno.EACCES, errno.ENOENT):
                raise
            raise self._unreadable() from error

    def _color_stream(self, container: Any) -> Any:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise self._unreadable()
        stream = min(streams, key=_is_depth)
        stream.codec_context.thread_count = 1  # Leave the other cores to other programs.
        stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
        return stream

    def _unreadable(self) -> InputError:
        return InputError(
            f"{self.path} is damaged or holds no video that FFmpeg can decode. "
            "Copy it again, or convert it to H.264."
        )


def _start_time(metadata: dict[str, str]) -> datetime | None:
    """Return when a video was recorded, if its metadata say so."""
    # Apple's tag has the time zone, and survives an export, which renews `creation_time`.
    for name in ("com.apple.quicktime.creationdate", "creation_time"):
        for form in ("%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S.%f%z"):
            with contextlib.suppress(ValueError):
                time = datetime.strptime(metadata.get(name, ""), form)
                if time.year > LAST_UNSET_YEAR:
                    return time
    return None


class _Decoding:
    """One pass through a track, which goes on after damage and keeps count of what is lost."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream = container, stream
        self.has_true_pts = container.format.name != "avi"  # AVI stores only the decoding order.
        self.number = -1  # the number of the latest frame
        self.is_cut_off = False  # known only after the last packet
        self._rejected = self._skipped = 0

    @property
    def failures(self) -> int:
        return max(self._rejected, self._skipped)

    def __iter__(self) -> Iterator[Any]:
        # An MP4 has one packet per frame, so their times show which frames the decoder left out.
        is_mp4, has_frames = _is_mp4(self._container), False
        awaited: list[int] = []
        for packet in self._packets():
            if is_mp4 and packet is not None and packet.pts is not None and not packet.is_discard:
                heapq.heappush(awaited, packet.pts)
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError as error:
                raise_if_out_of_memory(error)
                self._rejected += 1
                continue
            for frame in frames:
                passed = 0
                while awaited and frame.pts is not None and awaited[0] <= frame.pts:
                    heapq.heappop(awaited)
                    passed += 1
                self.number += max(passed, 1)
                # A trimmed file may begin with frames that refer to what was trimmed.
                self._skipped += max(passed - 1, 0) * has_frames
                has_frames = True
                yield frame

    def _packets(self) -> Iterator[Any]:
        """Yield the track's packets, and then None, which drains the decoder."""
        container, stream = self._container, self._stream
        count, end = 0, 0.0
        for packet in _readable_packets(container):
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((ticks + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                count += 1
                yield packet
        if _is_mp4(container):
            self.is_cut_off = count < len(stream.index_entries)
        else:  # The sound may go on after the last picture. Only AVI states its number of frames.
            stated = max((container.duration or 0) / av.time_base, stream.frames * stream.time_base)
            self.is_cut_off = end < stated - END_TOLERANCE
        yield None


class _Converter:
    """Converts frames to upright 8-bit RGB, and those in HDR to sRGB's range and primaries."""

    def __init__(self, orientation: Orientation) -> None:
        self._orientation = orientation
        self._graph: Any = None  # This is kept because building a graph for HDR takes seconds.
        self._form: tuple[object, ...] = ()

    def __call__(self, frame: Any) -> np.ndarray:
        form = frame.width, frame.height, frame.format.name, frame.color_trc
        try:
            if form != self._form:
                self._graph, self._form = _conversion_graph(frame), form
            self._graph.push(frame)
            return self._orientation.apply(self._graph.pull().to_ndarray())
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            raise DamagedFrameError(
                f"The video frame cannot be converted to RGB: {error.strerror}. "
                "Convert the video to H.264."
            ) from error


def _conversion_graph(frame: Any) -> Any:
    graph = av.filter.Graph()
    form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
    is_hdr = frame.color_trc in HDR_TRANSFERS
    graph.link_nodes(
        graph.add("buffer", form),
        # Transfer curves other than HDR's are marked unknown, because the scaler refuses some.
        graph.add("setparams", f"color_trc={'auto' if is_hdr else 'unknown'}"),
        graph.add("scale", "threads=1" + _TO_SRGB * is_hdr),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph


def _readable_packets(container: Any) -> Iterator[Any]:
    """Yield the packets of all tracks, up to the end or to damage that hides the rest."""
    try:
        yield from (packet for packet in container.demux() if packet.size)
    except (av.FFmpegError, IndexError):  # PyAV raises IndexError if damage looks like a track.
        return


def _frame_count(container: Any, stream: Any) -> int:
    if _is_mp4(container):
        return sum(not entry.is_discard for entry in stream.index_entries)
    return sum(packet.stream.index == stream.index for packet in _readable_packets(container))


def _is_mp4(container: Any) -> bool:
    return "mp4" in container.format.name.split(",")


def _is_depth(stream: Any) -> bool:
    """Return whether a track has the title that an Azure Kinect's recorder gives its depth."""
    return stream.metadata.get("title") == "DEPTH"


def _orientation(frame: Any) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
