import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from helpers.cli import read_json

ROOT = Path(__file__).parents[2]
NO_CACHES = shutil.ignore_patterns("__pycache__")
# Without the working folder, and ahead of any other install.
FROM_FOLDER = """
import sys
sys.path[0] = folder = sys.argv.pop(1)
import sal_ros
sal_ros.__path__ = [f"{folder}/sal_ros"]
from sal_ros.cli.main import main
assert sal_ros.__file__.startswith(folder)
main()
"""


def test_the_wheel_holds_the_whole_package_and_runs(frame_set, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    package = shutil.copytree(ROOT / "sal_ros", source / "sal_ros", ignore=NO_CACHES)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = source.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    assert files(site / "sal_ros") == files(package)
    run = ["run", frame_set, "--out", tmp_path / "out", "--preset", "close-range"]
    subprocess.run([sys.executable, "-c", FROM_FOLDER, site, *run], check=True)
    assert len(read_json(tmp_path / "out/candidates.json")["candidates"]) == 6
    assert (tmp_path / "out/report.html").exists()
