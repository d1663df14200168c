"""A running case on a fake clock, with a camera and a recogniser that do as they are told."""

from surgwf_ros.case.journal_policy import JournalPolicy
from surgwf_ros.case.moment import Moment
from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.state import FrameSource, Observation
from surgwf_ros.case.workflow import Label, Status, Workflow
from surgwf_ros.pringle.evidence import Evidence

PREPARE, KNOT, RESECT, RELEASE, FINISH, BLIND = None, "closes", "during", "opens", "after", "blind"
FIRST_START = Moment(wall_s=1e9, steady_s=500, boot_id="first")


def later(moment, seconds, *, wall_step_s=0, boot_id=None):
    return Moment(moment.wall_s + seconds + wall_step_s, moment.steady_s + seconds, boot_id or moment.boot_id)


class Theatre:
    """`now_s` is the steady clock. The run begins at the moment `start`."""

    def __init__(self, hz=5, folder=None, start=FIRST_START, resume_within_s=1800, loaded=True, **options):
        self.hz = hz
        self.now_s = 0.0
        self.start = start
        self.heard = []
        self.journal = JournalPolicy(
            folder, resume_within_s=resume_within_s, now=lambda: later(start, self.now_s)
        )
        self.case = RunningCase(
            CaseOptions(rate_hz=hz, **options), clock=lambda: self.now_s, journal=self.journal
        )
        if loaded:
            self.case.model_loaded("model", watches_clamp=True)
        self.case.tick()

    def admit(self, stamp_s=None, frame_id="camera"):
        stamp_s = self.now_s if stamp_s is None else stamp_s
        return self.case.admit(FrameSource(round(stamp_s * 1e9), frame_id))

    def admit_replayed(self, stamp_s):
        self.case.announce_replay(FrameSource(round(stamp_s * 1e9), "replay"))
        return self.admit(stamp_s, "replay")

    def answer(self, frame, role=RESECT, **evidence):
        workflow = Workflow(Status.OK, labels={"phase": Label(0, str(role), 1.0)})
        self.case.answer(frame, Observation(frame.time_s, workflow, Evidence(role, **evidence)))

    def see(self, *script, stamp=lambda now_s: now_s, **evidence):
        """Play pairs of a role and its seconds, and return the clamp's state."""
        for role, seconds in zip(script[::2], script[1::2], strict=True):
            for _ in range(round(seconds * self.hz)):
                self.now_s += 1 / self.hz
                if role == BLIND:
                    self.case.tick()
                else:
                    self.answer(self.admit(stamp(self.now_s)), role, **evidence)
        return self.state().pringle

    def state(self):
        state = self.case.take_state()
        self.heard += state.alerts
        return state

    def raised(self):
        """List the kind of each alert so far."""
        self.state()
        return list({alert.id: alert.kind for alert in self.heard}.values())

    def stop(self):
        """Stop, with the heartbeat up to date, and return that moment."""
        self.journal.flush()
        self.case.tick()
        self.journal.close()
        return later(self.start, self.now_s)
