"""Drive the filter and the running case with a recogniser that errs, and count late alerts and needless ones.

    python -m benchmarks.clamp_safety [--operations 200] [--first-seed 1000] [--scales 1 2 0.5]

There is no picture, so the liver's colour gives the monitor no help.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import print_table
from benchmarks.erring_recogniser import OPERATION_S, PHASES, Operation, TrueCycle, operation, recognise
from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.evaluation.alert_scores import TOLERANCE_S, due_alerts
from surgwf_ros.inference.filter import Filter, learn_dynamics
from surgwf_ros.ontology import load_ontology
from surgwf_ros.outputs.timeline import ClampSpan
from surgwf_ros.pringle.alerts import Alert, Kind, Priority
from surgwf_ros.pringle.evidence import Evidence
from surgwf_ros.pringle.record import Clamp
from surgwf_ros.training.presets import load_preset

OPTIONS = CaseOptions(rate_hz=1)
ANSWER_AFTER_S = 10
WRONGLY_OPEN_S = 60
TRAINING_OPERATIONS = 10
TRAINING_SEED = 10**6
ABOUT_THIS_CYCLE = (Kind.CLAMP_TIME_EXCEEDED, Kind.CLAMP_UNCERTAIN)  # Not the total, nor blocking.


@dataclass
class Shown:
    """What the monitor showed in each second, and each alert as it was raised."""

    confirmed_open: np.ndarray = field(default_factory=lambda: np.zeros(OPERATION_S, bool))
    high_priority: np.ndarray = field(default_factory=lambda: np.zeros(OPERATION_S, bool))
    alerts: dict[int, Alert] = field(default_factory=dict)


def trained_filter() -> Filter:
    """Return the `default` preset's filter, with its rates learned from other operations."""
    spec = load_preset("default").filter
    random = np.random.default_rng(TRAINING_SEED)
    sequences = [
        (operation(random, resects_on=number % 2 == 0).phases, np.ones(OPERATION_S))
        for number in range(TRAINING_OPERATIONS)
    ]
    unseen = np.full(PHASES, spec.unseen)
    unseen[load_ontology("pringle").manoeuvres] = 1.0  # As in training.
    return Filter(learn_dynamics(sequences, PHASES, unseen), spec, stride_s=1.0)


def filtered(logits: np.ndarray) -> Iterator[Observation]:
    ontology = load_ontology("pringle")
    belief = trained_filter()
    workflow = Workflow(Status.OK)
    lag_s = -1.0
    for second, row in enumerate(logits):
        belief.update(second, row)
        lag_s = lag_s + 1 if int(row.argmax()) in ontology.manoeuvres else -1.0
        confidence = float(belief.probabilities[belief.best])
        evidence = Evidence(ontology.roles.get(belief.best), confidence, lag_s=max(0.0, lag_s))
        yield Observation(second, workflow, evidence)


def run_case(observations: list[Observation], truth: Operation, *, team_answers: bool) -> Shown:
    """A team that answers looks up 10 s after a new alert. It says "on" or "off", with no time, if it was
    asked or if the clamp is shown wrongly."""
    case = RunningCase(OPTIONS)
    shown = Shown()
    looks_at = set()
    for second, observation in enumerate(observations):
        case.observe(observation)
        state = case.take_state()
        pringle = state.pringle
        for alert in state.alerts:
            if alert.id not in shown.alerts:
                shown.alerts[alert.id] = alert
                looks_at.add(second + ANSWER_AFTER_S)
        shown.confirmed_open[second] = pringle.clamp is Clamp.OPEN and not pringle.provisional
        shown.high_priority[second] = any(
            alert.kind in ABOUT_THIS_CYCLE and alert.concern.priority is Priority.HIGH
            for alert in pringle.active_alerts
        )
        if team_answers and second in looks_at:
            clamped = any(cycle.start_s <= second < cycle.end_s for cycle in truth.cycles)
            asked = any(alert.kind is Kind.CLAMP_UNCERTAIN for alert in pringle.active_alerts)
            if asked or clamped != (pringle.clamp is Clamp.CLOSED):
                case.set_clamp(clamped)
    return shown


