"""Serves a result's report with its corrections as buttons, to one user of this machine.

Any web page and any other user can send requests to 127.0.0.1. So the page's address holds a secret
token, and each correction repeats it in a header. The server reads no file that a request names.
"""

import contextlib
import errno
import hmac
import json
import logging
import re
import secrets
import socketserver
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from sal_ros.editing.result_editor import edit
from sal_ros.editing.turns import shared_turn
from sal_ros.errors import InputError, message_of
from sal_ros.io.results.locks import InUseError
from sal_ros.io.results.reading import refusing_damage
from sal_ros.mapping.editor import Editor
from sal_ros.report.embedding import PictureLinks
from sal_ros.report.page import render_review

ADDRESS = "127.0.0.1"
TOKEN_HEADER = "X-Sal-Ros-Token"
LARGEST_BODY = 64_000  # bytes
MOST_CONNECTIONS = 64  # at one time; further ones are closed at once
SILENCE = 10.0  # seconds after which a silent connection is closed

# Another name means that a web page has pointed its own domain here. A tunnel may change the port.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
        "img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

logger = logging.getLogger(__name__)


class _RefusalError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class ReviewServer(socketserver.ThreadingTCPServer):
    """Serves one result on 127.0.0.1. With `port` 0, the system chooses a free one."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.folder, self.token = folder, secrets.token_urlsafe(24)
        self.pictures = PictureLinks(folder)
        self._connections = threading.BoundedSemaphore(MOST_CONNECTIONS)
        self._work, self._is_closed = threading.Lock(), False
        with edit(folder):  # This refuses what cannot be edited, and catches up after a kill.
            pass
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            cause = "is taken" if error.errno == errno.EADDRINUSE else "cannot be opened"
            raise InputError(
                f"Port {port} {cause}: {error.strerror}. Give another --port, or leave it out."
            ) from error

    @property
    def url(self) -> str:
        """The page's address. Whoever has it can read and correct the result."""
        return f"http://{ADDRESS}:{self.server_address[1]}/{self.token}/"

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Let one request at a time use the result, and none after the server has closed."""
        with self._work:
            if self._is_closed:
                raise InUseError("The review has ended. Start 'sal-ros review' again.")
            yield

    def server_close(self) -> None:
        """Stop listening, and wait for a correction that is being saved."""
        super().server_close()
        self._is_closed = True
        with self._work:
            pass

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Accept a connection only if there is room for it."""
        return self._connections.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Answer a connection's one request. A browser may hang up at any time."""
        try:
            with contextlib.suppress(OSError):
                super().finish_request(request, client_address)
        finally:
            self._connections.release()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = SILENCE

    def do_GET(self) -> None:
        with self._explaining():
            if path := self._checked_path():
                if not (picture := self.server.pictures.jpeg(path)):
                    raise _RefusalError(HTTPStatus.NOT_FOUND, "There is no such page.")
                self._send(HTTPStatus.OK, "image/jpeg", picture)
                return
            folder = self.server.folder
            with self.server.working(), shared_turn(folder), refusing_damage(folder):
                page = render_review(folder, self.server.token, self.server.pictures)
            self._send(HTTPStatus.OK, "text/html; charset=utf-8", page)

    def do_POST(self) -> None:
        with self._explaining():
            body = self._body()  # Closing with unread data would cut off the answer.
            if self._checked_path() != "edit":
                raise _RefusalError(HTTPStatus.NOT_FOUND, "There is no such page.")
            self._check_token(self.headers.get(TOKEN_HEADER, ""))
            action, ids, text = _parsed(body)
            with self.server.working(), edit(self.server.folder) as editor:
                message = _apply(editor, action, ids, text)
            self._send_json(HTTPStatus.OK, {"message": message})

    def log_message(self, format: str, *args: Any) -> None:
        """Log no request, since its path holds the token."""

    def _checked_path(self) -> str:
        """Refuse a stranger's request, and return the part of the path after the token."""
        host, *others = self.headers.get_all("Host") or [""]
        origin = self.headers.get("Origin", f"http://{host}")
        if others or not _OWN_HOST.fullmatch(host) or origin != f"http://{host}":
            raise _RefusalError(HTTPStatus.FORBIDDEN, "Only the review's own page may ask this.")
        token, slash, rest = self.path.partition("?")[0].removeprefix("/").partition("/")
        self._check_token(token + slash, "/")
        return rest

    def _check_token(self, given: str, ending: str = "") -> None:
        if not hmac.compare_digest(given.encode(), (self.server.token + ending).encode()):
            raise _RefusalError(
                HTTPStatus.FORBIDDEN,
                "Open the whole address that 'sal-ros review' printed. It changes at each start.",
            )

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,18}", length):
            raise _RefusalError(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > LARGEST_BODY:
            raise _RefusalError(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {LARGEST_BODY} bytes."
            )
        return self.rfile.read(int(length))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        """Answer an error in the block with its message, and keep the server running."""
        try:
            yield
        except (ConnectionError, TimeoutError):
            raise
        except _RefusalError as error:
            self._send_json(error.status, {"error": str(error)})
        except InputError as error:
            is_busy = isinstance(error, InUseError)
            status = HTTPStatus.CONFLICT if is_busy else HTTPStatus.BAD_REQUEST
            self._send_json(status, {"error": str(error)})
        except Exception as error:
            logger.warning("A request has failed. %s", message_of(error))
            self._send_json(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": message_of(error)})

    def _send_json(self, status: HTTPStatus, answer: dict[str, str]) -> None:
        self._send(status, "application/json; charset=utf-8", json.dumps(answer).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        own = {"Content-Type": kind, "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _parsed(body: bytes) -> tuple[Any, list[int], Any]:
    """Return a request's action, ids and text."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError("The request is no JSON. Send an action, its ids and a text.") from error
    ids = request.get("ids", []) if isinstance(request, dict) else None
    if not isinstance(ids, list) or any(type(id) is not int for id in ids):
        raise InputError("Send an object whose ids are a list of whole numbers.")
    return request.get("action"), ids, request.get("text")


def _apply(editor: Editor, action: Any, ids: list[int], text: Any) -> str:
    match action, ids:
        case "label", [id]:
            return editor.label(id, text)
        case "merge", [_, _, *_]:
            return editor.merge(*ids)
        case "split", [id]:
            return editor.split(id)
        case "reject", [_, *_]:
            return editor.reject(*ids)
        case "restore", [_, *_]:
            return editor.restore(*ids)
        case "undo", _:
            return editor.undo()
    raise InputError(
        "Send the action label or split with one id, merge with two or more, reject or restore "
        "with one or more, or undo."
    )
