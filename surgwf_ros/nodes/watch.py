"""A live view of the monitor in a terminal, with keys for the team's word."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from blessed import Terminal
from rclpy.node import Node
from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from surgwf_ros.msg import PringleState, WorkflowState
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.qos import NAMESPACE, latched
from surgwf_ros.nodes.watch_keys import HELP, Command, KeyReader, Request
from surgwf_ros.outputs.terminal import state_grid, state_line
from surgwf_ros.outputs.wording import NOT_SENT, SILENT, WAITING
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.srv import AcknowledgeAlert, CorrectClamp, NewCase

_SILENT_S = 3.0  # A live monitor repeats its state at least once a second.
_REFRESH_S = 0.2


def has_keyboard() -> bool:
    """A background job has none: it would be stopped if it read the terminal or touched its settings."""
    return sys.stdin.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()


class WatchNode(Node):
    """With no terminal it prints a line for each change instead."""

    def __init__(self, namespace: str = NAMESPACE) -> None:
        super().__init__(f"watch_{os.getpid()}", namespace=namespace)
        self._console = Console(highlight=False)
        self._workflow: WorkflowState | None = None
        self._pringle: PringleState | None = None
        self._heard_s = 0.0
        self._rung: set[tuple[str, int, int]] = set()
        self._reply = ""
        self._printed = ""
        self._live: Live | None = None
        self._keyboard: Terminal | None = None
        self._keys = KeyReader()
        self.create_subscription(WorkflowState, "workflow_state", self._on_workflow, latched(1))
        self.create_subscription(PringleState, "pringle_state", self._on_pringle, latched(1))
        self._clamp = self.create_client(CorrectClamp, "correct_clamp")
        self._acknowledge = self.create_client(AcknowledgeAlert, "acknowledge_alert")
        self._new_case = self.create_client(NewCase, "new_case")
        self.create_timer(_REFRESH_S, self._refresh)

    @contextmanager
    def showing(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._console.is_terminal:
                if has_keyboard():
                    self._keyboard = Terminal()
                    stack.enter_context(self._keyboard.cbreak())
                self._live = stack.enter_context(
                    Live(self._panel(), console=self._console, auto_refresh=False)
                )
            yield

    @property
    def _silent(self) -> bool:
        return time.monotonic() - self._heard_s > _SILENT_S

    def _on_workflow(self, message: WorkflowState) -> None:
        self._workflow = message

    def _on_pringle(self, message: PringleState) -> None:
        self._pringle = message
        self._heard_s = time.monotonic()
        announced = {
            (message.case_id, alert.id, alert.announcements): alert
            for alert in message.active_alerts
            if not alert.acknowledged
        }
        for key in sorted(announced.keys() - self._rung):
            self._console.bell()
            if not self._live:
                self._print(f"ALERT: {announced[key].text}")
        self._rung = set(announced)

    def _refresh(self) -> None:
        while self._keyboard and (key := self._keyboard.inkey(timeout=0)):
            if request := self._keys.press(key.name if key.is_sequence and key.name else str(key)):
                self._send(request)
        if self._live:
            self._live.update(self._panel(), refresh=True)
        elif (line := self._line()) != self._printed:
            self._printed = line
            self._print(line)

    def _print(self, line: str) -> None:
        print(f"{minutes(self._pringle.case_time_s if self._pringle else 0):>6}  {line}", flush=True)

    def _send(self, request: Request) -> None:
        if request.command is Command.QUIT:
            raise KeyboardInterrupt
        if request.command is Command.NEW_CASE:
            self._call(self._new_case, NewCase.Request())
        elif request.command is Command.ACKNOWLEDGE:
            for alert in self._pringle.active_alerts if self._pringle else ():
                self._call(self._acknowledge, AcknowledgeAlert.Request(id=alert.id))
        else:
            clamped = request.command is Command.CLAMP_ON
            self._call(self._clamp, CorrectClamp.Request(clamped=clamped, seconds_ago=request.seconds_ago))

    def _call(self, client: Any, request: Any) -> None:
        if self._silent or not client.service_is_ready():
            self._reply = NOT_SENT
            return
        self._reply = "sent; no reply yet"
        client.call_async(request).add_done_callback(self._on_reply)

    def _on_reply(self, reply: Any) -> None:
        self._reply = reply.result().message

    def _line(self) -> str:
        if self._workflow and self._pringle and not self._silent:
            return state_line(self._workflow, self._pringle)
        return SILENT if self._pringle else WAITING

    def _panel(self) -> Panel:
        if self._silent or not (self._workflow and self._pringle):
            style = "bold red" if self._pringle else ""
            return Panel(Text(f"{self._line().capitalize()} ({self.get_namespace()})", style), title="surgwf")
        grid = state_grid(self._workflow, self._pringle)
        if self._keys.prompt:
            grid.add_row("?", Text(self._keys.prompt, "bold"))
        elif self._reply:
            grid.add_row("reply", Text(self._reply))
        title = "surgwf · research software, not a medical device"
        return Panel(grid, title=title, subtitle=HELP if self._keyboard else None)


def run_watch(arguments: Sequence[str], namespace: str) -> None:
    with ros(arguments):
        node = WatchNode(namespace)
        with node.showing():
            rclpy.spin(node)
