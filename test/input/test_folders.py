import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from helpers import bags
from sal_ros import Camera, Config, InputError
from sal_ros.io.folders.tum import read_list
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.calibration_files import read_calibration
from sal_ros.io.geometry.pose_files import read_poses
from sal_ros.io.settings import read_settings
from sal_ros.io.source import ReadOptions, Skipped
from sal_ros.io.sources import open_source

GIVEN = ReadOptions(Calibration(Camera(540, 540, 319.5, 239.5)))
NUMBERS = (1, 2, 10)


def write(folder, color_name, depth_name, units=1000, numbers=NUMBERS):
    """Frame n is all grey level n, at 1 + n / 100 metres."""
    for n in numbers:
        images = [
            (color_name, np.full((480, 640, 3), n, np.uint8)),
            (depth_name, np.full((480, 640), round(units * (1 + n / 100)), np.uint16)),
        ]
        for name, image in (entry for entry in images if entry[0]):
            path = folder / name.format(n)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(bags.encoded(image, path.suffix.lower()))


def assert_frames(source, numbers=NUMBERS):
    frames = list(source.frames())
    assert [frame.color[240, 320, 0] for frame in frames] == list(numbers)
    assert [frame.depth[240, 320] for frame in frames] == pytest.approx(
        [1 + n / 100 for n in numbers]
    )
    return frames


@pytest.mark.parametrize(
    ("color", "depth", "other"),
    [
        ("color/{}.png", "depth/{}.png", "labels/{}.png"),
        ("RGB/{:04d}.JPG", "Depth/{}.PNG", "masks/{}.png"),
        ("images/frame_{}.jpeg", "depth_images/depth_{}.png", "depth_vis/{}.png"),
        ("{}_rgb.png", "{}_depth.png", "{}_label.png"),
        ("color{}.png", "depth{}.png", "mask{}.png"),
        ("kitchen {}.png", "kitchen {}-Depth.png", "kitchen {}_gt.png"),
        ("rgb/16000000{:02d}.01.png", "depth/16000000{:02d}.02.png", "gt/{}.png"),
    ],
)
def test_folders_as_people_name_them(color, depth, other, tmp_path):
    write(tmp_path, color, depth)
    write(tmp_path, other, None)
    home = (tmp_path / color).parent
    for stray in ("Thumbs.db", "._1.png", "notes.txt"):
        (home / stray).write_text("stray")
    write(home, "overview.png", None, numbers=[99])
    assert_frames(open_source(tmp_path, options=GIVEN))


def test_a_folder_without_depth_is_colour_only(tmp_path):
    write(tmp_path, "photo{}.jpg", None)
    frames = list(open_source(tmp_path, Config(fps=4)).frames())
    assert [(f.name, f.stamp_ns, f.depth) for f in frames] == [
        ("photo1", 0, None),
        ("photo2", 250_000_000, None),
        ("photo10", 500_000_000, None),
    ]


def test_damaged_and_incomplete_frames_are_skipped_by_name(tmp_path):
    write(tmp_path, "color/{}.png", "depth/{}.png")
    (tmp_path / "color/1.png").write_bytes((tmp_path / "color/1.png").read_bytes()[:200])
    (tmp_path / "depth/10.png").unlink()
    first, second, third = open_source(tmp_path, options=GIVEN).readings()
    assert first == Skipped(
        "1", f"{tmp_path}/color/1.png is damaged or is not an image. Replace or remove it."
    )
    assert second.frame.name == "2"
    assert "has no depth image" in third.reason


@pytest.mark.parametrize(
    ("depth", "units", "words"),
    [
        ("depth/{}.png", 10_000, "--depth-scale"),
        ("depth/other_{}.png", 1000, "no depth image .* belongs"),
    ],
)
def test_ambiguous_folders_are_refused(depth, units, words, tmp_path):
    write(tmp_path, "color/{}.png", depth, units)
    with pytest.raises(InputError, match=words):
        list(open_source(tmp_path, options=GIVEN).frames())


def test_washington_v1_and_its_top_folder(tmp_path):
    scene = tmp_path / "desk/desk_1"
    write(scene, "desk_1_{}.png", "desk_1_{}_depth.png")
    assert assert_frames(open_source(scene))[0].camera == Camera(570.3, 570.3, 319, 239)
    with pytest.raises(InputError, match=f"Give one or more of these:\n  {scene}$"):
        open_source(tmp_path)


