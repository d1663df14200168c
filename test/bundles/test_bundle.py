import shutil

import numpy as np
import pytest

from surgwf_ros.bundles.bundle import check_target, load_bundle, save_bundle
from surgwf_ros.errors import InputError
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.runtimes.backends import Backend


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(load_bundle().folder, tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("heads.safetensors", b"cut", "heads.safetensors is damaged"),
        ("statistics.safetensors", None, "statistics.safetensors is missing"),
        ("bundle.yaml", b"format_version: 7", "format_version is 7"),
        ("bundle.yaml", b"format_version: 1", "training: Field required"),
        ("bundle.yaml", b"a: !!python/object/apply:print [1]", "not valid YAML"),
    ],
)
def test_a_damaged_bundle_is_named(copy, name, content, cause):
    if content:
        (copy / name).write_bytes(content)
    else:
        (copy / name).unlink()
    with pytest.raises(InputError, match=cause):
        load_bundle(copy)


def test_a_failed_save_leaves_the_old_bundle_and_a_good_one_keeps_notes(copy):
    old = load_bundle(copy)
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(Exception, match="object"):
        save_bundle(
            copy, old.manifest, {"heads": old.weights("heads"), "statistics": {"bad": np.array([None])}}
        )
    assert load_bundle(copy).id == old.id
    save_bundle(copy, old.manifest, {"heads": old.weights("heads"), "statistics": old.statistics})
    assert (copy / "notes.txt").read_text() == "mine"
    assert [path.name for path in copy.parent.iterdir()] == ["copy"]


def test_nothing_is_overwritten_unasked(copy):
    with pytest.raises(InputError, match="--overwrite"):
        check_target(copy, overwrite=False)
    with pytest.raises(InputError, match="not a bundle"):
        check_target(copy.parent, overwrite=True)


def test_the_compiled_cache_never_serves_old_weights(copy):
    old, backend = load_bundle(copy), Backend("cpu")
    inputs = np.ones((1, 20, old.manifest.features), np.float32), np.ones((1, 20, 6), np.float32)
    before = backend.bundle_heads(old)(*inputs)[1].copy()
    weights = dict(old.weights("heads"))
    weights["pmnet.blocking_head.3.bias"] = weights["pmnet.blocking_head.3.bias"] + 1
    new = save_bundle(copy, old.manifest, {"heads": weights, "statistics": old.statistics})
    assert backend.bundle_heads(new)(*inputs)[1] == pytest.approx(before + 1, abs=1e-4)


def test_each_bundle_blanks_only_its_own_labels(tmp_path, camera):
    demo = load_bundle()
    for name, other in (("pmnet", "hierarchy"), ("hierarchy", "pmnet")):
        manifest = demo.manifest.model_copy(
            update={
                "heads": demo.manifest.heads.model_copy(update={other: None}),
                "ontology": demo.manifest.ontology.only(
                    phases=name == "pmnet", hierarchy=name == "hierarchy"
                ),
                "domain_threshold": 1.0 if name == "pmnet" else 0.0,
            }
        )
        dropped = (other, "probes.path" if name == "pmnet" else "probes.phase")
        weights = {key: array for key, array in demo.weights("heads").items() if not key.startswith(dropped)}
        save_bundle(tmp_path / name, manifest, {"heads": weights, "statistics": demo.statistics})
    pipeline = Pipeline(Options(model=f"{tmp_path}/pmnet, {tmp_path}/hierarchy", device="torch")).load()
    workflow = pipeline.process(camera.render(15), 0).observation.workflow
    assert (workflow.status.name, list(workflow.labels)) == ("OUT_OF_DOMAIN", ["phase"])
    assert len(pipeline.models.encoders) == 1
    with pytest.raises(InputError, match="more than one"):
        Pipeline(Options(model=f"demo,{tmp_path}/pmnet"))
