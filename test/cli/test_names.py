"""What the commands print, and names that are not UTF-8 or hold control characters."""

import os
import re
import shutil

import numpy as np
import pytest

from helpers.cli import in_process, read_json, read_labels, read_lines, sal_ros
from sal_ros.io.folders.file_source import FileSource
from sal_ros.io.sources import open_source

NAME = os.fsdecode(b"caf\xe9 \x1b[31m\x07\r\n\xc2\x9b")
SHOWN = r"caf\udce9 \x1b[31m\x07\r\n\x9b"


def printed(done):
    text = done.stdout + done.stderr
    assert not re.search("[^ -~\n]", text), text
    return text


@pytest.fixture
def odd(short_set, tmp_path):
    """A recording whose folder and last frame have the odd name."""
    folder = shutil.copytree(short_set, tmp_path / NAME / NAME)
    for file in folder.glob("*/000005.png"):
        file.rename(file.with_stem(f"5{NAME}"))
    return folder


def test_run_evaluate_and_models(odd):
    out = odd.parent / f"{NAME} result"
    assert SHOWN in printed(in_process("run", odd, "--out", out, "--video", "--proposals", 5))
    assert (out / f"labels/5{NAME}.png").exists()
    assert r"caf\udce9" in (out / "report.html").read_text()
    assert SHOWN in printed(in_process("evaluate", out, "--truth", odd))
    assert SHOWN in printed(in_process("models", out))
    assert list(out.glob("candidates/*/mesh.ply"))

    video = (out / "overlay.mp4").rename(odd.parent / f"{NAME}.mp4")
    in_process("run", video, "--out", out, "--overwrite", "--every", 8)
    assert read_json(out / "run.json")["frames_read"] == 2


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_convert(odd, storage, short_result, tmp_path):
    bag = odd.parent / f"{NAME} #bag"
    assert SHOWN in printed(in_process("convert", odd, bag, "--storage", storage))
    in_process("run", bag, "--out", tmp_path / "out")
    assert np.array_equal(read_labels(tmp_path / "out"), read_labels(short_result))
    assert read_lines(tmp_path / "out/frames.jsonl")[-1]["source"].startswith(r"5caf\udce9")


def test_a_batch(odd):
    out = odd.parent / "out"
    done = sal_ros("run", odd, odd.parent / f"no {NAME}", "--out", out, "--end", 0.05, status=1)
    assert printed(done).startswith(f"{SHOWN}: {open_source(odd).summary} Detector: ")
    assert 'href="./caf%E9%20%1B%5B31m%07%0D%0A%C2%9B/report' in (out / "index.html").read_text()


def test_errors_warnings_and_listings(odd, tmp_path):
    (odd / f"color/5{NAME}.png").write_bytes(b"")
    for status, *command in [
        (3, "run", odd, "--out", tmp_path / "out", "--start", 0.4),
        (3, "saliency", odd / "color", "--out", odd.parent / "maps", "--method", "spectral"),
        (1, "run", odd / "absent", "--out", tmp_path / "none"),
        (0, "info", odd.parent),
    ]:
        assert SHOWN in printed(in_process(*command, status=status))


@pytest.mark.parametrize("command", [["run", "--out"], ["convert"]])
def test_the_summary_comes_first_and_late_warnings_last(command, short_set, tmp_path, monkeypatch):
    def readings(self):
        yield from whole(self)
        self.warnings.append("Known only at the end.")

    whole = FileSource.readings
    monkeypatch.setattr(FileSource, "readings", readings)
    done = in_process(command[0], short_set, *command[1:], tmp_path / "out", "--end", 0.05)
    assert done.stdout.startswith(open_source(short_set).summary)
    assert done.stderr.splitlines()[-1] == "Known only at the end."
