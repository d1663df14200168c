"""The two papers' tables, in their layout and by their definitions. They count frames, pooled over cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.comparison import UNDER_EFFECTIVE, Comparison
from surgwf_ros.evaluation.scores import Aligned, align, frame_scores, per_class, pool
from surgwf_ros.ontology import HIERARCHY, Ontology

Table = dict[str, Any]  # `title`, `columns` and `rows`.
_PMNET = ("precision", "recall", "accuracy", "jaccard")
_RLLS = ("accuracy", "precision", "recall", "f1")


def paper_tables(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    if ontology and ontology.clamp:
        tables |= _pmnet(cases, ontology)
    if ontology is None or ontology.activities:
        tables |= _rlls([case for case in cases if case.truth.get("effective")], ontology)
    return tables


def _pmnet(cases: Sequence[Comparison], ontology: Ontology) -> dict[str, Table]:
    phases = pool([case.level("phase", by_frame=True) for case in cases])
    if not len(phases.weights):
        return {}
    classes = per_class(phases)
    rows = [
        [
            "PM Workflow Recognition",
            name.title(),
            round(float(np.mean([c[name] for c in classes.values()])), 2),
        ]
        for name in _PMNET
    ]
    knotting = next(ontology.phases[phase].name for phase, role in ontology.roles.items() if role == "closes")
    labelled = [
        _blocking(case, knotting) for case in cases if case.truth.get("blocking") and case.truth.get("phase")
    ]
    if labelled and (failed := per_class(pool(labelled)).get("ineffective")):
        rows += [
            ["Blocking Effectiveness Detection", name.title(), round(failed[name], 2)] for name in _PMNET
        ]
    names = [name for name in ontology.names("phase") if name in classes]
    return {
        "pmnet_table_2": {
            "title": "As PmNet's Table 2. Accuracy is the mean of one-against-rest accuracies; "
            "blocking is judged in Knotting only",
            "columns": ["Tasks", "Metrics", "This model"],
            "rows": rows,
        },
        "pmnet_table_3": {
            "title": "As PmNet's Table 3",
            "columns": ["Metrics", *names],
            "rows": [
                [metric.title(), *(round(classes[name][metric], 2) for name in names)]
                for metric in ("accuracy", "jaccard")
            ],
        },
    }


def _blocking(case: Comparison, knotting: str) -> Aligned:
    """Mark a frame as positive, on each side, if it is Knotting and ineffective there."""
    tracks = case.timeline.tracks
    found = align(case.truth["phase"], tracks.get("phase", Track()), frames=case.timeline.frame_times)
    sides = (
        (found.truth, case.truth["blocking"]),
        (found.predicted, tracks.get("frame_blocking") or tracks.get("blocking", Track())),
    )
    truth, predicted = (
        np.where(
            (phases == knotting) & (verdicts.at(found.starts + 1e-3) == "ineffective"), "ineffective", "other"
        )
        for phases, verdicts in sides
    )
    return found._replace(truth=truth, predicted=predicted)


def _rlls(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, Table]:
    levels = [level for level in HIERARCHY if any(case.truth.get(level) for case in cases)]
    if not levels:
        return {}
    overall = {
        level: pool([c.level(level, by_frame=True, pauses=UNDER_EFFECTIVE) for c in cases])
        for level in levels
    }
    by_truth = {level: pool([case.level(level, by_frame=True) for case in cases]) for level in levels}
    by_gate = {
        level: found.where(~np.isin(found.predicted, ("", UNDER_EFFECTIVE)))
        for level, found in overall.items()
    }
    gate = pool([case.level("effective", by_frame=True) for case in cases])

    def summary(title: str, parts: dict[str, Aligned]) -> Table:
        scores = {name: frame_scores(found) for name, found in parts.items() if len(found.weights)}
        rows = [
            [name.capitalize(), *(round(found[metric] / 100, 2) for metric in _RLLS)]
            for name, found in scores.items()
        ]
        return {"title": title, "columns": ["", "Accuracy", "Precision", "Recall", "F1-scores"], "rows": rows}

    events = []
    for level, found in by_truth.items():
        classes = per_class(found) if len(found.weights) else {}
        codes = (
            {term.name: term.code or term.name for term in ontology.terms(level)}
            if ontology
            else {n: n for n in classes}
        )
        events += [
            [
                code,
                *(round(classes[name][metric] / 100, 2) for metric in _RLLS[1:]),
                round(classes[name]["support"]),
            ]
            for name, code in codes.items()
            if name in classes
        ]
    return {
        "rlls_table_3": summary(
            "As RLLS's Table 3: all frames, with under-effective as a class",
            overall | {UNDER_EFFECTIVE: gate},
        ),
        "rlls_table_4": summary("As RLLS's Table 4: the frames that the true gate passes", by_truth),
        "rlls_table_4_predicted_gate": summary(
            "As RLLS's Table 4: the frames that the predicted gate passes", by_gate
        ),
        "rlls_table_5": {
            "title": "As RLLS's Table 5: each event, on the frames that the true gate passes",
            "columns": ["", "Precision", "Recall", "F1-scores", "Frames"],
            "rows": events,
        },
    }
