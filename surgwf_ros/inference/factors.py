"""What triplets have in common."""

from collections.abc import Sequence

import numpy as np

from surgwf_ros.ontology import TRIPLET, Ontology, Term


def factor_matrices(terms: Sequence[Term]) -> list[np.ndarray]:
    """Return for instrument, verb and target which of them each class has, (K, values); or none without triplets."""
    triplets = [term.triplet for term in terms if term.triplet]
    if len(triplets) < len(terms) or not terms:
        return []
    matrices = []
    for part in range(len(TRIPLET)):
        values = np.array([triplet[part] for triplet in triplets])
        matrices.append(values[:, None] == np.unique(values))
    return matrices


def path_factors(ontology: Ontology) -> list[np.ndarray]:
    """Do as `factor_matrices` for the activities in which the paths end."""
    if not ontology.activities:
        return []
    return factor_matrices([ontology.activities[path[-1]] for path in ontology.path_ids])
