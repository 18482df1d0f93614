"""`sal-ros models`."""

from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.result_files import earlier_run, read_candidates


def write_models(result: Path, show: bool) -> None:
    if not earlier_run(result):
        raise InputError(f"{result} is no result folder. Give the --out folder of 'sal-ros run'.")
    try:
        from sal_ros.report import meshes
    except (ImportError, OSError) as error:
        raise InputError(
            f"This needs Open3D ({error}). In the sal_ros checkout, run: pip install '.[3d]'; "
            "on a bare Debian or Ubuntu also: apt install libegl1 libgl1 libgomp1 libusb-1.0-0"
        ) from error
    candidates = read_candidates(result)
    placed = [entry for entry in candidates if entry["box"]]
    if not placed:
        raise InputError(f"{result} has no candidate with a cloud. Run on a sequence with depth.")
    made = {}
    for entry in placed:
        folder = result / "candidates" / str(int(entry["id"]))
        if (mesh := meshes.mesh_cloud(folder / "points.ply", folder / "mesh.ply")) is not None:
            made[entry["id"]] = mesh
    print(f"Meshed {len(made)} of {len(placed)} clouds, as {result / 'candidates/ID/mesh.ply'}.")
    if show:  # Boxes in different frames cannot share a window.
        frame_id = placed[0]["box"]["frame_id"]
        meshes.show(
            [made[e["id"]] for e in placed if e["id"] in made and e["box"]["frame_id"] == frame_id]
        )
