"""Who may read the display and press its buttons."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from surgwf_ros.errors import InputError

_TOKEN = re.compile(rb"[A-Za-z0-9_-]{16,128}")  # Too long to guess, and needs no escaping in an address.
_TOKEN_BYTES = 16
_MOST_FILE_BYTES = 1024
_PRIVATE = 0o600


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_token(path: Path) -> str:
    """Read the token. A missing file is made, so that the address outlasts a restart."""
    path = path.expanduser()
    with (
        suppress(FileExistsError),
        open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _PRIVATE), "w") as new,
    ):
        print(secrets.token_urlsafe(_TOKEN_BYTES), file=new)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        token = file.read(_MOST_FILE_BYTES).strip()
    if not _TOKEN.fullmatch(token.encode()):
        raise InputError(
            f"{path}: a token is 16 to 128 letters, digits, - or _; delete the file to have one made"
        )
    return token


def has_token(headers: Mapping[str, str], token: str) -> bool:
    given = headers.get("Authorization", "")
    return given.isascii() and secrets.compare_digest(given, f"Bearer {token}")


def names_loopback(headers: Mapping[str, str]) -> bool:
    """A site that points its own name at 127.0.0.1 (DNS rebinding) still sends that name as the Host."""
    try:
        return is_loopback(urlsplit(f"//{headers.get('Host', '')}").hostname or "")
    except ValueError:
        return False


def is_from_another_site(headers: Mapping[str, str]) -> bool:
    """Browsers set these headers, and no page can forge them. Another port is another site."""
    if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    host = headers.get("Host", "")
    return "Origin" in headers and headers["Origin"] not in (f"http://{host}", f"https://{host}")
