"""Decide whether a monitor keeps a journal, and keep it."""

import time
from pathlib import Path

from filelock import FileLock, Timeout
from rclpy.node import Node

from surgwf_ros.case.journal import Journal, new_case_id
from surgwf_ros.nodes.parameters import Parameters
from surgwf_ros.pringle.record import Case


class CaseKeeper:
    """Each node name and DDS domain has a journal of its own, so that two rigs never swap clamps."""

    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._log = node.get_logger()
        self._journal: Journal | None = None
        self._saved: object = None
        self._suspended = False
        self.problem = self.news = ""
        case = None
        if parameters.state_dir and not node.get_parameter("use_sim_time").value:
            name = f"domain-{node.context.get_domain_id()}{node.get_fully_qualified_name().replace('/', '-')}"
            folder = Path(parameters.state_dir).expanduser() / name
            self._journal, self._lock = Journal(folder), FileLock(folder / "lock", timeout=2)
            try:
                self._lock.acquire()
            except Timeout:
                self._journal = None
                self._complain(f"another monitor is using {folder}, so this one keeps no journal")
            except OSError:
                pass  # Saving will say why, and will work again if the disk is freed.
            if self._journal:
                case, self.news = self._journal.resume(time.time(), parameters.resume_within_s)
        if self.news:
            self._log.warning(self.news)
        self.first_case = case or Case(new_case_id())

    def save(self, case: Case) -> None:
        if self._journal and not self._suspended:
            cycles = [(c.start_s, c.end_s, c.blocking.verdict) for c in case.cycles]
            summary = (case.id, case.clamp, case.set_by_team, cycles, list(case.alerts.active.values()))
            self._journal.save(case, time.time(), changed=summary != self._saved)
            self._saved = summary
            self._complain(self._journal.problem)

    def suspend(self, case: Case) -> None:
        """Stop until the next case, because what follows is replayed and must never be resumed."""
        if self._journal and not self._suspended:
            self._suspended = True
            self._log.info("the frames are replayed, so no journal is kept")
            if not case.cycles:
                self._journal.discard()

    def close(self, case: Case) -> str:
        """Archive a case that is over, and say where."""
        self._saved, self.news = None, ""
        self.save(case)
        self._suspended = False
        return (
            self._journal.archive(case.id)
            if self._journal and self._journal.path.exists()
            else "no journal was kept"
        )

    def _complain(self, problem: str) -> None:
        if problem and problem != self.problem:
            self._log.error(problem)
        self.problem = problem
