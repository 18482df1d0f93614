"""Poses in UTM give the same result as poses near the origin, to the millimetre."""

import csv
import shutil

import numpy as np
import open3d
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from helpers.cli import in_process, read_json
from sal_ros import Discovery, load_map

UTM = np.array([431250.0, 5411830.0, 250.0])


@pytest.fixture(scope="module")
def results(short_set, shots, tmp_path_factory):
    """Near the origin and in UTM, both from matrices with six decimals."""
    outs = []
    for origin in (0 * UTM, UTM):
        folder = shutil.copytree(short_set, tmp_path_factory.mktemp("posed") / "frames")
        poses = np.array([shot.pose for shot in shots[:6]])
        poses[:, :3, 3] += origin
        np.savetxt(folder / "poses.txt", poses.reshape(-1, 16), fmt="%.6f")
        outs.append(folder.with_name("result"))
        in_process("run", folder, "--out", outs[-1])
    return outs


def entries(result):
    return {each["id"]: each for each in read_json(result / "candidates.json")["candidates"]}


def cloud(result, id):
    return np.asarray(
        open3d.io.read_point_cloud(str(result / entries(result)[id]["points"])).points
    )


def assert_same_extent(far, near):
    for end in (np.min, np.max):
        assert end(far - UTM, axis=0) == pytest.approx(end(near, axis=0), abs=0.001)


def exported(result, format):
    in_process("export", result, "--format", format, "--out", out := result.with_name(format))
    return out


def test_boxes_clouds_and_the_reloaded_map(results):
    near, far = results
    assert len(entries(near)) > 3 and entries(near).keys() == entries(far).keys()
    reloaded = Discovery(map=load_map(far))
    for id, entry in entries(near).items():
        box, loaded = entries(far)[id]["box"], reloaded.candidate(id)
        for center in (box["center"], loaded.box.center):
            assert center - UTM == pytest.approx(entry["box"]["center"], abs=0.001)
        assert box["size"] == pytest.approx(entry["box"]["size"], abs=0.001)
        assert_same_extent(cloud(far, id), cloud(near, id))
        assert_same_extent(loaded.cloud.points, cloud(near, id))
        assert b"property float x" in (near / entry["points"]).read_bytes()


def test_csv_and_mcap(results):
    near, far = results
    for row in csv.DictReader(exported(far, "csv").read_text("utf-8-sig").splitlines()):
        center = [float(row[f"{axis}_m"]) for axis in "xyz"]
        assert center == entries(far)[int(row["id"])]["box"]["center"]
    with exported(far, "mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        (message,) = (each.decoded_message for each in reader.iter_decoded_messages(["/cloud"]))
    kinds = {6: "<u4", 7: "<f4", 8: "<f8"}
    layout = {each.name: (kinds[each.datatype], each.offset) for each in message.fields}
    rows = np.frombuffer(message.data, np.dtype(layout))
    for id in entries(near):
        points = np.column_stack([rows[axis] for axis in "xyz"])[rows["label"] == id]
        assert_same_extent(points, cloud(near, id))


def test_rerun_counts_from_an_origin_that_it_names(results):
    from rerun.chunk import RrdReader

    near, far = results
    columns = {}
    for chunk in RrdReader(exported(far, "rerun")).stream():
        batch = chunk.to_record_batch()
        columns |= {(chunk.entity_path, name): batch[name] for name in batch.column_names}
    ((text,),) = columns["/world/origin", "TextDocument:text"].to_pylist()
    origin = np.array([float(word.strip(",")) for word in text.split()[1:4]])
    for id in entries(near):
        (points,) = columns[f"/world/objects/{id}/cloud", "Points3D:positions"].to_pylist()
        assert_same_extent(origin + points, cloud(near, id))


def test_a_mesh_lies_on_its_cloud(results):
    from sal_ros.report.meshes import mesh_cloud

    id, entry = next(iter(entries(results[1]).items()))
    vertices = np.asarray(mesh_cloud(results[1] / entry["points"]).vertices)
    distances = np.linalg.norm(vertices[::20, None] - cloud(results[1], id), axis=2).min(axis=1)
    assert np.median(distances) < 0.005
