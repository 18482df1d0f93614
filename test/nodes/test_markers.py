import dataclasses

from visualization_msgs.msg import Marker

from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.markers import Markers


def test_the_markers_of_a_merged_candidate_are_deleted(tracked):
    discovery, results = tracked
    anchor, markers = Anchor().after(results[-1]), Markers()
    kept, absorbed, *others = discovery.candidates()
    markers.message([kept, absorbed, *others], anchor)
    merged = dataclasses.replace(kept, merged=(absorbed.id,))
    actions = {(m.ns, m.id): m.action for m in markers.message([merged, *others], anchor).markers}
    for namespace in ("boxes", "ids"):
        assert actions[namespace, absorbed.id] == Marker.DELETE
        assert actions[namespace, kept.id] == Marker.ADD
