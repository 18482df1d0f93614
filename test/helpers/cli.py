import json
import subprocess
import sys

import cv2

COMMAND = [sys.executable, "-m", "sal_ros"]


def sal_ros(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(*arguments, **options):
    """The one line that the command fails with."""
    (line,) = sal_ros(*arguments, status=1, **options).stderr.splitlines()
    return line


def read_json(path):
    return json.loads(path.read_text())


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_labels(result):
    return [
        cv2.imread(str(result / line["labels"]), cv2.IMREAD_UNCHANGED)
        for line in read_lines(result / "frames.jsonl")
    ]
