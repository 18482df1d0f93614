"""Implements `sal-ros run` with several inputs, on this machine or on a Dask cluster."""

import contextlib
import dataclasses
import multiprocessing
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from sal_ros.cli import terminal
from sal_ros.cli.batch_index import BatchIndex
from sal_ros.cli.job import Job, process
from sal_ros.cli.outcome import Outcome
from sal_ros.cli.terminal import prepare_process, say, stop_requests, warn
from sal_ros.errors import InputError, message_of
from sal_ros.io.results import input_files
from sal_ros.io.results.files import INDEX, RUN, earlier_run, has_corrections
from sal_ros.io.results.locks import locked
from sal_ros.runtime.missing_packages import how_to_add
from sal_ros.runtime.progress import tracked

CONNECT_TIME = 10  # seconds
BY_SEVERITY = [terminal.DONE, terminal.INCOMPLETE, terminal.REFUSED, terminal.INTERRUPTED]

# A job's outcome, and the lines that the job could not print itself.
Ending = tuple[Outcome, list[str]]


def run_batch(template: Job, inputs: list[Path], workers: int, scheduler: str) -> int:
    """Run a copy of `template` for each input, write the index and return the worst exit status.

    The jobs run on the Dask cluster at `scheduler` if one is given, and otherwise in `workers`
    local processes at a time.
    """
    out, jobs = template.out.resolve(), _jobs(template, inputs)
    with locked(out):
        index = BatchIndex(out)
        with _cluster(scheduler) if scheduler else ThreadPoolExecutor(workers) as executor:
            attempt = _attempt_on_cluster if scheduler else _attempt_in_own_process
            futures = {executor.submit(attempt, job): job for job in jobs}
            with stop_requests(on_stop=lambda: _stop(list(futures))) as stop:
                _print_as_they_end(futures)
            outcomes = {job.input: _ending(future, job)[0] for future, job in futures.items()}
        say(f"Open {index.write(outcomes)} to see them all.")
    worst = max((outcome.status for outcome in outcomes.values()), key=BY_SEVERITY.index)
    return terminal.INTERRUPTED if stop.is_set() else worst


def _jobs(template: Job, inputs: list[Path]) -> list[Job]:
    out, paths = template.out.resolve(), list(dict.fromkeys(path.resolve() for path in inputs))
    # No job may harm another's input.
    near = [path for path in paths if path.is_relative_to(out) or out.is_relative_to(path)]
    jobs = []
    for path, name in zip(paths, _folder_names(paths), strict=True):
        folder = out / name
        others = [each for each in near if each.is_relative_to(folder) or each in folder.parents]
        protected = (*template.other_inputs, *others)
        jobs.append(
            dataclasses.replace(
                template, input=path, out=folder, other_inputs=protected, in_batch=True
            )
        )
    return jobs


def _print_as_they_end(futures: dict[Future, Job]) -> None:
    for future in tracked(_as_they_end(set(futures)), "Running the inputs", len(futures)):
        outcome, lines = _ending(future, futures[future])
        for line in lines:
            say(line)
        for warning in outcome.warnings:
            warn(f"{outcome.folder.name}: {warning}")
        say(outcome)


def _as_they_end(pending: set[Future]) -> Iterator[Future]:
    while pending := {future for future in pending if not future.cancelled()}:
        done, pending = wait(pending, timeout=0.2)
        yield from done


def _ending(future: Future, job: Job) -> Ending:
    if future.cancelled() or isinstance(future.exception(), KeyboardInterrupt):
        return Outcome(job.out, "interrupted"), []
    if error := future.exception():
        return _failure(job, error), []
    return future.result()


def _failure(job: Job, error: BaseException) -> Outcome:
    return Outcome(job.out, "failed", problem=message_of(error))


def _attempt_in_own_process(job: Job) -> Ending:
    """Run a job in a new process, so that a crash in a decoder ends no other job."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        return pool.submit(_attempt, job, say).result(), []


def _attempt_on_cluster(job: Job) -> Ending:
    lines: list[str] = []
    return _attempt(job, lines.append), lines


def _end_with_parent() -> None:
    """Exit when the parent does, or the job of a killed batch would keep its folder locked."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(terminal.INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _attempt(job: Job, tell: Callable[[str], None]) -> Outcome:
    """Run a job unless it has finished earlier and its input has not changed since."""
    prepare_process()
    try:
        with job.holding_folder():
            run, stored, frames_to_beat = earlier_run(job.out), Outcome.on_disk(job.out), 0
            if run and job.is_same_as(run) and not job.overwrite:
                if stored and run["finished"] and not _input_has_changed(job, run):
                    return dataclasses.replace(stored, state="finished earlier")
                if has_corrections(job.out):
                    raise InputError(
                        f"{job.out} is unfinished or its input has changed, but it holds "
                        "corrections. Choose another folder, or add --overwrite to discard them."
                    )
                job, frames_to_beat = dataclasses.replace(job, overwrite=True), run["frames_read"]
            return process(
                job, lambda line: tell(f"{job.out.name}: {line}"), frames_to_beat=frames_to_beat
            )
    except InputError as error:  # Dask cannot transfer an exception whose text is not UTF-8.
        return _failure(job, error)


def _input_has_changed(job: Job, run: dict[str, Any]) -> bool:
    if "input_fingerprint" in run:
        return run["input_fingerprint"] != input_files.fingerprint(job.inputs)
    # Version 0.1.0 kept no fingerprint.
    return input_files.has_changed_since(job.inputs, (job.out / RUN).stat().st_mtime_ns)


def _stop(futures: list[Future]) -> None:
    for future in futures:
        future.cancel()
    for child in multiprocessing.active_children():
        child.terminate()  # On SIGTERM a job saves what it has processed.


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError(
            f"--scheduler needs Dask. {how_to_add('cluster', 'distributed')}"
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIME)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or leave out --scheduler."
        ) from error
    with client:
        yield client.get_executor(pure=False)


def _folder_names(paths: list[Path]) -> list[str]:
    """Name each result folder after its input, adding parent folders until the names differ."""
    names = [path.stem if path.is_file() else path.name for path in paths]
    for depth in range(1, max(len(path.parts) for path in paths)):
        counts = Counter(name.lower() for name in [*names, INDEX])
        names = [
            "_".join(path.parts[1:][-depth:]) if counts[name.lower()] > 1 else name
            for path, name in zip(paths, names, strict=True)
        ]
    if len(set(names)) < len(names):
        raise InputError("Two inputs would share one result folder. Rename one of them.")
    return names
