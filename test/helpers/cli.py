import contextlib
import io
import json
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from unittest import mock

import cv2
import pytest

from sal_ros.cli.main import main

COMMAND = [sys.executable, "-m", "sal_ros"]


def sal_ros(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def in_process(*arguments, status=0):
    """Like `sal_ros`, without the seconds that a process takes to start."""
    logger, out, err = logging.getLogger("sal_ros"), io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["sal-ros", *map(str, arguments)]),
        mock.patch.multiple(logger, handlers=[], propagate=True),
        mock.patch.dict(os.environ),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert (ending.value.code or 0) == status, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def refused(*arguments):
    """The last line of a command that is refused, run in this process."""
    return in_process(*arguments, status=1).stderr.splitlines()[-1]


def contents(folder):
    """Every file below a folder, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@contextlib.contextmanager
def copies_before_each_change(folder, parent):
    """Each is what a kill at that moment would leave."""
    copies = []

    def after_a_copy(change):
        def copy_and_change(*arguments, **options):
            copies.append(shutil.copytree(folder, parent / str(len(copies))))
            return change(*arguments, **options)

        return copy_and_change

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir", "write_bytes"):
            patch.setattr(type(folder), name, after_a_copy(getattr(type(folder), name)))
        yield copies


def refusal(*arguments, **options):
    """The one line that the command fails with."""
    (line,) = sal_ros(*arguments, status=1, **options).stderr.splitlines()
    return line


def read_json(path):
    return json.loads(path.read_text())


def sql(result, statement, *values):
    """Run one statement on a result's map, as another program would, and return its rows."""
    with contextlib.closing(sqlite3.connect(result / "map.sqlite")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_labels(result):
    return [
        cv2.imread(str(result / line["labels"]), cv2.IMREAD_UNCHANGED)
        for line in read_lines(result / "frames.jsonl")
    ]
