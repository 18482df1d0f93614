"""The base of all nodes: a lifecycle that starts itself, checked parameters, and diagnostics."""

import signal
import time
from collections.abc import Callable
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from sal_ros.errors import InputError
from sal_ros.nodes.runtime.health import Problems
from sal_ros.nodes.runtime.parameters import Own, Parameters
from sal_ros.nodes.runtime.spinning import ServiceThread
from sal_ros.runtime.missing_packages import missing_package

DIAGNOSTICS_PERIOD = 1.0  # seconds
SUMMARY_PERIOD = 60.0  # seconds between two log lines with the figures


class ManagedNode(LifecycleNode, Generic[Own]):
    """A lifecycle node with checked parameters and diagnostics.

    A subclass overrides the steps from `prepare` to `finish`, each of which may raise InputError.
    """

    def __init__(self, name: str, defaults: Own) -> None:
        super().__init__(name)
        self.is_active = self.is_done = False
        self.failure: InputError | None = None  # The error with which the process exits, if any.
        self.problems = Problems(self.get_logger())
        self.parameters = Parameters(self, defaults, self.apply_parameters)
        self.service_thread = ServiceThread(self)
        self._is_starting = False
        self._summarised_at = time.monotonic()
        # Timers use the steady clock, so that a node still reports when simulated time stands
        # still.
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(DIAGNOSTICS_PERIOD, self._diagnose)

    def has_use_for(self, name: str) -> bool:
        """Return whether the node declares this parameter."""
        return True

    def can_change(self, name: str) -> bool:
        """Return whether this parameter may be set after start-up."""
        return False

    def apply_parameters(self) -> None:
        """Follow a change of `self.parameters`."""

    def prepare(self) -> None:
        """Do all set-up that is slow or may be refused, on the transition `configure`."""

    def resume(self) -> None:
        """Start working, on the transition `activate`."""

    def pause(self) -> None:
        """Stop working, on the transition `deactivate` and before the process exits."""

    def forget(self) -> None:
        """Discard what has been found, on the transition `cleanup`."""

    def stop(self, cause: signal.Signals) -> None:
        """React to a stop signal. The main loop repeats this call until `is_done` is set."""
        self.is_done = True

    def finish(self) -> None:
        """Do the last work before the process exits, even if the node was never prepared."""

    def check(self) -> None:
        """Tell `self.problems` what is wrong with the active node."""

    def figures(self) -> dict[str, Any]:
        """Return the values by name that the node's diagnostic status shows."""
        return {}

    def parts(self) -> dict[str, tuple[Problems, dict[str, Any]]]:
        """Return the problems and values of each part that has a diagnostic status of its own."""
        return {}

    def every(self, seconds: float, callback: Callable[[], Any]) -> Any:
        """Create and return a timer that runs on the steady clock, whatever `use_sim_time` is."""
        return self.create_timer(seconds, callback, clock=self._steady_clock)

    def autostart(self) -> None:
        """Configure and activate the node, unless the parameter `autostart` is false."""
        if not self.parameters.own.autostart:
            self.get_logger().info("Waiting to be configured and activated: autostart is false.")
            return
        self._is_starting = True
        for trigger in (self.trigger_configure, self.trigger_activate):
            if trigger() != TransitionCallbackReturn.SUCCESS:
                self.is_done = True
                return
        self._is_starting = False

    def close(self) -> None:
        """Deactivate, finish and destroy the node, then raise `failure` if it is set."""
        try:
            self.service_thread.close()
            self._set_active(False)
            self.finish()
        finally:
            self.destroy_node()
        if self.failure:
            raise self.failure

    def on_configure(self, state: Any) -> Any:
        """Run `prepare` as the lifecycle's transition."""
        return self._attempt(self.prepare)

    def on_activate(self, state: Any) -> Any:
        """Run `resume` as the lifecycle's transition."""
        return self._attempt(lambda: self._set_active(True))

    def on_deactivate(self, state: Any) -> Any:
        """Run `pause` as the lifecycle's transition."""
        return self._attempt(lambda: self._set_active(False))

    def on_cleanup(self, state: Any) -> Any:
        """Run `forget` as the lifecycle's transition."""
        return self._attempt(self.forget)

    def on_shutdown(self, state: Any) -> Any:
        """End the main loop, so that the process exits."""
        self.is_done = True
        return TransitionCallbackReturn.SUCCESS

    def _set_active(self, is_active: bool) -> None:
        if is_active != self.is_active:
            (self.resume if is_active else self.pause)()
            self.is_active = is_active

    def _attempt(self, step: Callable[[], None]) -> Any:
        """Run a transition's step and report its failure, which rclpy would swallow silently."""
        refusal = "The transition failed, for the reason above."
        with self.problems.caught():
            try:
                step()
                return TransitionCallbackReturn.SUCCESS
            except InputError as error:
                refusal = str(error)
            except ModuleNotFoundError as error:
                refusal = missing_package(error)
        if self._is_starting:
            self.failure = InputError(refusal)
        else:
            self.problems.error(refusal)
        return TransitionCallbackReturn.FAILURE

    def _diagnose(self) -> None:
        if self.is_active:
            self.check()
        name, parts = self.get_fully_qualified_name(), self.parts()
        if faulty := [part for part, (problems, _) in parts.items() if problems.current()]:
            self.problems.warn(f"There is trouble with {' and '.join(faulty)}; see its own status.")
        reports = {name: (self.problems, self.figures())}
        reports |= {f"{name}: {part}": report for part, report in parts.items()}
        message = DiagnosticArray(
            status=[self._status(key, *each) for key, each in reports.items()]
        )
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
        if self.is_active and time.monotonic() - self._summarised_at > SUMMARY_PERIOD:
            self._summarised_at = time.monotonic()
            for key, (_, figures) in reports.items():
                line = ", ".join(f"{figure} {value}" for figure, value in figures.items())
                self.get_logger().info(f"{key.removeprefix(name).lstrip(': ')} {line}".strip())

    def _status(self, name: str, problems: Problems, figures: dict[str, Any]) -> Any:
        current = problems.current()
        status = DiagnosticStatus(
            name=name,
            hardware_id="none",
            message=" ".join(problem.text for problem in current)
            or ("Active." if self.is_active else "Not active."),
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        if current:
            status.level = DiagnosticStatus.ERROR if current[0].is_error else DiagnosticStatus.WARN
        return status
