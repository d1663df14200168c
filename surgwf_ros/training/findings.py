"""Say in words what a bundle's held-out cases showed, and how far that can be trusted."""

from surgwf_ros.bundles.manifest import Manifest, Provenance

_WORTHWHILE_GAIN = 2.0  # Points of accuracy. A smaller step of the learning curve may be noise.
_LEAST_CASES_FOR_A_PLATEAU = 8


def describe_findings(manifest: Manifest) -> list[str]:
    training = manifest.training
    if not training.held_out:
        return []
    cases = "simulated cases" if training.simulated else "cases"
    lines = [f"Accuracy in percent on the answered frames of held-out {cases}:"]
    for name, by_case in training.held_out.items():
        scores = by_case.values()
        each = ", ".join(f"{case_id}: {score}" for case_id, score in by_case.items())
        overall = manifest.scores[f"{name}_accuracy"]
        lines.append(f"  {name} {overall}, from {min(scores)} to {max(scores)} ({each})")
    lines.append(_how_held_out(training))
    for name, curve in training.learning_curve.items():
        lines.append(_describe_curve(name, curve))
    return lines


def _how_held_out(training: Provenance) -> str:
    if not training.fold_sizes:
        return "These are the scores of this bundle itself."
    least, most = min(training.fold_sizes), max(training.fold_sizes)
    sizes = str(least) if least == most else f"{least} to {most}"
    text = f"These are the scores of trial models that each learned from {sizes} of the cases."
    text += " The bundle learned from all, so it should do better"
    if least < 3:
        text += "; with so few cases, often far better"
    return text + ". Measure it on test cases with `surgwf evaluate`."


def _describe_curve(name: str, curve: dict[int, float]) -> str:
    points = ", ".join(f"{count}: {score}" for count, score in curve.items())
    text = f"Learning curve of the {name} probe, by the number of training cases: {points}."
    scores = list(curve.values())
    if len(scores) > 1 and scores[-1] - scores[-2] >= _WORTHWHILE_GAIN:
        return f"{text} It is still rising, so more cases should help."
    if max(curve) < _LEAST_CASES_FOR_A_PLATEAU:
        return f"{text} With so few cases it is too noisy to show that more would not help."
    return f"{text} Its last step is small, so a few more cases may not help much."
