"""Starts the nodes for the XML launch file that includes this one.

This part is in Python because XML can neither check values nor make a launch fail.
"""

import functools
import signal
from pathlib import Path
from typing import Any

from launch.actions import EmitEvent, OpaqueFunction
from launch.events import Shutdown
from launch.logging import get_logger, launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from sal_ros.errors import InputError
from sal_ros.nodes.launching.plan import Plan, PlannedNode, plan_launch

# The seconds that a node has to exit after Ctrl-C. Launch's default of 5 would cut the report of a
# long run short.
SAVE_TIME = "30"


def generate_launch_description() -> LaunchDescription:
    """Return a launch description that plans its nodes once the arguments are known."""
    return LaunchDescription([OpaqueFunction(function=_start)])


def _start(context: Any) -> list[Any]:
    given = context.launch_configurations
    try:
        plan = plan_launch(given["sal_ros_launch"], given)
    except InputError as error:
        return _fail(context, str(error), shuts_down=True)
    for warning in plan.warnings:
        get_logger("sal_ros").warning(warning)
    return [_action(plan, node) for node in plan.nodes]


def _action(plan: Plan, node: PlannedNode) -> Node:
    is_ours = node.package == "sal_ros"
    return Node(
        package=node.package,
        executable=node.executable,
        name=node.name,
        namespace=node.namespace,
        parameters=[node.write_parameters(Path(launch_config.log_dir))],
        arguments=list(node.arguments),
        remappings=list(node.remappings),
        output="screen" if is_ours else "log",
        sigterm_timeout=LaunchConfiguration("sigterm_timeout", default=SAVE_TIME),
        on_exit=functools.partial(_on_exit, plan, node) if is_ours else None,
    )


def _on_exit(plan: Plan, node: PlannedNode, event: Any, context: Any) -> list[Any]:
    was_interrupted = context.is_shutdown and event.returncode == -signal.SIGINT
    if not event.returncode or was_interrupted:
        return []
    message = f"The node {node.name} ended with status {event.returncode}."
    return _fail(context, message, shuts_down=plan.fails_together)


def _fail(context: Any, message: str, shuts_down: bool) -> list[Any]:
    """Make `ros2 launch` exit with status 1, without an exception, which would orphan the nodes."""
    context.asyncio_loop.call_exception_handler({"message": f"error: {message}"})
    is_due = shuts_down and not context.is_shutdown
    return [EmitEvent(event=Shutdown(reason=message))] if is_due else []
