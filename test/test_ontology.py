from collections import Counter

import pytest

from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology, merge


def test_rlls_has_the_papers_classes_and_paths():
    rlls = load_ontology("rlls")
    assert [len(rlls.terms(level)) for level in rlls.hierarchy] == [4, 12, 26]
    assert len(set(rlls.path_ids)) == 30
    parents = Counter(path[2] for path in rlls.path_ids)
    assert {rlls.activities[a].code for a, count in parents.items() if count == 2} == {
        "AC1",
        "AC4",
        "AC5",
        "AI1",
    }
    assert all(term.triplet for term in rlls.activities)


@pytest.mark.parametrize(
    "spelling", ["T6", "t6", "Parenchyma transection", "T6 (parenchyma transection)", "5", "5.0"]
)
def test_a_class_is_found_by_code_name_or_position(spelling):
    assert load_ontology("rlls").index("task", spelling) == 5


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "needs phases"),
        ({"phases": ["Cut", "cut"]}, "twice"),
        ({"steps": ["a"], "tasks": ["b"]}, "paths"),
        ({"phases": ["On", "Off"], "clamp": {"closes": "Onn", "opens": "Off"}}, "nearest known name is 'On'"),
        ({"phase": ["a"]}, "phase: unknown key"),
    ],
)
def test_a_bad_ontology_names_its_fault(values, cause):
    with pytest.raises(InputError, match=cause):
        merge([values], "mine.yaml")
