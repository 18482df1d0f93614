"""`sal-ros run` with several inputs, on this machine or on a Dask cluster."""

import contextlib
import dataclasses
import multiprocessing
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path

from sal_ros.cli.job import Job, Outcome, process
from sal_ros.cli.main import INTERRUPTED, REFUSED, prepare_process
from sal_ros.cli.terminal import DONE, INCOMPLETE, stop_requests
from sal_ros.errors import InputError
from sal_ros.io.ownership import check_page
from sal_ros.io.result_files import earlier_run, read_candidates, replace_atomically
from sal_ros.report.page import render_index

CONNECT_TIME = 10  # seconds
BY_SEVERITY = [DONE, INCOMPLETE, REFUSED, INTERRUPTED]


def run_batch(template: Job, inputs: list[Path], workers: int, scheduler: str) -> int:
    """Returns the worst exit status."""
    out, paths = template.out.resolve(), list(dict.fromkeys(path.resolve() for path in inputs))
    index = out / "index.html"
    check_page(index)
    out.mkdir(parents=True, exist_ok=True)
    jobs = [
        dataclasses.replace(template, input=path, out=out / name)
        for path, name in zip(paths, _folder_names(paths), strict=True)
    ]

    with _cluster(scheduler) if scheduler else ThreadPoolExecutor(workers) as executor:
        futures = {
            executor.submit(attempt if scheduler else _attempt_in_own_process, job): job
            for job in jobs
        }
        pending = set(futures)
        with stop_requests(on_stop=lambda: _stop(list(futures))):
            while pending := {future for future in pending if not future.cancelled()}:
                done, pending = wait(pending, timeout=0.2)
                for future in done:
                    print(_outcome(future, futures[future]), flush=True)
        outcomes = [_outcome(future, job) for future, job in futures.items()]
    replace_atomically(index, render_index(outcomes))
    print(f"Open {index} to see them all.")
    return max((outcome.status for outcome in outcomes), key=BY_SEVERITY.index)


def attempt(job: Job) -> Outcome:
    """Do a job unless it is done already. An unfinished result of the same job is done again."""
    prepare_process()
    earlier = earlier_run(job.out) or {}
    wanted = {**job.about, "settings": job.config.by_name()}
    is_same_job = all(earlier.get(key) == value for key, value in wanted.items())
    if is_same_job and earlier["finished"] and not job.overwrite:
        candidates = read_candidates(job.out)
        return Outcome(job.out, "finished earlier", earlier["frames_read"], len(candidates))
    return process(dataclasses.replace(job, overwrite=job.overwrite or is_same_job))


def _attempt_in_own_process(job: Job) -> Outcome:
    """So that a crash in a decoder takes no other job with it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(attempt, job).result()


def _outcome(future: Future, job: Job) -> Outcome:
    if future.cancelled() or isinstance(future.exception(), KeyboardInterrupt):
        return Outcome(job.out, "interrupted")
    if error := future.exception():
        problem = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
        return Outcome(job.out, "failed", problem=problem)
    return future.result()


def _stop(futures: list[Future]) -> None:
    for future in futures:
        future.cancel()
    for child in multiprocessing.active_children():
        child.terminate()  # It saves what it has.


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError(
            "--scheduler needs Dask. In the sal_ros checkout, run: pip install '.[cluster]'"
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
    """Each input's own name, with as much more of its path as tells it from the others."""
    names = [path.stem if path.is_file() else path.name for path in paths]
    for depth in range(1, max(len(path.parts) for path in paths)):
        counts = Counter(name.lower() for name in [*names, "index.html"])
        names = [
            "_".join(path.parts[1:][-depth:]) if counts[name.lower()] > 1 else name
            for path, name in zip(paths, names, strict=True)
        ]
    if len(set(names)) < len(names):
        raise InputError("Two inputs would share one result folder. Rename one of them.")
    return names