def test_washington_v2_with_its_poses(tmp_path):
    write(tmp_path / "imgs/scene_03", "{:05d}-color.png", "{:05d}-depth.png", units=10_000)
    (tmp_path / "pc").mkdir()
    (tmp_path / "pc/03.pose").write_text("".join(f"0.8 0 0 0.6 {n} 0 0\n" for n in range(11)))
    frames = assert_frames(open_source(tmp_path / "imgs/scene_03"))
    assert frames[2].pose[:2] == pytest.approx(np.array([[0.28, -0.96, 0, 10], [0.96, 0.28, 0, 0]]))


def test_seven_scenes_is_registered_and_posed(tmp_path):
    write(tmp_path, "frame-{:06d}.color.png", "frame-{:06d}.depth.png")
    for n in NUMBERS:
        np.savetxt(tmp_path / f"frame-{n:06d}.pose.txt", np.eye(4), delimiter="\t")
    frame = assert_frames(open_source(tmp_path))[2]
    assert frame.pose[:3, 3] == pytest.approx([0.025, 0, 0])
    assert frame.stamp_ns == 10**9 // 3
    assert np.isfinite(frame.depth[240]).sum() == pytest.approx(640 * 525 / 585, abs=2)


SAVED_AS = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines and comments": lambda text: "# a note\n\n" + text.replace("\n", "  # why\n\n"),
    "tabs": lambda text: text.replace("  ", "\t").replace(" ", "\t"),
}
LISTS_SAVED_AS = {
    **SAVED_AS,
    "csv with a heading": lambda text: "timestamp,value\n" + text.replace(" ", ","),
    "comma and space": lambda text: text.replace(" ", ", "),
    "semicolons": lambda text: text.replace(" ", ";").replace("/", "\\"),
}


@pytest.mark.parametrize("saved", LISTS_SAVED_AS.values(), ids=LISTS_SAVED_AS)
def test_tum_however_its_lists_were_saved(saved, tmp_path):
    write(tmp_path, "rgb/{}.png", "depth/d{}.png", units=5000)
    turn = " ".join(map(str, Rotation.from_euler("x", 0.3).as_quat()))
    lists = {
        "rgb.txt": [f"1305031102.{n:02d}1 rgb/{n}.png" for n in NUMBERS],
        "depth.txt": [f"1305031102.{n:02d}3 depth/d{n}.png" for n in NUMBERS],
        "groundtruth.txt": [f"1305031102.0 0 0 0 {turn}", f"1305031102.5 5 0 0 {turn}"],
    }
    for name, lines in lists.items():
        (tmp_path / name).write_bytes(saved("\n".join(lines) + "\n").encode())
    frames = assert_frames(open_source(tmp_path))
    assert frames[0].stamp_ns == 1305031102_011_000_000
    assert [frame.pose[0, 3] for frame in frames] == pytest.approx([0.11, 0.21, 1.01])


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_calibration_and_settings_however_they_were_saved(saved, tmp_path):
    calibration = (
        "image_width: 640\nimage_height: 480\ncamera_matrix:\n  data: [5.4e2, 0, 320,\n    0, "
        "530, 240, 0, 0, 1]\n"
        "distortion_coefficients:\n  data: [1e-2, 0, 0, 0, 0]\n"
    )
    file = tmp_path / "file.yaml"
    file.write_bytes(saved(calibration).encode())
    assert read_calibration(file) == Calibration(
        Camera(540, 530, 320, 240, (0.01, 0, 0, 0, 0)), (640, 480)
    )
    file.write_bytes(saved("depth_scale: 2e-4\ntracking:\n  max_views: 5\n").encode())
    assert read_settings(file) == {"depth_scale": 0.0002, "tracking.max_views": 5}


WORDS = [
    "1.5",
    "0",
    "1",
    "-1e999",
    "1e30",
    "nan",
    "1,5",
    "a.png",
    "#",
    '"',
    "\n",
    "\n",
    "\x00",
    "²",
    "1_0",
    "camera_matrix:",
    "data:",
    "[",
    "]",
    "&a",
    "*a",
    "{",
    "}",
]


@given(st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join).map(str.encode) | st.binary())
def test_fuzzed_text_files_raise_only_our_error(tmp_path_factory, content):
    for name in ("fuzz.txt", "fuzz.yaml", "fuzz.json", "fuzz.xml", "fuzz.npy"):
        file = tmp_path_factory.getbasetemp() / name
        file.write_bytes(content)
        for read in (read_list, read_poses, read_calibration, read_settings):
            try:
                message = read(file) is not None and name
            except InputError as error:
                message = str(error)
            assert name in message
