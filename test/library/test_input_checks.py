import dataclasses
import json
import shutil

import numpy as np
import pytest

from sal_ros import Camera, Config, Discovery, Frame, InputError
from sal_ros.models.boosted_trees import MODELS

COLOR, DEPTH = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64))
MATRIX = np.array([[50, 0, 32], [0, 51, 24], [0, 0, 1]])


def rewritten(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda folder: shutil.rmtree(folder / "color_only"),
        lambda folder: (folder / "with_depth/bridge.json").unlink(),
        lambda folder: (folder / "with_depth/network.onnx").write_text("no graph"),
        lambda folder: (folder / "with_depth/border_3.json").write_text('{"features": ['),
        lambda folder: (folder / "with_depth/border_3.json").write_text("[]"),
        lambda folder: rewritten(folder / "with_depth/ranking.json", calibration=[1]),
        lambda folder: shutil.copy(
            MODELS / "with_depth/bridge.json", folder / "color_only/ranking.json"
        ),
    ],
)
def test_unusable_models_are_refused_before_any_frame(tmp_path, damage):
    damage(shutil.copytree(MODELS, tmp_path / "models"))
    config, discovery = Config().updated({"proposals.models": tmp_path / "models"}), Discovery()
    for use in (Discovery, discovery.configure):
        with pytest.raises(InputError, match=r"proposals\.models"):
            use(config)
    assert discovery.config == Config(learned=False)


def test_a_copy_of_the_models_gives_the_same_result(tmp_path, shots, tracked):
    config = Config().updated({"proposals.models": shutil.copytree(MODELS, tmp_path / "models")})
    assert np.array_equal(Discovery(config).process(shots[0].frame).labels, tracked[1][0].labels)


@pytest.mark.parametrize(
    "camera",
    [
        (50, 51, 32, 24),
        [50, 51, 32, 24],
        MATRIX,
        MATRIX.ravel(),
        Camera(*np.float32([50, 51, 32, 24])),
    ],
)
def test_a_camera_may_be_given_as_numbers(camera):
    found = Frame(COLOR, DEPTH, camera).camera
    assert found == Camera(50, 51, 32, 24)
    assert type(found.fx) is float


@pytest.mark.parametrize("camera", [MATRIX.T, (50, 32, 24), "camera.yaml", {"fx": 50}, np.eye(4)])
def test_other_cameras_are_refused(camera):
    with pytest.raises(InputError, match=r"Camera\(fx, fy, cx, cy\)"):
        Frame(COLOR, DEPTH, camera)


def test_numpy_s_scalars_are_taken_as_python_s():
    config = Config(max_proposals=np.int64(5), max_depth=np.float32(2.5), use_depth=np.bool_(False))
    assert json.dumps(config.by_name()) == json.dumps(
        Config(max_proposals=5, max_depth=2.5, use_depth=False).by_name()
    )
    for stamp in (np.int64(2**60 + 1), np.uint64(2**60 + 1)):
        assert json.dumps(Frame(COLOR, stamp_ns=stamp).stamp_ns) == str(2**60 + 1)
    with pytest.raises(InputError, match="whole number"):
        Config(max_proposals=np.float32(2.5))


def play(stamps):
    discovery = Discovery()
    return [discovery.process(Frame(COLOR, stamp_ns=stamp)).frame.stamp_ns for stamp in stamps]


@pytest.mark.parametrize("start", [0, 1_700_000_000])
@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize(
    ("per_second", "kind", "unit"),
    [
        (1, float, r"(like|in|whole) seconds"),
        (1, int, r"(in|whole) seconds"),
        (1e3, float, "milliseconds"),
        (1e3, int, "milliseconds"),
        (1e6, int, "microseconds"),
    ],
)
def test_stamps_in_another_unit_are_refused_with_its_name(start, rate, per_second, kind, unit):
    with pytest.raises(InputError, match=unit):
        play(kind((start + number / rate) * per_second) for number in range(40))


@pytest.mark.parametrize(
    "milliseconds",
    [
        [0, 0.001, 33, 66, 66, 100],  # close pairs
        [500, 533, 0, 33, 66, 0, 33],  # jumps back
        [0, 33, 66, 100, *(100 + n / 100 for n in range(8)), 400],  # a burst after a stall
        [0] * 8,  # never set
        [n * 100 / 3 for n in range(8)],  # floats
    ],
)
def test_odd_stamps_in_nanoseconds_are_taken(milliseconds):
    stamps = [each * 1e6 for each in milliseconds]
    assert play(stamps) == [round(stamp) for stamp in stamps]


def test_discovery_carries_on_once_the_stamps_are_right():
    discovery = Discovery()
    for stamp in range(5):
        discovery.process(Frame(COLOR, stamp_ns=stamp))
    with pytest.raises(InputError):
        discovery.process(Frame(COLOR, stamp_ns=5))
    assert discovery.process(Frame(COLOR, stamp_ns=10**9)).frame.stamp_ns == 10**9


def arrays_in(thing):
    """All that its public names lead to."""
    if isinstance(thing, np.ndarray):
        yield thing
    elif isinstance(thing, list | tuple):
        for item in thing:
            yield from arrays_in(item)
    elif dataclasses.is_dataclass(thing):
        for name in dir(thing):
            if not name.startswith("_"):
                yield from arrays_in(getattr(thing, name))


@pytest.mark.parametrize("give_poses", [False, True])
def test_editing_results_changes_nothing_that_follows(shots, give_poses):
    config = Config(max_proposals=1).updated({"tracking.confirm_time": 0})
    edited, untouched = Discovery(config), Discovery(config)
    for shot in shots[:5]:
        found, expected = (
            [
                each.process(
                    dataclasses.replace(shot.frame, pose=shot.pose if give_poses else None)
                ),
                each.candidates(),
            ]
            for each in (edited, untouched)
        )
        for ours, theirs in list(zip(arrays_in(found), arrays_in(expected), strict=True)):
            np.testing.assert_array_equal(ours, theirs)
        for array in list(arrays_in(found)):
            array[...] = 0
    assert edited.candidates()
