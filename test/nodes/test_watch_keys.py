import pytest

from surgwf_ros.nodes.watch_keys import Command, KeyReader, Request


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("C r a", [Request(Command.CLAMP_ON), Request(Command.CLAMP_OFF), Request(Command.ACKNOWLEDGE)]),
        ("b 9 1 KEY_BACKSPACE 0 KEY_ENTER", [Request(Command.CLAMP_ON, 90)]),
        ("b 9 KEY_ESCAPE KEY_ENTER", []),
        ("b KEY_ENTER", []),
        ("n y", [Request(Command.NEW_CASE)]),
        ("n r y", []),
        ("KEY_RIGHT KEY_UP KEY_F3", []),
    ],
)
def test_keys_make_requests(keys, expected):
    reader = KeyReader()
    assert [request for key in keys.split() if (request := reader.press(key))] == expected
