"""`sal-ros demo`: the real pipeline on a simulated recording."""

from pathlib import Path

from sal_ros.cli.job import Job
from sal_ros.cli.run import run_one
from sal_ros.cli.terminal import with_progress
from sal_ros.errors import InputError
from sal_ros.io.ownership import check_output
from sal_ros.io.result_files import earlier_run
from sal_ros.simulation.export import TRUE_POSES, write_frame_set
from sal_ros.simulation.shots import film, orbit, table_top

FRAMES = 40


def run_demo(out: Path, overwrite: bool) -> int:
    scene, earlier = out / "demo_scene", earlier_run(out)
    # The demo always gives the same result, so replacing its own loses nothing.
    overwrite = overwrite or bool(earlier and Path(earlier["input"]).name == scene.name)
    check_output(out, overwrite)
    if scene.exists() and not (scene / TRUE_POSES).exists():
        raise InputError(f"{scene} exists and is not the demo's. Choose another folder with --out.")
    write_frame_set(with_progress(film(table_top(), orbit(FRAMES)), "Rendering", FRAMES), scene)
    print(
        f"Rendered {FRAMES} frames of a table with {len(table_top().objects)} objects into {scene}."
    )
    return run_one(Job(scene, out, overwrite=overwrite))
