"""Who the server answers, and what it does with bad requests. No monitor is needed for that."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from surgwf_ros.display.access import is_loopback, load_token
from surgwf_ros.display.server import DisplayServer
from surgwf_ros.errors import InputError

TOKEN = "0123456789abcdef"
JSON = {"Content-Type": "application/json"}
PRESS = {"button": "on", "case_id": "", "made_s": 0}


@pytest.fixture
def server(request):
    server = DisplayServer("/rig", token=getattr(request, "param", ""))
    with server.serving(None):
        yield server


def ask(server, path, headers=None, body=None):
    with closing(HTTPConnection(urlsplit(server.address).netloc)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.invalid", "Origin": "http://rebound.invalid", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.invalid"},
    ],
)
def test_other_sites_and_rebound_names_are_refused(server, headers):
    assert ask(server, "/api/view", headers)[0] == 403
    assert ask(server, "/api/picture", headers)[0] == 403
    assert ask(server, "/api/press", JSON | headers, json.dumps(PRESS))[0] == 403
    assert not server.picture.wanted


def test_a_forwarded_port_of_localhost_is_served(server):
    status, text = ask(server, "/api/view", {"Host": "localhost:9000", "Origin": "http://localhost:9000"})
    assert (status, json.loads(text)["silence"]) == (200, "waiting for the monitor")


@pytest.mark.parametrize("server", [TOKEN], indirect=True)
def test_with_a_token_only_the_token_opens_the_data(server):
    assert server.address.endswith(f"/#token={TOKEN}")
    assert ask(server, "/", {"Host": "theatre-pc"})[0] == 200
    for wrong in ({}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {TOKEN[:-1]}"}):
        assert {ask(server, path, wrong)[0] for path in ("/api/view", "/api/picture")} == {401}
        assert ask(server, "/api/press", JSON | wrong, json.dumps(PRESS))[0] == 401
    assert ask(server, "/api/view", {"Host": "theatre-pc", "Authorization": f"Bearer {TOKEN}"})[0] == 200


@pytest.mark.parametrize(
    ("headers", "body", "status", "problem"),
    [
        ({"Content-Type": "text/plain"}, json.dumps(PRESS), 415, "application/json"),
        (JSON, b"\xff{", 400, "valid JSON"),
        (JSON, "[" * 8000, 400, "valid JSON"),
        (JSON, " " * 9000, 413, "size"),
        (JSON, json.dumps(PRESS | {"button": "explode"}), 400, "button"),
        (JSON, json.dumps(PRESS | {"seconds_ago": float("nan")}), 400, "seconds_ago"),
        (JSON, json.dumps(PRESS | {"next_case_id": "a\0b"}), 400, "next_case_id"),
        (JSON, json.dumps(PRESS | {"next_case_id": "\ud800"}), 400, "next_case_id"),
        (JSON, json.dumps(PRESS), 400, "NOT SENT"),
    ],
    ids=range(9),
)
def test_a_bad_press_is_refused_in_one_line(server, headers, body, status, problem):
    reply = ask(server, "/api/press", headers, body)
    assert reply[0] == status
    assert problem in reply[1]
    assert "\n" not in reply[1]


def test_an_address_beyond_loopback_needs_a_token():
    assert not any(map(is_loopback, ("", "0.0.0.0", "::", "192.0.2.1", "theatre-pc")))
    assert all(map(is_loopback, ("127.0.0.1", "::1", "localhost")))
    with pytest.raises(InputError, match="--token-file"):
        DisplayServer("/rig", host="127.1")  # Not known as loopback, yet harmless if the guard should fail.


def test_a_port_in_use_is_named(server):
    port = urlsplit(server.address).port
    with pytest.raises(InputError, match=f"port {port} .* in use"):
        DisplayServer("/rig", port=port)


def test_a_token_is_made_once_and_privately_and_a_weak_one_is_refused(tmp_path):
    path = tmp_path / "token"
    assert load_token(path) == load_token(path)
    assert path.stat().st_mode & 0o077 == 0
    path.write_bytes(f"{TOKEN}\r\n".encode("utf-8-sig"))
    assert load_token(path) == TOKEN
    path.write_text("1234")
    with pytest.raises(InputError, match="16 to 128"):
        load_token(path)
