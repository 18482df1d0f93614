from nodes.rig import Driver, launched
from sal_ros.msg import Handled

from helpers.networks import failing_features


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
