import os
import shutil
import subprocess

import numpy as np
import pytest
import yaml
from support import read_csv, surgwf

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.report import ReportCase, write_report
from surgwf_ros.outputs.timeline import Timeline

FORMULA, MARKUP = "=1+<b id=injected>Preparing</b>", "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def evaluated(loaded, clip, tmp_path_factory):
    """An evaluation in which a label and a case have hostile names."""
    folder = tmp_path_factory.mktemp("evaluated")
    manifest = shutil.copytree(load_bundle().folder, folder / "model") / "bundle.yaml"
    manifest.write_text(manifest.read_text().replace("name: Preparing", f"name: '{FORMULA}'"))
    (folder / "labels.csv").write_text(clip.with_suffix(".csv").read_text().replace("Preparing", FORMULA))
    case = {"id": MARKUP, "recording": str(clip), "labels": "labels.csv", "split": "test"}
    ontology = yaml.safe_load(manifest.read_text())["ontology"]
    (folder / "dataset.yaml").write_text(yaml.safe_dump({"ontology": ontology, "cases": [case]}))
    surgwf(
        "evaluate",
        folder / "dataset.yaml",
        "--model",
        folder / "model",
        "--out",
        folder / "out",
        "--rate",
        1,
        "--images",
    )
    return folder / "out"


def test_a_formula_stays_text_in_the_csv(evaluated):
    assert read_csv(next(evaluated.glob("cases/*/timeline.csv")))[0]["phase"] == "'" + FORMULA


def test_chromium_shows_the_report_with_markup_as_text(evaluated, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync"
    )
    command = [
        chromium,
        *flags.split(),
        *["--no-sandbox"] * (os.geteuid() == 0),
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command += [f"--user-data-dir={tmp_path}", "--dump-dom", (evaluated / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<h2>Case &lt;script&gt;" in page
    assert "=1+&lt;b id=injected&gt;" in page
    assert "<script" not in page
    assert '<b id="injected"' not in page
    assert all(text in page for text in ("<rect", "Confusion matrix", "simulated cases", "data:image/jpeg"))


def test_four_hours_of_flicker_stay_under_5_mb(pipeline, tmp_path):
    random, tracks = np.random.default_rng(0), {}
    for level in pipeline.models.ontology.levels:
        tracks[level] = Track()
        for second, name in enumerate(random.choice(pipeline.models.ontology.names(level), 4 * 3600)):
            tracks[level].add(second, second + 1, str(name))
    write_report(
        tmp_path / "report.html", pipeline, [ReportCase("long", {}, Timeline(tracks=tracks, end_s=4 * 3600))]
    )
    assert (tmp_path / "report.html").stat().st_size < 5e6
