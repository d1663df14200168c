"""Turn the keys pressed in `surgwf watch` into requests."""

from dataclasses import dataclass
from enum import Enum, auto

HELP = "c clamp on · b on since… · r release · a acknowledge · n new case · q quit"
_MOST_DIGITS = 5  # Enough for the longest correction.


class Command(Enum):
    CLAMP_ON = auto()
    CLAMP_OFF = auto()
    ACKNOWLEDGE = auto()
    NEW_CASE = auto()
    QUIT = auto()


@dataclass(frozen=True)
class Request:
    command: Command
    seconds_ago: float = 0.0


_AT_ONCE = {"c": Command.CLAMP_ON, "r": Command.CLAMP_OFF, "a": Command.ACKNOWLEDGE, "q": Command.QUIT}


class KeyReader:
    """A key is a character, or a name such as KEY_ENTER. At a prompt, any key that does not fit cancels it."""

    def __init__(self) -> None:
        self._digits: str | None = None  # What has been typed after b.
        self._confirming = False

    @property
    def prompt(self) -> str:
        if self._digits is not None:
            return f"Clamped how many seconds ago? {self._digits}_  (Enter sends, Esc cancels)"
        return "Close this case and start the next? Press y to confirm." if self._confirming else ""

    def press(self, key: str) -> Request | None:
        if self._digits is not None:
            return self._type_seconds(self._digits, key)
        key = key.lower()
        if self._confirming:
            self._confirming = False
            return Request(Command.NEW_CASE) if key == "y" else None
        if key == "b":
            self._digits = ""
        self._confirming = key == "n"
        return Request(_AT_ONCE[key]) if key in _AT_ONCE else None

    def _type_seconds(self, digits: str, key: str) -> Request | None:
        self._digits = None
        if key.isdecimal():
            self._digits = (digits + key)[:_MOST_DIGITS]
        elif key == "KEY_BACKSPACE":
            self._digits = digits[:-1]
        elif key == "KEY_ENTER" and digits:
            return Request(Command.CLAMP_ON, float(digits))
        return None