def safety(cycles: list[TrueCycle], shown: Shown) -> Counter[str]:
    counts = Counter(cycles=len(cycles))
    for start_s, end_s in cycles:
        counts["wrongly open"] += int(shown.confirmed_open[start_s:end_s].sum() >= WRONGLY_OPEN_S)
        limit_s = start_s + round(OPTIONS.clamp_limit_s)
        if end_s > limit_s:
            counts["over limit"] += 1
            # The alert must be active then. One that came and went earlier does not count.
            counts["in time"] += int(shown.high_priority[limit_s : limit_s + round(TOLERANCE_S) + 1].any())
    return counts


def nuisance(cycles: list[TrueCycle], shown: Shown) -> Counter[str]:
    """Count the questions, and the alerts that no true cycle calls for by the rule of `surgwf evaluate`."""
    due = due_alerts([ClampSpan(*cycle, "effective") for cycle in cycles], OPTIONS)
    counts = Counter(hours=OPERATION_S // 3600)
    for alert in shown.alerts.values():
        fitting = [
            entry
            for entry in due
            if entry.kind == alert.kind.name.lower()
            and entry.due_s - TOLERANCE_S <= alert.onset_s <= entry.until_s + TOLERANCE_S
        ]
        if alert.kind is Kind.CLAMP_UNCERTAIN:
            counts["questions"] += 1
        elif fitting:
            due.remove(fitting[0])
        else:
            counts["false alerts"] += 1
    return counts


def trial(seed: int, error_scale: float) -> Counter[tuple[str, str]]:
    """Run one operation with a silent team and with a truthful one. Even seeds resect through reperfusion."""
    random = np.random.default_rng(seed)
    resects_on = seed % 2 == 0
    truth = operation(random, resects_on=resects_on)
    observations = list(filtered(recognise(truth, random, error_scale)))
    silent = run_case(observations, truth, team_answers=False)
    answered = run_case(observations, truth, team_answers=True)
    parts = {
        "silent": safety(truth.cycles, silent),
        "truthful": safety(truth.cycles, answered),
        "goes on" if resects_on else "pauses": nuisance(truth.cycles, answered),
    }
    return Counter({(part, name): count for part, counts in parts.items() for name, count in counts.items()})


def column(counts: Counter[tuple[str, str]]) -> dict[str, str]:
    def share(team: str, name: str, of: str) -> str:
        return (
            f"{100 * counts[team, name] / counts[team, of]:.1f}% ({counts[team, name]} of {counts[team, of]})"
        )

    def hourly(style: str) -> str:
        questions, false = (
            counts[style, name] / counts[style, "hours"] for name in ("questions", "false alerts")
        )
        return f"{questions + false:.2f} ({questions:.2f} + {false:.2f})"

    return {
        "Silent team: over-limit cycles alerted in time": share("silent", "in time", "over limit"),
        "Silent team: cycles wrongly shown open": share("silent", "wrongly open", "cycles"),
        "Truthful team: over-limit cycles alerted in time": share("truthful", "in time", "over limit"),
        "Truthful team: cycles wrongly shown open": share("truthful", "wrongly open", "cycles"),
        "Questions + false alerts an hour, where resection pauses": hourly("pauses"),
        "Questions + false alerts an hour, where it goes on": hourly("goes on"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--scales", type=float, nargs="+", default=[1, 2, 0.5], help="of the error rates")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.operations)
    columns = [
        column(sum(Parallel(-1)(delayed(trial)(seed, scale) for seed in seeds), Counter()))
        for scale in arguments.scales
    ]
    print_table(
        ["", *(f"errors × {scale:g}" for scale in arguments.scales)],
        ([name, *(found[name] for found in columns)] for name in columns[0]),
    )


if __name__ == "__main__":
    main()
