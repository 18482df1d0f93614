import os
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
import threadpoolctl

from sal_ros import Config, Discovery
from sal_ros.runtime.threads import SpareThreads

# Prints how many threads have had the processor for more than a few ticks of its clock.
BUSY_THREADS = """
import pathlib, sys, time
from sal_ros import Config, Discovery
from sal_ros.io.sources import open_source

def ticks():
    stats = pathlib.Path("/proc/self/task").glob("*/stat")
    return {stat: int(stat.read_text().rpartition(")")[2].split()[11]) for stat in stats}

frames = list(open_source(pathlib.Path(sys.argv[1])).frames())
config = Config(threads=int(sys.argv[2]))
discovery = Discovery(config.updated({"saliency.method": "spectral"}))
time.sleep(0.5)  # The libraries' threads spin for a while after they are made.
before = ticks()
for frame in frames:
    discovery.process(frame)
print(sum(count - before.get(stat, 0) > 3 for stat, count in ticks().items()))
"""


@pytest.mark.parametrize("threads", [1, 4])
def test_results_do_not_depend_on_threads(shots, tracked, threads):
    discovery = Discovery(Config(threads=threads))
    for shot, expected in zip(shots, tracked[1], strict=True):
        result = discovery.process(shot.frame)
        assert np.array_equal(result.labels, expected.labels)
        assert np.array_equal(result.pose, expected.pose)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")
@pytest.mark.parametrize("threads", [1, 2])
def test_no_more_threads_work_than_are_allowed(frame_set, threads):
    """With a saliency method that multiplies large matrices, which BLAS would spread."""
    command = [sys.executable, "-c", BUSY_THREADS, frame_set, str(threads)]
    assert 1 <= int(subprocess.check_output(command)) <= threads


def test_the_program_gets_its_libraries_pools_back(shots):
    before = cv2.getNumThreads(), threadpoolctl.threadpool_info()
    Discovery().process(shots[0].frame)
    assert (cv2.getNumThreads(), threadpoolctl.threadpool_info()) == before


def test_the_caller_does_what_no_spare_thread_has_begun_and_only_once():
    release, runs = threading.Event(), []
    with SpareThreads(2).tasks() as tasks:
        tasks.start(release.wait)
        task = tasks.start(lambda: runs.append(threading.current_thread()))
        task.result(), task.result()
        release.set()
    assert runs == [threading.current_thread()]


def test_no_task_outlives_its_block_after_an_error():
    has_begun, steps = threading.Event(), []

    def slow():
        has_begun.set()
        threading.Event().wait(0.05)
        steps.append("finished")

    def fail_meanwhile():
        with SpareThreads(2).tasks() as tasks:
            tasks.start(slow)
            has_begun.wait()
            raise KeyError

    with pytest.raises(KeyError):
        fail_meanwhile()
    assert steps == ["finished"]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_a_task_that_follows_another_gets_its_result(threads):
    with SpareThreads(threads).tasks() as tasks:
        assert tasks.start(abs, -2).then(float).then(str).result() == "2.0"
