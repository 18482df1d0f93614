"""Videos that the `ffmpeg` program writes, and that it shows, as an independent reference."""

import os
import shutil
import struct
import subprocess

import cv2
import numpy as np
import pytest

from helpers import unavailable
from helpers.folders import GIVEN, NUMBERS, POSES, SEVENS, K, grey, read, save, write
from sal_ros import Config, InputError
from sal_ros.io.sources import open_source

COLOURS = np.array([(200, 40, 40), (128, 128, 128), (60, 140, 60), (225, 225, 225)], np.uint8)
CLIP = "-f lavfi -i testsrc=s=160x120:r=30:d=3 -f lavfi -i sine=d=5 -pix_fmt yuv420p"


@pytest.fixture
def ffmpeg(tmp_path):
    if not shutil.which("ffmpeg"):
        unavailable("ffmpeg is not installed")
    quarters = COLOURS.reshape(2, 2, 3).repeat(48, axis=0).repeat(80, axis=1)
    save(tmp_path / "still.png", quarters[..., ::-1].copy())

    def run(arguments):
        command = ["ffmpeg", "-v", "error", "-y", *arguments.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    return run


def colours_of(path):
    return next(open_source(path).frames()).color[24::48, 40::80].reshape(4, 3).astype(int)


def set_display_matrix(path, a, b, c, d):
    content = bytearray(path.read_bytes())
    values = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *values)
    path.write_bytes(content)


@pytest.mark.parametrize(
    "matrix", [(0, 1, -1, 0), (0, -1, 1, 0), (-1, 0, 0, -1), (-1, 0, 0, 1), (0, 1, 1, 0)]
)
def test_a_phone_video_is_turned_as_a_player_turns_it(matrix, ffmpeg, tmp_path):
    ffmpeg("-i still.png phone.MOV")
    set_display_matrix(tmp_path / "phone.MOV", *matrix)
    ffmpeg("-i phone.MOV shown.png")
    (frame,) = open_source(tmp_path / "phone.MOV").frames()
    shown = cv2.imread(str(tmp_path / "shown.png"))[..., ::-1]
    assert frame.color.shape == shown.shape
    assert np.abs(frame.color.astype(int) - shown).mean() < 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mts"])
def test_a_varying_frame_rate_keeps_its_stamps(suffix, ffmpeg, tmp_path):
    ffmpeg(f"-loop 1 -r 10 -i still.png -frames:v 9 -vf setpts=N*N -vsync 0 -c:v h264 a.{suffix}")
    source = open_source(tmp_path / f"a.{suffix}")
    assert [frame.stamp_ns for frame in source.frames()] == [n * n * 10**8 for n in range(9)]
    assert not source.losses


@pytest.mark.parametrize(
    ("matrix", "levels"), [("bt709", "tv"), ("bt709", "pc"), ("bt470bg", "tv")]
)
def test_colours_follow_the_file_s_matrix_and_range(matrix, levels, ffmpeg, tmp_path):
    convert = f"zscale=m={matrix}:r={levels},format=yuv420p"
    tags = f"-colorspace {matrix} -color_range {levels} -color_trc log100"
    ffmpeg(f"-i still.png -vf {convert} {tags} a.mp4")
    assert np.abs(colours_of(tmp_path / "a.mp4") - COLOURS).max() <= 4


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_not_washed_out(transfer, ffmpeg, tmp_path):
    source = "tin=iec61966-2-1:pin=bt709:min=gbr:rin=pc"
    convert = f"zscale={source}:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le"
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    ffmpeg(f"-i still.png -vf {convert} {tags} hdr.mp4")
    # Read as ordinary video, the red would be off by more than 50.
    assert np.abs(colours_of(tmp_path / "hdr.mp4") - COLOURS).max() <= 22


def test_a_video_that_was_trimmed_without_encoding_is_whole(ffmpeg, tmp_path):
    ffmpeg(f"{CLIP} whole.mp4")
    ffmpeg("-ss 1.5 -i whole.mp4 -c copy trimmed.mp4")
    source = open_source(tmp_path / "trimmed.mp4")
    frames, whole = list(source.frames()), list(open_source(tmp_path / "whole.mp4").frames())
    assert (len(frames), source.frame_count, source.losses) == (45, 45, [])
    assert (frames[0].name, frames[0].stamp_ns) == ("000000", 0)
    assert (frames[0].color == whole[45].color).all()


