import yaml

from surgwf_ros.bundles.bundle import MANIFEST, load_bundle


def test_a_manifest_is_written_as_it_was_stored():
    demo = load_bundle()
    stored = (demo.folder / MANIFEST).read_text()
    assert demo.manifest.to_yaml() == stored
    assert demo.manifest.filter.likelihood_floor == yaml.safe_load(stored)["filter"]["doubt"]
