"""The ontology as a ROS message."""

from surgwf_ros import msg
from surgwf_ros.ontology import Ontology

_NO_TRIPLET = ("", "", "")


def ontology_message(ontology: Ontology, model_id: str) -> msg.Ontology:
    triplets = [term.triplet or _NO_TRIPLET for term in ontology.activities]
    phases = range(len(ontology.phases))
    forbidden = {(source, target) for source, target in ontology.forbidden if source != target}
    phase_of = {role: phase for phase, role in ontology.roles.items()}
    return msg.Ontology(
        model_id=model_id,
        phases=ontology.names("phase"),
        steps=ontology.names("step"),
        tasks=ontology.names("task"),
        activities=ontology.names("activity"),
        instruments=[instrument for instrument, _, _ in triplets],
        verbs=[verb for _, verb, _ in triplets],
        targets=[target for _, _, target in triplets],
        paths=[
            msg.OntologyPath(**dict(zip(ontology.hierarchy, path, strict=True))) for path in ontology.path_ids
        ],
        transitions=[(source, target) not in forbidden for source in phases for target in phases],
        closing_phase=phase_of.get("closes", -1),
        opening_phase=phase_of.get("opens", -1),
    )
