"""Serve the page, the view, the picture and the buttons over HTTP."""

import asyncio
import json
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from surgwf_ros.display import access
from surgwf_ros.display.board import Board
from surgwf_ros.display.buttons import Press, Services, carry_out
from surgwf_ros.display.picture import Picture
from surgwf_ros.errors import InputError
from surgwf_ros.settings import validate

LOOPBACK = "127.0.0.1"
_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# The server paces the page's requests, because a browser slows the timers of a tab that is not in front.
_VIEW_PERIOD_S = 0.2
_PICTURE_PERIOD_S = 0.1
_WATCHED_S = 3.0  # After a page's last request.
_MOST_REQUEST_BYTES = 8192
_SHUTDOWN_S = 0.5
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class DisplayServer:
    """It runs on a thread of its own, which alone touches the board and the picture."""

    def __init__(self, rig: str, *, host: str = LOOPBACK, port: int = 0, token: str = "") -> None:
        if not (token or access.is_loopback(host)):
            raise InputError(f"other machines can reach {host!r}, so it needs a token; add --token-file FILE")
        self.board = Board(rig)
        self.picture = Picture()
        self._token = token
        self._host = host
        self._socket = _listen(host, port)
        self._port = self._socket.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._asked_s = -math.inf

    @property
    def address(self) -> str:
        """The token is in the fragment, which a browser sends to no server."""
        host = socket.gethostname() if self._host in ("", "0.0.0.0", "::") else self._host
        if ":" in host:
            host = f"[{host}]"
        fragment = f"#token={self._token}" if self._token else ""
        return f"http://{host}:{self._port}/{fragment}"

    @property
    def watched(self) -> bool:
        """Whether a page is open."""
        return time.monotonic() - self._asked_s < _WATCHED_S

    def on_own_thread(self, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        """Wrap a method of the board or the picture, so that any thread may call it."""

        def hand_over(message: Any) -> None:
            self._loop.call_soon_threadsafe(callback, message)

        return hand_over

    @contextmanager
    def serving(self, services: Services) -> Iterator[None]:
        self._services = services
        app = web.Application(middlewares=[self._guard], client_max_size=_MOST_REQUEST_BYTES)
        app.router.add_get("/api/view", self._view)
        app.router.add_get("/api/picture", self._picture)
        app.router.add_post("/api/press", self._press)
        for path in _PAGE.iterdir():
            if path.suffix in _TYPES:
                app.router.add_get("/" if path.name == "index.html" else f"/{path.name}", _file_handler(path))
        app.on_response_prepare.append(_add_headers)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
        self._loop.run_until_complete(runner.setup())
        self._loop.run_until_complete(web.SockSite(runner, self._socket).start())
        thread = threading.Thread(target=self._loop.run_forever, name="display", daemon=True)
        thread.start()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            thread.join()
            self._loop.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # With a token any name will do, since a site that borrows the address does not have the token.
        if not (self._token or access.names_loopback(request.headers)):
            raise web.HTTPForbidden(text=f"with no token, this display answers only at {self.address}")
        if request.path.startswith("/api/"):
            if access.is_from_another_site(request.headers):
                raise web.HTTPForbidden(text="another site may not use this display")
            if self._token and not access.has_token(request.headers, self._token):
                raise web.HTTPUnauthorized(text="the token is wrong", headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    async def _view(self, request: web.Request) -> web.Response:
        self._asked_s = time.monotonic()
        await asyncio.sleep(_VIEW_PERIOD_S)
        return web.json_response(asdict(self.board.view()))

    async def _picture(self, request: web.Request) -> web.Response:
        await asyncio.sleep(_PICTURE_PERIOD_S)
        jpeg = self.picture.jpeg()
        return web.Response(body=jpeg, content_type="image/jpeg") if jpeg else web.Response(status=204)

    async def _press(self, request: web.Request) -> web.Response:
        # A form on another site cannot send this type, even from a browser that names no origin.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="a press must be application/json")
        try:
            values = json.loads(await request.read())
        except (ValueError, RecursionError):
            raise web.HTTPBadRequest(text="a press must be valid JSON") from None
        try:
            reply = await carry_out(validate(Press, values, "press"), self.board, self._services)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.Response(text=reply)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        problem = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(
            f"cannot listen on port {port} of {host}: {problem}; see --host and --port"
        ) from None


def _file_handler(path: Path) -> Handler:
    text = path.read_text(encoding="utf-8")

    async def handler(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type=_TYPES[path.suffix])

    return handler


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
