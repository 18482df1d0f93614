import dataclasses
import itertools
import re

import numpy as np
import pytest

from sal_ros import Config, Discovery
from sal_ros.detection.ranking.limits import SURVEY_EVERY, LimitWarnings, Sample
from sal_ros.io.sources import open_source


def scaled(frame, factor):
    return dataclasses.replace(frame, depth=frame.depth * factor)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("max_depth", 0.5), ("min_depth", 1.5), ("max_size", 0.05), ("min_size", 0.4)],
)
def test_a_limit_that_removes_the_objects_is_named_with_a_value_that_fits(shots, name, limit):
    discovery = Discovery(Config(**{name: limit}))
    (warning,) = discovery.process(shots[0].frame).warnings
    assert warning.startswith(f"{name} ({limit} m)")
    discovery.configure(Config(**{name: float(re.search(rf"Set {name} to ([\d.]+),", warning)[1])}))
    result = discovery.process(shots[1].frame)
    assert result.warnings == ()
    assert len(result.objects) >= 5


def test_a_limit_that_removes_only_the_background_is_no_fault(shots):
    assert Discovery(Config(max_depth=1.25)).process(shots[0].frame).warnings == ()


@pytest.mark.parametrize("desk_share", [0.15, 0.3])
def test_a_near_desk_before_a_far_hall_is_no_fault(shots, desk_share):
    frame = shots[0].frame
    is_hall = frame.depth > np.nanquantile(frame.depth, desk_share)
    frame = scaled(frame, np.where(is_hall, 10, 1).astype(np.float32))
    assert Discovery().process(frame).warnings == ()


def test_a_far_scene_is_reported_once_and_stays_in_the_results(shots, caplog):
    discovery = Discovery()
    results = [discovery.process(scaled(shot.frame, 10)) for shot in shots[:3]]
    assert results[0].warnings == results[-1].warnings
    assert results[0].warnings[0].startswith("max_depth (6 m)")
    logged = [record.message for record in caplog.records if "leaves out" in record.message]
    assert logged == list(results[0].warnings)


def test_a_warning_does_not_come_and_go():
    warnings, held = LimitWarnings(), []
    for share in [0.9, 0.4, 0.55, 0.3, 0.6, 0, 0, 0.6, 0.4]:
        depths = Sample(np.array([5.0, 8.0]), np.array([1 - share, share]))
        samples = {"depth": depths, "size": Sample(np.empty(0), np.empty(0))}
        for _ in range(SURVEY_EVERY):
            warnings.update(Config(), samples.copy)
        held.append(len(warnings.texts))
    assert held == [1, 1, 1, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("factor", "config", "names"),
    [
        (1, Config(), set()),
        (10, Config(), {"max_depth"}),
        (10, Config(max_depth=50, max_size=0.6), {"max_size"}),
    ],
)
def test_the_kitchen_at_other_scales(kitchen, factor, config, names):
    discovery = Discovery(config)
    for frame in itertools.islice(open_source(kitchen).frames(), 60, 91):
        warnings = discovery.process(scaled(frame, factor)).warnings
    assert {warning.split()[0] for warning in warnings} >= names
    assert bool(warnings) == bool(names)
