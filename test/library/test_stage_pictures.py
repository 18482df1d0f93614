import re
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_script_draws_each_picture_that_the_page_shows(shots, tmp_path):
    runpy.run_path(str(DOCS / "stage_pictures.py"))["write_pictures"](shots[:5], tmp_path)
    shown = set(re.findall(r"stages/(\w+\.jpg)", (DOCS / "method.md").read_text(encoding="utf-8")))
    for folder in (tmp_path, DOCS / "stages"):
        assert {file.name for file in folder.iterdir()} == shown
