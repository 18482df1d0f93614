import numpy as np
from nodes.rig import Driver, Remote
from sal_ros.msg import SalientRegionArray
from sensor_msgs.msg import Image

from helpers.system_python import read_with_cv_bridge
from sal_ros import saliency
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.results.rle import mask_of_runs
from sal_ros.saliency.regions import most_salient_regions


def test_it_publishes_what_the_library_computes_by_the_method_of_the_moment(graph, shots, tmp_path):
    process = graph.launch("saliency.launch.xml", camera="wearable").node("saliency")
    node = Remote(graph, "/saliency", process)
    driver = Driver(graph, shots, topics={"color": "image_raw"})
    driver.film_until(lambda: float(node.figure("color_hz") or 0) > 1)
    assert node.figure("processed") == "0", "Nobody listens yet."

    maps, regions = node.collect(Image, "saliency"), node.collect(SalientRegionArray, "regions")
    assert "Unknown saliency method" in node.set("saliency.method", "none")
    for method, count in [("vocus2-fast", 4), ("vocus2", 2)]:
        assert node.set("saliency.method", method) is node.set("max_regions", count) is None
        image, found = driver.next_on(maps), driver.next_on(regions)
        expected = [
            saliency.compute(driver.sent[stamp_ns(each)].frame.color, method)
            for each in (image, found)
        ]
        (published,) = read_with_cv_bridge([(image, "mono8")], tmp_path)
        assert np.abs(published / 255 - expected[0]).max() < 0.003
        assert found.method == method and found.regions
        for ours, theirs in zip(
            found.regions, most_salient_regions(expected[1], count), strict=True
        ):
            roi = ours.roi
            assert (roi.x_offset, roi.y_offset, roi.width, roi.height) == theirs.roi
            assert np.array_equal(mask_of_runs(ours.mask, roi.height, roi.width), theirs.mask)
    assert process.interrupt() == 0
