"""`run --map`, `diff`, and bags with several cameras."""

import json
import shutil

import cv2
import numpy as np
import pytest

from helpers import bags
from helpers.cli import contents, in_process, read_json, read_labels, read_lines, refused, sql
from helpers.missions import four_things
from helpers.stage import can


def film(path, world, cameras=None, frames=10):
    """`cameras` has their bearings."""
    messages, cameras = [], cameras or {"camera": world.bearing}
    for number in range(frames):
        stamp = bags.SECOND + number * bags.PERIOD
        for name, world.bearing in cameras.items():
            moment, optical = world.shoot(), f"{name}_optical"
            frame = moment.frame
            messages += [
                ("/tf", bags.tf("map", optical, moment.pose, stamp)),
                (
                    f"/{name}/color/camera_info",
                    bags.info(frame.camera, frame.color.shape, stamp, optical),
                ),
                (f"/{name}/color/image_raw", bags.image(frame.color, "rgb8", stamp, optical)),
                (
                    f"/{name}/depth/image_raw",
                    bags.image(bags.millimetres(frame), "16UC1", stamp, optical),
                ),
            ]
    return bags.write_bag(path, messages)


def listed(result):
    return {each["id"]: each for each in read_json(result / "candidates.json")["candidates"]}


def ids_by_place(result, things):
    boxes = {
        id: each["box"]["center"] for id, each in listed(result).items() if each["state"] != "gone"
    }
    assert len(boxes) == len(things)
    return {
        number: next(id for id in boxes if np.linalg.norm(boxes[id] - thing.center) < 0.03)
        for number, thing in things.items()
    }


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("visits"), four_things()
    in_process(
        "run", film(folder / "bag", world), "--world-frame", "map", "--out", folder / "monday"
    )
    return folder / "monday", ids_by_place(folder / "monday", world.things)


@pytest.fixture(scope="module")
def rearranged(tmp_path_factory):
    world = four_things()
    things, world.bearing = world.things, 0.2
    things[1], things[5] = things[1].moved((-0.08, 0.25, 0)), can((150, 60, 170), 0.3, -0.2)
    del things[3]
    return film(tmp_path_factory.mktemp("rearranged") / "bag", world, frames=12), things


@pytest.fixture
def copy(monday, tmp_path):
    return shutil.copytree(monday[0], tmp_path / "copy")


def edit(path, change):
    content = read_json(path)
    change(content)
    path.write_text(json.dumps(content))


def without_its_map(folder):
    (folder / "map.sqlite").unlink()


@pytest.mark.parametrize(
    "prepare", [lambda folder: None, without_its_map], ids=["whole", "rebuilt"]
)
def test_a_second_run_keeps_the_ids_and_diff_tells_the_changes(
    monday, copy, rearranged, tmp_path, prepare
):
    (bag, things), old, out = rearranged, monday[1], tmp_path / "tuesday"
    prepare(copy)
    edit(
        copy / "candidates.json", lambda c: [e.update(label="<i>can</i>") for e in c["candidates"]]
    )
    before = contents(copy)
    in_process("run", bag, "--world-frame", "map", "--map", copy, "--out", out)
    new = ids_by_place(out, things)
    assert new[5] > max(each.max() for each in read_labels(copy))
    has_keyframes = (copy / "map.sqlite").exists()  # Without them, nothing shows the empty place.
    assert json.loads(in_process("diff", copy, out, "--json").stdout) == {
        "added": [new[5]] * has_keyframes,
        "first_seen": [new[5]] * (not has_keyframes),
        "gone": [old[3]],
        "moved": [old[1]],
        "unchanged": sorted([old[2], old[4]]),
        "not_seen": [],
    }
    table = in_process("diff", copy, out).stdout
    assert "by 26 cm" in table and "2 unchanged, 0 not seen." in table
    assert f"{has_keyframes:d} added, 1 gone, 1 moved, {not has_keyframes:d} first seen" in table
    assert contents(copy) == before

    for id in (old[1], old[3]):
        entry, earlier = listed(out)[id], listed(copy)[id]["views"][0]["image"]
        assert (out / entry["before"]["image"]).read_bytes() == (copy / earlier).read_bytes()
        assert (out / entry["after"]["image"]).exists()
    page = (out / "report.html").read_text()
    assert f'alt="Candidate {old[1]}, before"' in page and f'alt="Candidate {old[3]}, now"' in page
    assert (f'alt="Candidate {new[5]}, before"' in page) == has_keyframes
    assert "&lt;i&gt;can" in page and "<i>" not in page
    assert "did not go on from" in refused("diff", out, copy)


def cut(name, length=-20):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:length])


def changed(statement):
    return lambda folder: sql(folder, statement)