@pytest.mark.parametrize("output", ["-movflags faststart a.mp4", "a.mkv", "a.avi"])
def test_a_file_that_is_cut_off_is_noticed_and_longer_sound_is_not(output, ffmpeg, tmp_path):
    ffmpeg(f"{CLIP} {output}")
    path = tmp_path / output.split()[-1]
    source = open_source(path)
    assert (len(list(source.frames())), source.losses) == (90, [])
    os.truncate(path, path.stat().st_size // 2)
    source = open_source(path)
    count = len(list(source.frames()))
    assert 0 < count < 90 and source.losses == [f"{path.name} is cut off after {count} frames."]


def numbered_video(ffmpeg, folder, options):
    write(folder, "../frames/{}.png", "depth/{:06d}.png")
    ffmpeg(f"-framerate 60 -i frames/%d.png -pix_fmt yuv420p {options} {folder.name}/rgb.mp4")
    return folder / "rgb.mp4"


@pytest.mark.parametrize("calibration", ["camera_matrix.csv", "K.txt"])
def test_a_first_frame_that_an_edit_list_hides_keeps_its_depth(calibration, ffmpeg, tmp_path):
    """Stray Scanner writes such videos."""
    save((scan := tmp_path / "scan") / calibration, K)
    video = numbered_video(ffmpeg, scan, "-vf setpts=PTS-1 -vsync 0 -bf 0")
    assert len(list(open_source(video, Config(use_depth=False)).frames())) == 4
    rows = [f"{9 + n / 60}, {n:06d}, {', '.join(map(str, SEVENS[n]))}" for n in NUMBERS]
    save(scan / "odometry.csv", "\n".join(["timestamp, frame, x, y, z, qx, qy, qz, qw", *rows]))
    read(scan, poses=POSES)
    if calibration == "camera_matrix.csv":  # Now there are as many depth images as shown frames.
        (scan / "depth/000004.png").unlink()
        assert next(open_source(scan).frames()).color[0, 0, 0] == pytest.approx(20, abs=4)


def test_a_damaged_frame_does_not_shift_the_others_against_their_depth(ffmpeg, tmp_path):
    (scan := tmp_path / "scan").mkdir()
    video = numbered_video(ffmpeg, scan, "-c:v png -pix_fmt rgb24")
    parts = video.read_bytes().split(b"\x89PNG")
    video.write_bytes(b"\x89PNG".join(parts[:3]) + b"junk" + b"\x89PNG".join(parts[3:]))
    source = open_source(scan, options=GIVEN)
    found = [(frame.color[0, 0, 0], frame.depth[0, 0]) for frame in source.frames()]
    assert np.allclose(found, [(grey(n)[0, 0, 0], 1 + n / 10) for n in (0, 1, 3, 4)])
    assert source.losses == ["1 frame(s) of rgb.mp4 could not be decoded."]


def test_depth_that_counts_from_one_keeps_its_frames_if_the_first_is_missing(ffmpeg, tmp_path):
    (scan := tmp_path / "scan").mkdir()
    numbered_video(ffmpeg, scan, "-c:v png -pix_fmt rgb24")
    for number in reversed(NUMBERS):
        (scan / f"depth/{number:06d}.png").rename(scan / f"depth/{number + 1:06d}.png")
    (scan / "depth/000001.png").unlink()
    frames = open_source(scan, options=GIVEN).frames()
    found = [(frame.color[0, 0, 0], frame.depth[0, 0]) for frame in frames]
    assert np.allclose(found, [(grey(n)[0, 0, 0], 1 + n / 10) for n in NUMBERS[1:]])


def test_a_depth_track_is_not_passed_over_silently(ffmpeg, tmp_path):
    tracks = "-map 0 -map 0 -c:v:0 ffv1 -pix_fmt:v:0 gray16le -metadata:s:v:0 title=DEPTH"
    ffmpeg(f"-i still.png {tracks} kinect.mkv")
    with pytest.raises(InputError, match="has a depth track"):
        open_source(tmp_path / "kinect.mkv")
    (frame,) = open_source(tmp_path / "kinect.mkv", Config(use_depth=False)).frames()
    assert frame.color[24, 40] == pytest.approx(COLOURS[0], abs=4)


def test_files_without_pictures_are_refused(ffmpeg, tmp_path):
    ffmpeg("-f lavfi -i sine=d=0.1 sound.mp4")
    save(tmp_path / "text.mp4", "text")
    save(tmp_path / "empty.mp4", "")
    for name in ("sound.mp4", "text.mp4", "empty.mp4"):
        with pytest.raises(InputError, match=f"{name} is damaged or holds no video"):
            open_source(tmp_path / name)


def test_any_file_name_may_be_given_as_a_string(ffmpeg, tmp_path, monkeypatch):
    ffmpeg("-i still.png a.mp4")
    monkeypatch.chdir(tmp_path)
    os.rename("a.mp4", name := os.fsdecode(b"take:1 \xff %d.mp4"))
    assert np.abs(colours_of(name) - COLOURS).max() <= 4


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("", None),
        ("-metadata creation_time=1970-01-01T00:00:05Z", None),
        ("-metadata creation_time=2026-03-02T07:41:10Z", "2026-03-02T07:41:10+00:00"),
        (
            "-movflags use_metadata_tags -metadata creation_time=2026-05-05T00:00:00Z "
            "-metadata com.apple.quicktime.creationdate=2026-03-02T09:41:10+0200",
            "2026-03-02T09:41:10+02:00",
        ),
    ],
)
def test_a_video_s_metadata_say_when_it_was_recorded(tags, expected, ffmpeg, tmp_path):
    ffmpeg(f"-i still.png {tags} clip.mov")
    start = open_source(tmp_path / "clip.mov").start_time
    assert (start and start.isoformat()) == expected
