"""Implements `sal-ros demo`, which runs the real pipeline on a simulated recording."""

import dataclasses
import tempfile
from pathlib import Path

from sal_ros.cli.job import Job, compile_kernels, run_in_terminal
from sal_ros.cli.terminal import warn
from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.results.files import earlier_run
from sal_ros.io.results.input_files import files_below
from sal_ros.io.results.ownership import OwnedFiles, writing_to
from sal_ros.runtime.progress import tracked
from sal_ros.simulation.export import TRUE_POSES, write_frame_set
from sal_ros.simulation.shots import film, orbit, table_top

FRAMES = 40


def run_demo(out: Path, overwrite: bool) -> int:
    """Render the demo scene below `out`, discover its objects and return the exit status."""
    job = Job(out / "demo_scene", out, Config(learned=False), overwrite=overwrite)
    with job.holding_folder():
        # The demo always gives the same result, so replacing its own loses nothing.
        if (earlier := earlier_run(out)) and _is_of_a_demo(earlier, job):
            job = dataclasses.replace(job, overwrite=True)
        job.check_output()
        compile_kernels(with_simulator=True)
        _render_into(job.input)
        objects = len(table_top().objects)
        warn(f"Rendered {FRAMES} frames of a table with {objects} objects into {job.input}.")
        return run_in_terminal(job)


def _is_of_a_demo(run: dict, job: Job) -> bool:
    """Return whether `run.json` describes an earlier demo, even one whose folder was moved."""
    input = Path(run["input"])
    return input.name == job.input.name and job.is_same_as(run | {"input": job.about["input"]})


def _render_into(scene: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="sal_ros_") as scratch:
        fresh = Path(scratch).resolve()
        write_frame_set(tracked(film(table_top(), orbit(FRAMES)), "Rendering", FRAMES), fresh)
        names = [str(file.relative_to(fresh)) for file in files_below([fresh])]
        # Version 0.1.0 kept no list of its files, and recognised its scene by the true poses' file.
        files = OwnedFiles(scene, "scene", lambda _: names if (scene / TRUE_POSES).exists() else [])
        if scene.is_symlink() or (not files.present() and any(scene.glob("[!.]*"))):
            raise InputError(f"{scene} is not the demo's. Choose another folder with --out.")
        for name in names:
            files.check(name)
        with writing_to(scene):
            for name in names:
                files.write(name, (fresh / name).read_bytes())
