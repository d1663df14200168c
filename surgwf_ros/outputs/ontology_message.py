"""The ontology as its message. The fields are described in msg/Ontology.msg."""

from dataclasses import dataclass

from surgwf_ros.ontology import Ontology

_NO_TRIPLET = ("", "", "")


@dataclass(frozen=True)
class OntologyPath:
    step: int = -1
    task: int = -1
    activity: int = -1


@dataclass(frozen=True)
class OntologyMessage:
    model_id: str
    phases: list[str]
    steps: list[str]
    tasks: list[str]
    activities: list[str]
    instruments: list[str]
    verbs: list[str]
    targets: list[str]
    paths: list[OntologyPath]
    transitions: list[bool]
    closing_phase: int
    opening_phase: int


def ontology_message(ontology: Ontology, model_id: str) -> OntologyMessage:
    triplets = [term.triplet or _NO_TRIPLET for term in ontology.activities]
    phases = range(len(ontology.phases))
    forbidden = {(source, target) for source, target in ontology.forbidden if source != target}
    phase_of = {role: phase for phase, role in ontology.roles.items()}
    return OntologyMessage(
        model_id=model_id,
        phases=ontology.names("phase"),
        steps=ontology.names("step"),
        tasks=ontology.names("task"),
        activities=ontology.names("activity"),
        instruments=[instrument for instrument, _, _ in triplets],
        verbs=[verb for _, verb, _ in triplets],
        targets=[target for _, _, target in triplets],
        paths=[
            OntologyPath(**dict(zip(ontology.hierarchy, path, strict=True))) for path in ontology.path_ids
        ],
        transitions=[(source, target) not in forbidden for source in phases for target in phases],
        closing_phase=phase_of.get("closes", -1),
        opening_phase=phase_of.get("opens", -1),
    )
