import dataclasses

import numpy as np

from helpers.masks import covering_id
from sal_ros import Discovery
from sal_ros.config import Workspace
from sal_ros.simulation.shots import table_top


def test_only_what_stands_in_the_workspace_is_reported_and_the_rest_follows_when_it_opens(shots):
    frames = [dataclasses.replace(s.frame, pose=s.pose, world_frame="map") for s in shots[:7]]
    is_inside = [body.center[0] > 0.08 for body in table_top().objects]
    discovery = Discovery(workspace=Workspace(min_x=0.08), workspace_frame="map")
    results = [discovery.process(frame) for frame in frames[:6]]
    ids = [covering_id(shots[5].labels == n, results[5].labels) for n in range(1, 7)]
    assert [bool(id) for id in ids] == is_inside
    assert {c.id for c in discovery.candidates()} == set(np.unique(results[5].labels)) - {0}
    assert {view.candidate_id for r in results for view in r.views} == set(ids) - {0}

    discovery.workspace = Workspace()
    views = discovery.process(frames[6]).views
    assert {v.candidate_id for v in views} == {c.id for c in discovery.candidates()} - set(ids)
    assert len(views) == is_inside.count(False)
