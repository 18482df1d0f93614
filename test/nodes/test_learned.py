import os
import signal

from nodes.rig import Driver, launched
from sal_ros.msg import Handled

from helpers.networks import servers_of


def test_a_node_goes_on_while_its_networks_hang_and_when_they_die(graph, shots):
    node, driver = launched(graph, learned="true"), Driver(graph, shots)
    handled = node.collect(Handled, "handled")
    driver.next_on(node.proposals)
    (server,) = servers_of(node.process.pid)

    os.kill(server, signal.SIGSTOP)
    ids = {each.id for each in node.find_all(driver).candidates}
    os.kill(server, signal.SIGKILL)
    driver.film_until(lambda: node.says("The networks have failed"))
    driver.film_until(lambda: servers_of(node.process.pid))
    driver.next_on(node.proposals)
    assert ids <= {each.id for each in node.listing().candidates}
    assert handled and not handled[-1].ids
    assert node.set("learned", False)
