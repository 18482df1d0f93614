"""Runs one recording through discovery, from its input to its result folder."""

import contextlib
import dataclasses
import itertools
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sal_ros.cli.frame_loop import FrameLoop
from sal_ros.cli.outcome import Outcome
from sal_ros.cli.terminal import say, stop_requests, warn
from sal_ros.config import Config
from sal_ros.config.base import AUTO
from sal_ros.discovery import LOST, Discovery
from sal_ros.errors import InputError, message_of
from sal_ros.io.ignore_masks import read_ignore_masks
from sal_ros.io.results import claim, input_files
from sal_ros.io.results.files import (
    PROPOSALS,
    REPORT,
    VIDEO,
    earlier_run,
    has_corrections,
    read_candidates,
)
from sal_ros.io.results.folder import Checkpoint
from sal_ros.io.results.map_loading import load_map
from sal_ros.io.results.map_saving import check_apart_from_map
from sal_ros.io.source import Reading, ReadOptions, Skipped, Source
from sal_ros.io.sources import open_source
from sal_ros.report.pictures import FrameStrip
from sal_ros.report.placing import note_on_places
from sal_ros.report.recorder import Recorder
from sal_ros.report.video import OverlayVideo
from sal_ros.runtime.precompile import compiled, missing_kernels
from sal_ros.runtime.progress import activity, tracked

Readings = Iterator[Reading | Skipped]


@dataclass(frozen=True)
class Job:
    """One recording to process, with its result folder and the options of `sal-ros run`."""

    input: Path
    out: Path
    config: Config = dataclasses.field(default_factory=Config)
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    stills: bool = False
    proposals: int = 0
    video: bool = False
    overwrite: bool = False
    ignore: Path | None = None
    other_inputs: tuple[Path, ...] = ()  # Further files that the command reads and must not harm.
    map: Path | None = None
    in_batch: bool = False

    def __post_init__(self) -> None:
        if self.video and not self.config.output.whole_frames:
            raise InputError(
                "--video stores whole frames, which output.whole_frames=false forbids. "
                "Leave out one of the two."
            )

    @property
    def about(self) -> dict[str, Any]:
        """The entries for `run.json` that, with the settings and inputs, decide the result."""
        given = {
            name: value
            for name, value in vars(self.options).items()
            if value != getattr(ReadOptions, name)
        }
        return {
            "input": str(self.input.resolve()),
            "options": {
                name: value if isinstance(value, int | float) else str(value)
                for name, value in given.items()
            },
            "ignore": self.ignore and str(self.ignore.resolve()),
            "map": self.map and str(self.map.resolve()),
            "stills": self.stills,
            "proposals": self.proposals,
            "video": self.video,
        }

    @property
    def inputs(self) -> list[Path]:
        """The paths of all files and folders whose content affects the result."""
        models = self.config.proposals.models
        named = [self.input, self.ignore, self.map, models and Path(models)]
        named += vars(self.options).values()
        return [path for path in named if isinstance(path, Path)]

    def is_same_as(self, run: dict[str, Any]) -> bool:
        """Return whether the content of a `run.json` describes this job.

        A setting that the file lacks was added in a later version, and counts as its default.
        `learned: auto` accepts a result with or without the pretrained networks.
        """
        settings = Config(learned=False).by_name() | run.get("settings", {})
        if self.config.learned == AUTO:
            settings["learned"] = AUTO
        return all(run.get(key) == value for key, value in self.about.items()) and all(
            settings[name] == value for name, value in self.config.by_name().items()
        )

    @contextlib.contextmanager
    def holding_folder(self) -> Iterator[None]:
        """Check that the result folder endangers no input or map, and lock it for the block."""
        for path in (self.input, *self.other_inputs):
            input_files.check_apart(self.out, path)
        check_apart_from_map(self.out, self.map)
        with claim.writing_result(self.out):
            yield

    def check_output(self) -> None:
        """Raise InputError if writing the result would overwrite files that must be kept."""
        wanted = [name for name, on in ((VIDEO, self.video), (PROPOSALS, self.proposals)) if on]
        read = input_files.files_below([*self.inputs, *self.other_inputs])
        claim.check_output(self.out, self.overwrite, wanted, read)


def run_in_terminal(job: Job) -> int:
    """Run a job, print its outcome and return the exit status. Hold the folder's lock first."""
    outcome = process(job, on_open=say)
    for warning in outcome.warnings:
        warn(warning)
    say(outcome)
    if outcome.is_set_aside:
        return outcome.status
    entries = [] if job.stills else read_candidates(outcome.folder)
    if entries and all(each["triangulated"] or not each["box"] for each in entries):
        say(note_on_places(entries))
    say(f"Open {outcome.folder / REPORT} to see what was found.")
    return outcome.status


