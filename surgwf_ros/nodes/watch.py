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
from rich.console import Console, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text
from std_srvs.srv import SetBool

from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.msg import PringleState, WorkflowState
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.qos import NAMESPACE, latched
from surgwf_ros.ontology import LEVELS
from surgwf_ros.pringle.alerts import Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp
from surgwf_ros.srv import AcknowledgeAlert

_SILENT_S = 3.0
_KEYS = "c clamp on · r release · a acknowledge · q quit"


def _words(value: Any) -> str:
    return value.name.lower().replace("_", " ")


class WatchNode(Node):
    """With no terminal it prints a line for each change instead."""

    def __init__(self, namespace: str = NAMESPACE) -> None:
        super().__init__(f"watch_{os.getpid()}", namespace=namespace)
        self._console = Console(highlight=False)
        self._workflow: WorkflowState | None = None
        self._pringle: PringleState | None = None
        self._heard_s = 0.0
        self._rung: set[tuple[str, int, int]] = set()
        self._reply = self._printed = ""
        self._live: Live | None = None
        self._keyboard: Terminal | None = None
        self.create_subscription(WorkflowState, "workflow_state", self._on_workflow, latched(1))
        self.create_subscription(PringleState, "pringle_state", self._on_pringle, latched(1))
        self._set_clamp = self.create_client(SetBool, "set_clamp")
        self._acknowledge = self.create_client(AcknowledgeAlert, "acknowledge_alert")
        self.create_timer(0.2, self._refresh)

    @contextmanager
    def showing(self) -> Iterator[None]:
        if not self._console.is_terminal:
            yield
            return
        with ExitStack() as stack:
            # A background job that touched the terminal's settings would be stopped.
            if sys.stdin.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp():
                self._keyboard = Terminal()
                stack.enter_context(self._keyboard.cbreak())
            self._live = stack.enter_context(Live(self._panel(), console=self._console, auto_refresh=False))
            yield

    @property
    def _silent(self) -> bool:
        return time.monotonic() - self._heard_s > _SILENT_S

    def _on_workflow(self, message: WorkflowState) -> None:
        self._workflow = message

    def _on_pringle(self, message: PringleState) -> None:
        self._pringle, self._heard_s = message, time.monotonic()
        announced = {
            (message.case_id, a.id, a.announcements): a for a in message.active_alerts if not a.acknowledged
        }
        for key in announced.keys() - self._rung:
            self._console.bell()
            if not self._live:
                print(f"{minutes(message.case_time_s):>6}  ALERT: {announced[key].text}", flush=True)
        self._rung = set(announced)

    def _refresh(self) -> None:
        while self._keyboard and (key := self._keyboard.inkey(timeout=0)):
            self._press(key.lower())
        if self._live:
            self._live.update(self._panel(), refresh=True)
        elif (line := self._line()) != self._printed:
            self._printed = line
            print(f"{minutes(self._pringle.case_time_s if self._pringle else 0):>6}  {line}", flush=True)

    def _press(self, key: str) -> None:
        if key == "q":
            raise KeyboardInterrupt
        if key in ("c", "r"):
            self._call(self._set_clamp, SetBool.Request(data=key == "c"))
        elif key == "a" and self._pringle:
            for alert in self._pringle.active_alerts:
                self._call(self._acknowledge, AcknowledgeAlert.Request(id=alert.id))

    def _call(self, client: Any, request: Any) -> None:
        if self._silent or not client.service_is_ready():
            self._reply = "NOT SENT: the monitor is not answering"
            return
        self._reply = "sent; no reply yet"
        client.call_async(request).add_done_callback(
            lambda done: setattr(self, "_reply", done.result().message)
        )

    def _line(self) -> str:
        workflow, pringle = self._workflow, self._pringle
        if self._silent or not (workflow and pringle):
            return "the monitor is silent" if pringle else "waiting for the monitor"
        parts = [
            workflow.reason,
            workflow.phase.name,
            workflow.task.name,
            f"clamp {_words(Clamp(pringle.clamp))}",
            f"blocking {_words(Blocking(pringle.blocking))}" * bool(pringle.blocking),
        ]
        return " | ".join(filter(None, parts))

    def _panel(self) -> RenderableType:
        workflow, pringle = self._workflow, self._pringle
        if self._silent or not (workflow and pringle):
            return Panel(
                Text(f"{self._line().capitalize()} ({self.get_namespace()})", "bold red" if pringle else ""),
                title="surgwf",
            )
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim")
        ok = workflow.status == Status.OK
        grid.add_row("case", Text(f"{pringle.case_id}  {minutes(pringle.case_time_s)}"))
        grid.add_row("model", Text(workflow.model_id + "  UNVALIDATED" * (not workflow.validated)))
        grid.add_row(
            "video",
            Text(
                f"{_words(Status(workflow.status))}{': ' * (not ok)}{workflow.reason}",
                "green" if ok else "yellow",
            ),
        )
        for level in LEVELS:
            label = getattr(workflow, level)
            idle = level == "activity" and workflow.effective == Effective.NO
            grid.add_row(
                level,
                Text(f"{label.name}  {label.confidence:.0%}" if label.name else "none" if idle else "–"),
            )
        closed = pringle.clamp == Clamp.CLOSED
        clock = _words(Clamp(pringle.clamp)).upper()
        if closed:
            clock += f"  {minutes(pringle.clamp_elapsed_s)} of {minutes(pringle.clamp_limit_s)}"
        elif pringle.cycle:
            clock += f"  reperfusion {minutes(pringle.reperfusion_s)}"
        grid.add_row(
            "clamp",
            Text(
                f"{clock}  (cycle {pringle.cycle}, {minutes(pringle.cumulative_s)} in all)",
                "bold cyan" if closed else "",
            ),
        )
        reason = f": {pringle.blocking_reason}" * bool(pringle.blocking_reason)
        grid.add_row("blocking", Text(_words(Blocking(pringle.blocking)) + reason if closed else "–"))
        for alert in pringle.active_alerts:
            style = (
                "dim"
                if alert.acknowledged
                else "bold red"
                if alert.priority == Priority.HIGH
                else "bold yellow"
            )
            grid.add_row(
                f"alert {alert.id}", Text(alert.text + " (acknowledged)" * alert.acknowledged, style)
            )
        if self._reply:
            grid.add_row("reply", Text(self._reply))
        return Panel(
            grid,
            title="surgwf · research software, not a medical device",
            subtitle=_KEYS if self._keyboard else None,
        )


def run_watch(arguments: Sequence[str], namespace: str) -> None:
    with ros(arguments):
        node = WatchNode(namespace)
        with node.showing():
            rclpy.spin(node)
