import pytest

from surgwf_ros.errors import InputError
from surgwf_ros.settings import MAX_YAML_BYTES, read_yaml

ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
ALIAS_CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ALIAS_BOMB, "aliases written out"),
        (ALIAS_CHAIN, "nested"),
        ("a: &a [*a]", "names no value"),
        ("a: " + "[" * 100 + "]" * 100, "nested"),
        ("#" * (MAX_YAML_BYTES + 1), "limit"),
        ("cases:\n- {labels: a.csv,\n   labels: b.csv}", "line 3: 'labels' is given twice"),
    ],
    ids=["bomb", "chain", "cycle", "depth", "size", "twice"],
)
def test_yaml_that_would_hang_or_lose_a_value_is_refused(tmp_path, text, cause, as_text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_yaml(tmp_path / "a.yaml", as_text=as_text)


def test_ordinary_aliases_work(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &shared [a, a]\nb: *shared\nc: {a: a}")
    assert read_yaml(tmp_path / "a.yaml") == {"a": ["a", "a"], "b": ["a", "a"], "c": {"a": "a"}}
