"""Which frame answers a request for the first one after a stamp."""

import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sal_ros import Discovery, Frame, InputError
from sal_ros.state.detected_frames import MOST_WAITING, DetectedFrames


@pytest.fixture(scope="module")
def result_at():
    result = Discovery().process(Frame(np.zeros((480, 640, 3), np.uint8)))

    def result_at(stamp, camera="", **fields):
        frame = dataclasses.replace(result.frame, stamp_ns=stamp, camera_name=camera)
        return dataclasses.replace(result, frame=frame, **fields)

    return result_at


def until(condition):
    while not condition():
        time.sleep(0.001)


def test_the_last_few_frames_answer_at_once(result_at):
    frames = DetectedFrames()

    def answers(*stamps):
        return [frames.first_after(stamp, None, 0).frame.stamp_ns for stamp in stamps]

    for stamp in range(10, 90, 10):
        frames.add(result_at(stamp))
    assert answers(0, 5, 49, 50, 79) == [80, 30, 50, 60, 80]
    frames.add(result_at(90, is_propagated=True))
    assert answers(5) == [80]
    with pytest.raises(InputError, match="No frame newer"):
        answers(80)
    frames.add(result_at(15))  # The clock was set back.
    with pytest.raises(InputError, match="No frame newer"):
        answers(20)


def test_the_latest_frame_answers_even_without_a_stamp(result_at):
    frames = DetectedFrames()
    frames.add(result_at(0))
    assert frames.first_after(0, None, 0).frame.stamp_ns == 0


def test_a_request_waits_for_a_detected_frame_of_its_camera(result_at):
    frames = DetectedFrames()
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(frames.first_after, 20, "wrist", 300)
        until(lambda: frames.is_awaited("wrist", 21))
        assert not frames.is_awaited("wrist", 20) and not frames.is_awaited("front", 21)
        frames.add(result_at(20, "wrist"))
        frames.add(result_at(21, "front"))
        frames.add(result_at(22, "wrist", is_propagated=True))
        frames.add(result_at(23, "wrist"))
        frames.add(result_at(24, "wrist"))
        assert answer.result().frame.stamp_ns == 23
    assert not frames.is_awaited("wrist", 25)
    assert frames.first_after(20, None, 0).frame.camera_name == "front"


def test_a_request_too_many_is_refused_and_so_are_all_at_the_end():
    frames = DetectedFrames()
    with ThreadPoolExecutor(MOST_WAITING + 1) as threads:
        answers = [threads.submit(frames.first_after, 1, "", 300) for _ in range(MOST_WAITING + 1)]
        until(lambda: any(each.done() for each in answers))
        frames.refuse("Closed.")
        assert sorted(str(each.exception()) for each in answers) == [
            f"{MOST_WAITING} requests are waiting for a frame. Ask later.",
            *["Closed."] * MOST_WAITING,
        ]


@pytest.mark.parametrize("timeout", [-1, np.nan, np.inf])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InputError, match="Give 0 to 3600"):
        DetectedFrames().first_after(0, None, timeout)
