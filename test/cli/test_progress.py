"""A command that takes a while says so on stderr, and leaves stdout to its results."""

import contextlib
import json
import os
import pty
import re
import subprocess
import threading

import pytest

from helpers.cli import COMMAND, in_process
from sal_ros import Discovery, edit
from sal_ros.cli import progress
from sal_ros.runtime.progress import Activity, activity, current_activity, tracked

SHOWN = os.environ | {progress.SWITCH: "1", "TERM": "xterm"}


def test_a_log_gets_lines_and_json_stays_whole(earlier):
    with edit(earlier):  # The command has to wait for this editor.
        command = subprocess.Popen(
            [*COMMAND, "edit", earlier, "--json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=SHOWN,
            text=True,
        )
        line = next(each for each in command.stderr if each.startswith("Waiting"))
    out, err = command.communicate()
    assert re.fullmatch(r"Waiting for another command: \d:\d\d\n", line)
    assert json.loads(out) == {"done": [], "edits": []} and "\x1b" not in err


def test_a_terminal_gets_one_line_that_is_erased_before_the_result(earlier):
    ours, theirs = pty.openpty()
    shown = b""
    with edit(earlier):
        command = subprocess.Popen(
            [*COMMAND, "edit", earlier, "--json"], stdout=theirs, stderr=theirs, env=SHOWN
        )
        os.close(theirs)
        while shown.count(b"Waiting for another command") < 2:
            shown += os.read(ours, 1000)
    with contextlib.suppress(OSError):  # Linux ends a terminal's output in this way.
        while more := os.read(ours, 1000):
            shown += more
    os.close(ours)
    status, _, result = shown.rpartition(b"\r\x1b[K")
    assert command.wait() == 0 and b"\n" not in status
    assert json.loads(result) == {"done": [], "edits": []}


def test_a_run_counts_its_frames(short_set, tmp_path, monkeypatch):
    process, is_shown, warn = Discovery.process, threading.Event(), progress.warn

    def wait_at_the_fourth(discovery, frame):
        assert frame.name != "000003" or is_shown.wait(60)
        return process(discovery, frame)

    def note(line):
        warn(line)
        if re.fullmatch(r"Discovering: [34] of 6, \d+:\d\d left", line):
            is_shown.set()

    monkeypatch.setattr(Discovery, "process", wait_at_the_fourth)
    for name, value in {"warn": note, "DELAY": 0, "LOG_PERIOD": 0.05}.items():
        monkeypatch.setattr(progress, name, value)
    monkeypatch.setenv(progress.SWITCH, "1")
    done = in_process("run", short_set, "--out", tmp_path)
    assert " of 6, " in done.stderr and "Discovering" not in done.stdout


def test_the_innermost_task_is_current_and_ends_with_an_error():
    before = current_activity()
    for number in tracked([5, 6], "Outer"):
        with pytest.raises(KeyError), activity("Inner"):
            raise KeyError(current_activity().name)
        now = current_activity()
        assert (now.name, now.done, now.total) == ("Outer", number - 5, 2)
    assert current_activity() is before


@pytest.mark.parametrize(
    ("done", "total", "line"),
    [
        (0, 8, "Task: 1:10"),
        (3, None, "Task: 3 in 1:10"),
        (9, 8, "Task: 9 in 1:10"),
        (2, 8, "Task: [#---] 2 of 8, 3:30 left"),
    ],
)
def test_the_line_says_what_is_known(done, total, line, monkeypatch):
    monkeypatch.setattr(progress, "_seconds_in", lambda _: 70)
    assert progress.describe(Activity("Task", total, done), bar_width=4) == line
