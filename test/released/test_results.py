"""Result folders and settings files that earlier releases really wrote still open whole.

Both results are of the demo's table, from our own simulator, and lack only their report.

- `0.1.0` is from commit 3b8f583: `run --proposals 8` on the demo's first six frames. Beside it are
  those frames' true labels, and the scores that its `evaluate` printed.
- `0.2.0` is from commit 00b09e3: the second of two visits with `second_visit`'s frames, between
  which candidate 1 was labelled. The paths in its `run.json` were made relative.
"""

import hashlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.cli import contents, in_process, read_json
from sal_ros import Config, Discovery, InputError, load_map, save_map
from sal_ros.io.images import read_color, read_image
from sal_ros.io.results.files import read_candidates, read_frame_lines
from sal_ros.io.settings import load_config
from sal_ros.localization.rgbd_image import RgbdImage
from sal_ros.nodes.launching.parameter_file import ParameterFile
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.shots import film, orbit, table_top

HERE = Path(__file__).parent
LABEL = "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}\N{RIGHT SINGLE QUOTATION MARK}s tin"
each_release = pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])


def copy_of(version, tmp_path):
    return shutil.copytree(HERE / version / "result", tmp_path / "released")


@pytest.fixture(scope="module")
def second_visit():
    return list(film(table_top(), orbit(8, sweep=0.08), zoom=0.4))


@each_release
def test_the_label_images_agree_with_the_views(version):
    folder = HERE / version / "result"
    labels = {
        line["frame"]: read_image(folder / line["labels"]) for line in read_frame_lines(folder)
    }
    candidates = read_candidates(folder)
    assert len(candidates) == 6
    for candidate in candidates:
        view = candidate["views"][0]
        x, y, width, height = view["roi"]
        own = labels[view["frame"]][y : y + height, x : x + width] == candidate["id"]
        assert np.array_equal(read_image(folder / view["mask"]) > 0, own)


@each_release
def test_the_map_has_all_that_the_result_lists(version, tmp_path, caplog):
    folder = copy_of(version, tmp_path)
    before = contents(folder)
    discovery = Discovery(map=load_map(folder))
    assert len(discovery.candidates()) == 6
    for entry in read_candidates(folder):
        known = discovery.candidate(entry["id"])
        assert (known.label, known.sightings) == (entry.get("label"), entry["sightings"])
        assert known.box.frame_id == entry["box"]["frame_id"]
        assert known.box.center == pytest.approx(entry["box"]["center"], abs=1e-4)
        assert known.box.size == pytest.approx(entry["box"]["size"], abs=1e-4)
        assert known.box.share_of(known.cloud.points, 0.01) > 0.95
        for view, listed in zip(known.views, entry["views"], strict=True):
            assert np.array_equal(view.image, read_color(folder / listed["image"]))
    assert not caplog.records  # A warning would say that something was lost or rebuilt.
    assert contents(folder) == before


def test_0_1_0_gets_the_scores_that_it_got_then(tmp_path):
    done = in_process("evaluate", copy_of("0.1.0", tmp_path), "--truth", HERE / "0.1.0/truth")
    scores, then = json.loads(done.stdout), read_json(HERE / "0.1.0/scores.json")
    assert {name: scores[name] for name in then} == then


def test_a_visit_goes_on_from_0_1_0_by_its_objects(shots, tmp_path):
    discovery = Discovery(map=load_map(copy_of("0.1.0", tmp_path)))
    for shot in shots[:8]:
        discovery.process(shot.frame)
    changes = {each.id: each.change.value for each in discovery.candidates()}
    assert changes == dict.fromkeys(range(1, 7), "unchanged")


def test_a_visit_goes_on_from_0_2_0_with_its_ids_and_its_label(second_visit, tmp_path):
    earlier, table, out = copy_of("0.2.0", tmp_path), tmp_path / "table", tmp_path / "out"
    write_frame_set(second_visit, table)
    np.savetxt(table / "poses.txt", [shot.pose.ravel() for shot in second_visit])
    in_process("run", table, "--map", earlier, "--out", out)
    changes = json.loads(in_process("diff", earlier, out, "--json").stdout)
    assert {kind: ids for kind, ids in changes.items() if ids} == {"unchanged": [1, 2, 3, 4, 5, 6]}
    labels = {each["id"]: each["label"] for each in read_candidates(out) if each["label"]}
    assert labels == {1: LABEL}
    assert read_json(out / "run.json")["visit"] == 3


def test_the_keyframes_of_0_2_0_locate_a_camera_without_poses(second_visit, tmp_path):
    discovery = Discovery(map=load_map(copy_of("0.2.0", tmp_path)))
    result = discovery.process(second_visit[0].frame)
    assert result.world_frame == "world"
    assert np.abs(result.pose - second_visit[0].pose).max() < 0.01