def process(job: Job, on_open: Callable[[str], None], frames_to_beat: int = 0) -> Outcome:
    """Run a job and return its outcome. The caller must hold the result folder's lock.

    `on_open` receives a line that says how the input is read, and which detector is in use. An
    incomplete result with fewer frames than `frames_to_beat` does not replace the earlier one.
    """
    job.check_output()
    earlier = load_map(job.map) if job.map else None
    discovery = Discovery(job.config, tracking=not job.stills, map=earlier, keep_stored_views=False)
    worlds = {keyframe.pose.world for keyframe in earlier.keyframes} if earlier else set()
    given_worlds = frozenset(world.name for world in worlds if not world.is_estimated)
    options = dataclasses.replace(job.options, earlier_worlds=given_worlds)
    source = open_source(job.input, job.config, options)
    fingerprint = input_files.fingerprint(job.inputs)
    readings = with_first_frame_read(_masked(source, job.ignore))
    on_open(f"{source.summary} {discovery.detector_summary}")
    compile_kernels()
    readings = tracked(readings, "Discovering", source.expected_readings)

    with stop_requests() as stop, claim.new_result(job.out) as place:
        input_files.mark_if_within(job.out, [job.input, *job.other_inputs])
        about = {**job.about, "input_fingerprint": fingerprint, "source": source.facts}
        about["start_time"] = source.start_time and source.start_time.isoformat()
        about |= {"in_batch": True} if job.in_batch else {}
        strip = FrameStrip(job.config.output, source.expected_readings)
        recorder = Recorder(place, discovery.config, about, job.proposals, strip, discovery.origin)
        video = OverlayVideo(recorder.folder.files) if job.video else None
        closing_video = contextlib.closing(video) if video else contextlib.nullcontext()
        with _saved_on_error(recorder, discovery, source), closing_video:
            (loop := FrameLoop(discovery, recorder, video, job.stills)).run(readings, stop)
        is_finished = not (stop.is_set() or source.losses)
        last, warnings = (
            Checkpoint.of(discovery, True),
            source.warnings + sorted(loop.warnings) + [LOST] * discovery.is_lost,
        )
        recorder.save(last, is_finished, losses=source.losses, warnings=warnings)
        outcome = Outcome.of_run(job.out, earlier_run(place) or {}, len(recorder.folder.store))
        if stop.is_set():
            outcome = dataclasses.replace(outcome, state="interrupted")
        if outcome.status and outcome.frames < frames_to_beat:
            raise InputError(
                f"Only {outcome.frames} frames were read, so the earlier result of "
                f"{frames_to_beat} is kept. Repair the input, or choose another folder."
            )
        if place != job.out and _is_worse_than_earlier(outcome, job):
            problem = (
                f"{outcome.problem} The earlier result is kept, "
                f"and the unfinished one is in {claim.set_aside(job.out)}."
            )
            return Outcome(job.out, outcome.state, problem=problem.strip(), is_set_aside=True)
    return outcome


def _is_worse_than_earlier(outcome: Outcome, job: Job) -> bool:
    """Return whether a run has ended so early that it must not replace the folder's result."""
    run = earlier_run(job.out) or {}
    if outcome.state == "interrupted":
        is_longer = run.get("frames_read", 0) > outcome.frames
        return bool(run.get("finished")) or is_longer or has_corrections(job.out)
    # Another recording may be cut off for good, and its result is then as whole as it can be.
    was_whole = bool(run.get("finished")) and run.get("input") == job.about["input"]
    return outcome.state == "unfinished" and was_whole


def compile_kernels(with_simulator: bool = False) -> None:
    """Compile the kernels that are not in the cache yet."""
    if missing := missing_kernels(with_simulator):
        list(tracked(compiled(missing), "Compiling", len(missing)))


@activity("Checking the first frames")
def with_first_frame_read(readings: Readings) -> Readings:
    """Read up to the first usable frame now, so that bad input fails before anything is written."""
    ahead = [next(readings)]
    while isinstance(ahead[-1], Skipped):
        ahead.append(next(readings))
    return itertools.chain(ahead, readings)


@contextlib.contextmanager
def _saved_on_error(recorder: Recorder, discovery: Discovery, source: Source) -> Iterator[None]:
    """Save the processed frames if the block raises, or remove the result if there are none."""
    try:
        yield
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # Saving may need the failed frame's memory.
        with contextlib.suppress(InputError, OSError):  # The disk may be what failed.
            if recorder.folder.frames_read:
                losses = [*source.losses, message_of(error)]
                recorder.save(
                    Checkpoint.of(discovery, True), False, losses=losses, warnings=source.warnings
                )
            else:
                claim.remove_result(claim.files_of_result(recorder.folder.path))
        raise


def _masked(source: Source, ignore: Path | None) -> Readings:
    masks = read_ignore_masks(ignore, source.camera_names) if ignore else {}
    for reading in source.readings():
        if isinstance(reading, Reading) and reading.frame.camera_name in masks:
            mask, own = masks[reading.frame.camera_name], reading.frame.ignore
            # `Frame` itself refuses a mask of the wrong shape.
            if own is not None and own.shape == mask.shape:
                mask = mask | own
            reading = reading._replace(frame=dataclasses.replace(reading.frame, ignore=mask))
        yield reading
