import pytest
from nodes.rig import Driver, launched
from sal_ros.msg import Handled

from helpers.networks import failing_features
from sal_ros import Config
from sal_ros.networks.hub import model_folder

pytestmark = pytest.mark.usefixtures("real_hub_cache")


def test_a_node_goes_on_when_its_networks_fail(graph, shots, tmp_path):
    config = tmp_path / "robot.yaml"
    features = failing_features(tmp_path)
    config.write_text(f"/**: {{ros__parameters: {{networks.features: {features}}}}}")
    node, driver = launched(graph, learned="true", config=config), Driver(graph, shots)
    handled = node.collect(Handled, "handled")

    ids = {each.id for each in node.find_all(driver).candidates}
    driver.film_until(lambda: node.says("The networks have failed"))
    driver.next_on(node.proposals)
    assert ids <= {each.id for each in node.listing().candidates}
    assert handled and not handled[-1].ids
    assert node.set("learned", False)


@pytest.mark.parametrize(
    ("has_weights", "given", "words"),
    [
        (True, {}, "with the pretrained networks."),
        (True, {"learned": "False"}, "without the pretrained networks."),
        (False, {}, "run: sal-ros download"),
    ],
)
def test_a_node_s_first_line_says_which_detector_it_has(graph, tmp_path, has_weights, given, words):
    for role in ("features", "masks"):
        model_folder(Config(), role)
    if not has_weights:
        graph.environment["HF_HUB_CACHE"] = str(tmp_path / "empty")
    process = graph.start("discovery_node", **given)
    graph.wait_until(lambda: "Detector:" in process.output)
    assert words in next(line for line in process.output.splitlines() if "[discovery]" in line)