def test_the_objects_of_0_2_0_are_saved_again_with_their_values(tmp_path):
    earlier, again = copy_of("0.2.0", tmp_path), tmp_path / "again"
    save_map(Discovery(map=load_map(earlier)), again)
    with np.load(earlier / read_json(earlier / "map.json")["objects"][0]) as part:
        then = part["records"]
    now = load_map(again).objects.table.records
    for name in ("id", "center", "score", "time_seen"):
        assert np.array_equal(now[name], then[name])
    assert np.array_equal(now["network_score_sum"], then["verdict_sum"])


def test_a_keyframe_of_0_2_0_keeps_its_lightness_and_its_points(tmp_path):
    folder = copy_of("0.2.0", tmp_path)
    image = RgbdImage.of(load_map(folder).keyframes[0].picture)
    with np.load(folder / read_json(folder / "map.json")["keyframes"][0]["image"]) as part:
        assert np.abs(image.grey - part["grey"].astype(float)).mean() < 2
        is_usable = part["normals"].any(axis=2)
        assert image.surface.points[is_usable] == pytest.approx(
            part["points"][is_usable], abs=0.002
        )


@each_release
def test_a_map_is_whole_after_it_is_saved_in_place_of_its_result(version, tmp_path):
    folder = copy_of(version, tmp_path)
    then = load_map(folder)
    save_map(Discovery(map=then), folder, overwrite=True)
    assert [each.name for each in folder.glob("map*")] == ["map.sqlite"]
    now = load_map(folder)
    assert (now.next_id, len(now.keyframes)) == (then.next_id, len(then.keyframes))
    for old, new in zip(then.keyframes, now.keyframes, strict=True):
        assert (new.picture.color, new.picture.depth) == (old.picture.color, old.picture.depth)
        assert np.array_equal(new.pose.matrix, old.pose.matrix)
    assert now.objects.details.keys() == then.objects.details.keys()
    for id, old in then.objects.details.items():
        new = now.objects.details[id]
        assert (new.label, new.merged, new.seen_with) == (old.label, old.merged, old.seen_with)
        assert len(new.gallery.views) == len(old.gallery.views)
        assert new.fusion.cloud.points == pytest.approx(old.fusion.cloud.points, abs=1e-6)


@pytest.mark.parametrize("has_record", [True, False])
def test_overwriting_0_2_0_removes_its_map(frame_set, tmp_path, has_record):
    folder = copy_of("0.2.0", tmp_path)
    if has_record:  # Its paths were edited, which would block --overwrite.
        (folder / "run.json").unlink()
    else:
        shutil.rmtree(folder / ".sal_ros")
    in_process("run", frame_set, "--out", folder, "--overwrite", "--end", 0.05)
    assert [each.name for each in folder.glob("map*")] == ["map.sqlite"]


def test_0_2_0_without_its_parts_is_rebuilt(tmp_path, caplog):
    shutil.rmtree((folder := copy_of("0.2.0", tmp_path)) / "map")
    saved = load_map(folder)
    assert (len(saved.objects.details), saved.next_id, saved.keyframes) == (6, 7, ())
    assert "rebuilt from the candidates" in caplog.text and "keyframes" in caplog.text


def pickled(folder):
    """Return a part whose name fits its content, so that only the loader stands in the way."""
    np.savez(file := io.BytesIO(), records=np.array([print], object))
    name = f"map/{hashlib.sha256(file.getvalue()).hexdigest()[:32]}.npz"
    (folder / name).write_bytes(file.getvalue())
    return {"objects": [name]}


def emptied(folder):
    min(folder.glob("map/*")).write_bytes(b"")
    return {}


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (emptied, "is missing or has changed"),
        (pickled, "allow_pickle=False"),
        (lambda folder: {"next_id": 1}, "does not fit"),
        (lambda folder: {"format": 2}, "newer release"),
    ],
)
def test_a_damaged_map_of_0_2_0_is_refused(tmp_path, damage, reason):
    index = (folder := copy_of("0.2.0", tmp_path)) / "map.json"
    index.write_text(json.dumps(read_json(index) | damage(folder)))
    with pytest.raises(InputError, match=reason):
        load_map(folder)


@each_release
def test_the_default_settings_file_opens(version):
    config = load_config(file=HERE / version / "default.yaml")
    assert config.proposals.network and config.proposals.merge_tree
    assert config.saliency == Config().saliency


def test_a_copy_of_an_old_preset_keeps_its_meaning(tmp_path):
    assert load_config(file=HERE / "0.2.0/late-fusion.yaml") == load_config("late-fusion")
    (file := tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {proposals: {merge_tree: false}}}"
    )
    assert ParameterFile(file).values_for("/discovery")["proposals.network"] is False
    file.write_text("proposals: {merge_tree: false, network: true}")
    assert load_config(file=file) == Config().updated({"proposals.merge_tree": False})
