"""Implements `sal-ros models`, which turns the candidates' point clouds into meshes."""

from pathlib import Path

from sal_ros.cli.terminal import say
from sal_ros.errors import InputError
from sal_ros.io.results.claim import files_of_result, reading_result
from sal_ros.io.results.files import MESH, earlier_run, read_candidates
from sal_ros.io.results.ownership import writing_to
from sal_ros.runtime.missing_packages import how_to_add
from sal_ros.runtime.progress import activity, tracked


def write_models(result: Path, show: bool) -> None:
    """Write a mesh beside each candidate's cloud in a result, and with `show` open a viewer."""
    with reading_result(result):
        if not earlier_run(result):
            raise InputError(f"{result} is no result folder. Give the --out folder of 'run'.")
        try:
            from sal_ros.report import meshes
        except (ImportError, OSError) as error:
            raise InputError(
                f"This needs Open3D ({error}). {how_to_add('3d', 'open3d')}; "
                "on a bare Debian or Ubuntu also: apt install libegl1 libgl1 libgomp1 libusb-1.0-0"
            ) from error
        placed = [entry for entry in read_candidates(result) if entry["box"] and entry["points"]]
        if not placed:
            raise InputError(
                f"{result} has no candidate with a cloud. Run on a sequence with depth."
            )
        files, made = files_of_result(result), {}
        names = {entry["id"]: f"candidates/{int(entry['id'])}/{MESH}" for entry in placed}
        for name in names.values():
            files.check(name)
        for id, name in tracked(names.items(), "Meshing"):
            if (mesh := meshes.mesh_cloud((result / name).with_name("points.ply"))) is not None:
                with writing_to(result):
                    files.write(name, meshes.encode_mesh(mesh))
                made[id] = mesh if show else None  # Those of a large map would fill memory.
    say(f"Meshed {len(made)} of {len(placed)} clouds, as {result / 'candidates/ID' / MESH}.")
    if show:  # Boxes in different coordinate frames cannot share a window.
        frame_id = placed[0]["box"]["frame_id"]
        shown = [e["id"] for e in placed if e["id"] in made and e["box"]["frame_id"] == frame_id]
        with activity(""):
            meshes.show([made[id] for id in shown])
