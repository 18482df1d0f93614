"""The command `sal-ros review`."""

from pathlib import Path

from sal_ros.cli.terminal import say, stop_requests
from sal_ros.editing.server import ReviewServer
from sal_ros.runtime.progress import activity

POLL_INTERVAL = 0.2  # seconds within which a request to stop is noticed


def serve_review(result: Path, port: int) -> None:
    """Serve a result's report for corrections, until Ctrl+C or SIGTERM."""
    with ReviewServer(result, port) as server, stop_requests() as stop:
        say(f"Open {server.url} to review {result}.")
        say("Keep that address to yourself. Each correction is saved at once. Stop with Ctrl+C.")
        server.timeout = POLL_INTERVAL
        with activity(""):
            while not stop.is_set():
                server.handle_request()
