"""When one of these fails, rclpy has changed its private API: adapt rclpy_private.py."""

import re
from pathlib import Path

import rclpy
from std_msgs.msg import String
from std_srvs.srv import Trigger

import sal_ros
from sal_ros.nodes.runtime.rclpy_private import (
    given_parameters,
    take_message,
    take_request,
    wait_for_work,
)


def test_undeclared_parameters_can_be_seen(graph):
    arguments = ["--ros-args", "-p", "misspelt:=3"]
    node = rclpy.create_node("given", context=graph.node.context, cli_args=arguments)
    assert given_parameters(node) == {"misspelt": 3}
    node.destroy_node()


def test_a_wait_set_tells_messages_from_other_work(graph):
    node = rclpy.create_node("waiting", context=graph.node.context, start_parameter_services=False)
    quiet, busy = (node.create_subscription(String, name, print, 1) for name in ("quiet", "busy"))
    assert wait_for_work(node, 0, [quiet, busy]) == ([], [], False) and take_message(quiet) is None

    publisher = node.create_publisher(String, "busy", 1)
    graph.wait_until(publisher.get_subscription_count)
    publisher.publish(String(data="hello"))
    assert wait_for_work(node, 60, [quiet, busy]) == ([busy], [], False)
    assert take_message(busy).data == "hello"

    assert wait_for_work(node, 60, timers=[node.create_timer(0.001, print)]) == ([], [], True)

    service, client = node.create_service(Trigger, "ask", print), node.create_client(Trigger, "ask")
    assert take_request(service) == (None, None)
    graph.wait_until(client.service_is_ready)
    client.call_async(Trigger.Request())
    assert wait_for_work(node, 60, services=[service]) == ([], [service], True)
    assert take_request(service)[0] == Trigger.Request()
    node.destroy_node()


def test_no_other_module_reaches_into_rclpy():
    private = re.compile(r"rclpy\.impl|\b_rclpy\b|\bnode\._\w|\.handle\b")
    sources = Path(sal_ros.__file__).parent.glob("nodes/**/*.py")
    assert [path.name for path in sources if private.search(path.read_text())] == [
        "rclpy_private.py"
    ]
