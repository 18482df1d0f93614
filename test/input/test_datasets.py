"""Other programs' folders, written here as those programs write them."""

import numpy as np
import pytest
import yaml

from helpers.folders import (
    CAMERA,
    GIVEN,
    NUMBERS,
    POSES,
    SEVENS,
    K,
    depth,
    grey,
    padded,
    read,
    save,
    write,
    write_video,
)
from sal_ros import Camera, Config, InputError
from sal_ros.io.sources import open_source


def test_scannet_with_a_wider_depth_camera_and_a_lost_pose(tmp_path):
    color = Camera(300, 300, 161.5, 120.5)
    for n in NUMBERS:
        save(tmp_path / f"color/{n}.jpg", grey(n, (242, 324)))
        step = depth(n)
        step[:, 120:] = 2000
        save(tmp_path / f"depth/{n}.png", step)
        save(tmp_path / f"pose/{n}.txt", POSES[n])
    for name, matrix in [("color", color.matrix), ("depth", K)]:
        save(tmp_path / f"intrinsic/intrinsic_{name}.txt", padded(matrix))
        save(tmp_path / f"intrinsic/extrinsic_{name}.txt", np.eye(4))
    frame = read(tmp_path, camera=color, poses=POSES)[0]
    assert np.argmax(frame.depth[120] > 1.5) == pytest.approx(161.5 + 40 * 300 / 140, abs=1.5)

    save(tmp_path / "pose/2.txt", np.full((4, 4), -np.inf))
    source = open_source(tmp_path)
    assert [frame.pose is None for frame in source.frames()] == [n == 2 for n in NUMBERS]
    assert "1 of 5 frames have no pose" in source.warnings[0]

    write(tmp_path, "color/{}.jpg", None)  # shrunk to the depth's size
    assert next(open_source(tmp_path).frames()).camera == CAMERA


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_bop_with_each_frames_own_crop(color, tmp_path):
    write(tmp_path, color + "/{:06d}.png", "depth/{:06d}.png", units=10_000)
    write(tmp_path, "mask_visib/{:06d}_000000.png", None)
    entries = {
        n: {
            "cam_K": [140, 0, 30 + n, 0, 141, 20, 0, 0, 1],
            "depth_scale": 0.1,
            "cam_R_w2c": to_camera[:3, :3].ravel().tolist(),
            "cam_t_w2c": (1000 * to_camera[:3, 3]).tolist(),
        }
        for n, to_camera in enumerate(np.linalg.inv(POSES))
    }
    save(tmp_path / "scene_camera.json", entries)
    assert read(tmp_path, camera=Camera(140, 141, 30, 20), poses=POSES)[4].camera.cx == 34
    save(tmp_path / "scene_camera.json", {0: entries[0]})
    with pytest.raises(InputError, match="needs a valid cam_K for each image"):
        open_source(tmp_path)


def test_bop_with_several_sensors(tmp_path):
    for sensor, color, fx in [("a", "gray", 150), ("b", "rgb", 140), ("c", "rgb", 160)]:
        write(tmp_path, f"{color}_{sensor}/{{:06d}}.png", None)
        entry = {"cam_K": [fx, *K.ravel()[1:]], "depth_scale": 0.1}
        save(tmp_path / f"scene_camera_{sensor}.json", dict.fromkeys(NUMBERS, entry))
    for sensor, units in [("a", 20_000), ("b", 10_000)]:
        write(tmp_path, None, f"depth_{sensor}/{{:06d}}.png", units=units)
    for path, fx, metres in [(tmp_path, 140, 1), (tmp_path / "gray_a", 150, 2)]:
        frame = next(open_source(path).frames())
        assert (frame.camera.fx, frame.depth[0, 0]) == (fx, metres)
    assert "give its folder: gray_a, rgb_c" in open_source(tmp_path).warnings[0]
    source = open_source(tmp_path / "rgb_c", Config(use_depth=False))
    assert next(source.frames()).camera.fx == 160


