import re
from pathlib import Path

import pytest

from sal_ros import Config, InputError
from sal_ros.io.settings import as_ros_yaml, load_config, preset_names

ROOT = Path(__file__).parents[2]


def test_later_wins(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**:\n  ros__parameters:\n    use_sim_time: true\n"
        "    min_score: 0.7\n    tracking: {max_views: 2}\n"
    )
    config = load_config("close-range", file, ["tracking.max_views=4"])
    assert (config.max_depth, config.min_score, config.tracking.max_views) == (1.5, 0.7, 4)


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("min_scor=0.5", "Did you mean 'min_score'"),
        ("max_views=2", "Did you mean 'tracking.max_views'"),
        ("min_score=1.5", "must be from 0 to 1, not 1.5"),
        ("min_score=.nan", "must be from 0 to 1"),
        ("min_score=0,5", "must be a number"),
        ("use_depth=2", "must be true or false"),
        ("min_depth=50", "must be above min_depth"),
        ("min_score", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_refused_with_help(assignment, words):
    with pytest.raises(InputError, match=words):
        load_config(assignments=[assignment])


def test_every_preset_changes_something():
    assert all(load_config(name) != Config() for name in preset_names())


def test_the_default_file_and_the_manual_follow_the_code():
    assert (ROOT / "config/default.yaml").read_text() == as_ros_yaml(Config()), (
        "Run 'make settings'."
    )
    assert load_config(file=ROOT / "config/default.yaml") == Config()
    listed = re.findall(
        r"^\| `([\w.]+)` \| `", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
    )
    assert listed == [setting.name for setting in Config().settings()], "Run 'make settings'."