def with_a_flipped_bit(folder):
    content = bytearray((folder / "map.sqlite").read_bytes())
    ((cloud,),) = sql(folder, "SELECT cloud FROM objects LIMIT 1")
    content[next(at for start in (500, 600) if (at := content.find(cloud[start:][:32])) > 0)] ^= 1
    (folder / "map.sqlite").write_bytes(content)


def newer(name):
    return lambda folder: edit(folder / name, lambda content: content.update(format=2))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        *((cut("map.sqlite", length), "map.sqlite cannot be read") for length in (0, 50, -5000)),
        (cut("candidates.json"), "candidates.json is missing or is no JSON"),
        (with_a_flipped_bit, "a row of objects in map.sqlite has changed"),
        (changed("UPDATE meta SET value = 1 WHERE name = 'next_id'"), "has changed"),
        (changed("UPDATE keyframes SET visit = 7"), "has changed"),
        (changed("DELETE FROM meta WHERE name = 'next_id'"), "'next_id' is missing"),
        (changed("DELETE FROM objects WHERE id = 1"), "3 rows of objects in place of 4"),
        (changed("DROP TABLE objects"), "no such table"),
        (changed("UPDATE meta SET value = 2 WHERE name = 'format'"), "newer release"),
        (lambda folder: (folder / "run.json").unlink(), "holds no result"),
        *((newer(name), "newer release") for name in ("run.json", "candidates.json")),
    ],
)
def test_a_damaged_or_newer_map_is_refused_and_left_as_it_is(copy, rearranged, damage, reason):
    damage(copy)
    before, out = contents(copy), copy.parent / "out"
    assert reason in refused("run", rearranged[0], "--map", copy, "--out", out)
    assert contents(copy) == before and not out.exists()


def test_a_link_among_its_pictures_is_not_followed(copy, rearranged, tmp_path):
    secret, picture = tmp_path / "secret.png", next(copy.glob("candidates/*/view_*0.png"))
    cv2.imwrite(str(secret), 255 - cv2.imread(str(picture)))
    picture.unlink()
    picture.symlink_to(secret)
    done = in_process("run", rearranged[0], "--end", 0.2, "--map", copy, "--out", tmp_path / "out")
    assert "lacks 1 of its pictures" in done.stderr
    assert secret.read_bytes() not in contents(tmp_path / "out").values()


def test_the_earlier_result_cannot_be_the_output(copy, rearranged):
    for out in (copy, copy / "next"):
        assert "left as it is" in refused(
            "run", rearranged[0], "--map", copy, "--out", out, "--overwrite"
        )


@pytest.fixture(scope="module")
def two_cameras(tmp_path_factory):
    cameras = {"front": 0.0, "side": 1.2}
    return film(tmp_path_factory.mktemp("cell") / "bag", four_things(), cameras, frames=12)


def test_a_bag_s_cameras_share_one_map(two_cameras, tmp_path):
    (tmp_path / "masks").mkdir()
    cv2.imwrite(str(tmp_path / "masks/Side.PNG"), np.tile(np.uint8([255, 0]).repeat(160), (240, 1)))
    out = tmp_path / "out"
    assert "front.png, side.png" in refused(
        "run", two_cameras, "--out", out, "--ignore", tmp_path / "masks/Side.PNG"
    )
    done = in_process("run", two_cameras, "--out", out, "--ignore", tmp_path / "masks")
    assert (
        "cameras: front (/front/color/image_raw), side" in done.stdout
        and "TF, in map" in done.stdout
    )
    ids, lines = ids_by_place(out, four_things().things), read_lines(out / "frames.jsonl")
    assert [line["camera"] for line in lines] == ["front", "side"] * 12
    front, side = read_labels(out)[-2:]
    assert {0} < set(np.unique(side)) < set(np.unique(front)) == {0, *ids.values()}
    assert not side[:, :160].any()


def test_a_camera_without_tf_or_depth_does_not_stop_the_others(tmp_path):
    world, messages = four_things(), []
    for number in range(8):
        moment, stamp = world.shoot(), bags.SECOND + number * bags.PERIOD
        for topic, message in bags.camera_messages([moment.frame], start=stamp):
            messages += [(topic, message)]
        messages += [("/tf", bags.tf("map", "optical", moment.pose, stamp))]
        messages += [
            ("/rear/color/image_raw", bags.image(moment.frame.color, "rgb8", stamp, "rear"))
        ]
    bag, out = bags.write_bag(tmp_path / "bag", messages), tmp_path / "out"
    assert "Choose one" in in_process("run", bag, "--out", out, status=1).stderr
    done = in_process("run", bag, "--out", out, "--world-frame", "map")
    assert "The camera /rear/color/image_raw is left out" in done.stderr
    assert ids_by_place(out, world.things)
