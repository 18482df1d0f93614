"""The server of `sal-ros review`. Each request here goes to a server that the test has started."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from helpers.cli import COMMAND, contents, refused
from sal_ros.editing import turns
from sal_ros.editing.server import LARGEST_BODY, ReviewServer
from sal_ros.io.results.claim import writing_result
from sal_ros.io.results.files import read_candidates

REJECT = {"action": "reject", "ids": [1]}


@pytest.fixture
def url(earlier):
    with ReviewServer(earlier) as server:
        (thread := threading.Thread(target=server.serve_forever, args=(0.01,))).start()
        yield server.url
        server.shutdown()
        thread.join()


def ask(url, body=None, path=None, method=None, **headers):
    """Send what the page would send, but for the given parts. A header of None is left out."""
    address = urlsplit(url)
    usual = {"Origin": f"http://{address.netloc}", "X_Sal_Ros_Token": address.path.strip("/")}
    headers = {k.replace("_", "-"): v for k, v in (usual | headers).items() if v is not None}
    path = path or address.path + "edit" * (body is not None)
    content = body if isinstance(body, bytes | None) else json.dumps(body)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, content, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode(), answer.headers


def labels(result):
    return {each["id"]: each["label"] for each in read_candidates(result)}


def test_corrections_reach_the_result_and_the_page(url, earlier):
    before = labels(earlier)
    for request in [
        {"action": "label", "ids": [2], "text": "Ann's teapot"},
        {"action": "merge", "ids": [3, 4, 5]},
        REJECT,
        {"action": "restore", "ids": [1]},
        {"action": "undo", "ids": [], "text": ""},
    ]:
        status, text, _ = ask(url, request)
        assert status == 200 and json.loads(text)["message"]
    assert before.keys() - labels(earlier).keys() == {1, 4, 5}
    assert labels(earlier)[2] == "Ann's teapot"
    status, page, headers = ask(url)
    assert status == 200 and "teapot" in page
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in headers and headers["Cache-Control"] == "no-store"
    token = urlsplit(url).path.strip("/").encode()
    assert not any(token in content for content in contents(earlier).values())


def test_a_request_that_is_not_the_page_s_own_reads_and_changes_nothing(url, earlier):
    before, own = contents(earlier), urlsplit(url).path
    strangers = [
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Host": "localhost.other.invalid", "Origin": None},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost"},
        {"Origin": "null"},
        *({"path": path} for path in ("/", "/edit", "/wrong/", "/wrong/edit", own[:-2] + "/")),
    ]
    for changes in strangers:
        for body in (None, REJECT):
            status, text, _ = ask(url, body, **changes)
            assert status == 403 and own.strip("/") not in text, changes
    for token in (None, "", "wrong", "caf\xe9"):
        assert ask(url, REJECT, X_Sal_Ros_Token=token)[0] == 403
    for name in ("candidates.json", "../earlier/run.json", "%2e%2e/run.json", "edit"):
        assert ask(url, path=own + name)[0] == 404
    assert ask(url, method="OPTIONS")[0] == ask(url, method="PUT")[0] == 501
    assert contents(earlier) == before


def test_bad_requests_are_explained_and_the_server_goes_on(url, earlier, monkeypatch):
    before = contents(earlier)
    for body in [
        *(b"", b"\xff", b"[" * 50_000, [], {}, {"action": ["undo"]}, {"action": "undo"}),
        *({"action": "reject", "ids": ids} for ids in ([], [True], ["1"], [1.0], 1, [1, 999])),
        *(
            {"action": "label", "ids": [1], "text": t}
            for t in (None, 5, "a\nb", "\ud800", "a" * 201)
        ),
        {"action": "label", "ids": [1, 2], "text": "two"},
        {"action": "merge", "ids": [1]},
    ]:
        status, text, _ = ask(url, body)
        assert status == 400 and json.loads(text)["error"], body
    assert ask(url, b"", Content_Length=str(LARGEST_BODY + 1))[0] == 413
    assert ask(url, b"", Content_Length="-1")[0] == 411
    assert contents(earlier) == before
    monkeypatch.setattr(turns, "RUN_PATIENCE", 0.05)
    with writing_result(earlier):
        assert ask(url, REJECT)[0] == ask(url)[0] == 409
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)):  # It stays silent.
        assert ask(url, REJECT)[0] == 200


def test_a_taken_port_is_refused(url, earlier):
    assert "is taken" in refused("review", earlier, "--port", urlsplit(url).port)


def test_the_command_stops_cleanly_and_starts_again_with_another_token(earlier):
    urls, port = [], 0
    for stop, request in [(signal.SIGINT, REJECT), (signal.SIGTERM, {"action": "undo"})]:
        command = [*COMMAND, "review", earlier, "--port", str(port)]
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as process:
            try:
                urls.append(re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0])
                port = urlsplit(urls[-1]).port
                assert ask(urls[-1], request)[0] == 200
                assert ask(urls[0])[0] == (200 if len(urls) == 1 else 403)
                process.send_signal(stop)
                assert process.communicate(timeout=30)[1] == "" and process.returncode == 0
            finally:
                process.kill()
        assert (1 in labels(earlier)) == (len(urls) == 2)