@pytest.mark.parametrize("depth_size", [(240, 320), (480, 640)])
def test_scannet_whose_images_were_shrunk_on_export(depth_size, tmp_path):
    for n in NUMBERS:
        save(tmp_path / f"color/{n}.jpg", grey(n, (240, 320)))
        step = depth(n, shape=depth_size)
        step[:, depth_size[1] * 3 // 4 :] = 2000
        save(tmp_path / f"depth/{n}.png", step)
    cameras = {"color": Camera(1170, 1170, 647.5, 483.5), "depth": Camera(560, 560, 319.5, 239.5)}
    for name, camera in cameras.items():
        save(tmp_path / f"intrinsic/intrinsic_{name}.txt", padded(camera.matrix))
    fx, fy = 1170 * 320 / 1296, 1170 * 240 / 968
    frame = next(open_source(tmp_path).frames())
    assert frame.camera.matrix == pytest.approx(Camera(fx, fy, 159.5, 119.5).matrix)
    assert np.argmax(frame.depth[120] > 1.5) == pytest.approx(160 + 160 * fx / 560, abs=1)


@pytest.mark.parametrize("heading", ["#timestamp x y z qx qy qz qw id\n", ""])
def test_rtab_map_s_poses_go_to_the_images_of_their_ids(heading, tmp_path):
    ids = [1, 4, 5, 11, 30]
    write(tmp_path, "rtabmap_rgb/{}.jpg", "rtabmap_depth/{}.png", ids)
    rows = [(1700000000.5 + number, *SEVENS[n], number) for n, number in enumerate(ids)]
    rows.insert(1, (1700000002.5, *SEVENS[4], 2))  # a node without an image
    rows.append((0.0, *SEVENS[0], -4))  # a landmark
    text = "\n".join(" ".join(map(str, row)) for row in rows)
    save(tmp_path / "rtabmap_camera_poses.txt", heading + text)
    assert read(tmp_path, GIVEN, poses=POSES)[4].stamp_ns == 1700000030_500_000_000


def test_a_path_may_be_a_string(tmp_path):
    read(str(write(tmp_path)), GIVEN)


def test_replica(tmp_path):
    room = tmp_path / "room0"
    write(room, "results/frame{:06d}.jpg", "results/depth{:06d}.png", units=6553.5)
    save(room / "traj.txt", POSES.reshape(-1, 16))
    camera = {"w": 160, "h": 120, "fx": 140, "fy": 141, "cx": 79.5, "cy": 60.5, "scale": 6553.5}
    save(tmp_path / "cam_params.json", {"camera": camera})
    read(room, poses=POSES)
    with pytest.raises(InputError, match=f"Give one or more of these:\n  {room}$"):
        open_source(tmp_path)


def test_stray_scanner(tmp_path):
    write(tmp_path, None, "depth/{:06d}.png", shape=(48, 64))
    write_video(tmp_path / "rgb.mp4")
    confidence = np.full((48, 64), 2, np.uint8)
    confidence[:8] = 0
    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x"]
    for n in NUMBERS:
        save(tmp_path / f"confidence/{n:06d}.png", confidence)
        pose = ", ".join(map(str, SEVENS[n]))
        rows.append(f"{7.5 + n / 4}, {n:06d}, {pose}, {140 + n}, 141, 79.5, 60.5, , ")
    save(tmp_path / "odometry.csv", "\n".join(rows))
    save(tmp_path / "imu.csv", "timestamp, a_x, a_y, a_z, alpha_x, alpha_y, alpha_z\n1,0,0,9,0,0,0")
    save(tmp_path / "camera_matrix.csv", K)
    frames = read(tmp_path, poses=POSES)
    assert (frames[1].stamp_ns, frames[1].camera.fx) == (7_750_000_000, 141)
    assert np.isnan(frames[0].depth[:20]).all() and np.isfinite(frames[0].depth[20:]).all()
    write_video(tmp_path / "rgb.mp4", 30)
    with pytest.raises(InputError, match="has 30 frames, but the 5 depth images"):
        open_source(tmp_path)


def test_foundation_pose_whose_poses_are_an_objects(tmp_path):
    names = [1581120424100262102 + n * 33_000_000 for n in NUMBERS]
    write(tmp_path, names=names)
    write(tmp_path, "masks/{}.png", None, names[:1])
    save(tmp_path / "cam_K.txt", K)
    for name, pose in zip(names, POSES, strict=True):
        save(tmp_path / f"annotated_poses/{name}.txt", pose)
    save(tmp_path / "obj_in_cam_poses.npy", POSES)
    read(tmp_path)
    assert "annotated_poses is not read" in open_source(tmp_path).summary


def write_lists(folder, *kinds):
    for kind in kinds:
        save(folder / f"{kind}.txt", "".join(f"{n + 0.5} {kind}/{n}.png\n" for n in NUMBERS))


def test_a_list_of_colour_images_without_one_of_depth(tmp_path):
    write_lists(write(tmp_path, units=5000), "rgb")
    read(tmp_path, GIVEN)


def test_ones_own_recording_in_tums_layout(tmp_path):
    write_lists(write(tmp_path), "rgb", "depth")
    save(tmp_path / "camera_info.yaml", yaml.safe_dump({"k": K.ravel().tolist()}))
    with pytest.raises(InputError, match=r"usual 0\.2 mm is doubtful.* 0\.001 gives"):
        next(open_source(tmp_path).frames())
    frame = next(open_source(tmp_path, Config(depth_scale=0.001)).frames())
    assert (frame.camera, frame.depth[0, 0]) == (CAMERA, 1)
