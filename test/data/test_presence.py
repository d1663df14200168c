import json

import numpy as np
import pytest

from surgwf_ros.data.labels.resolve import read_labels, resolve_annotations
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError


def presence(path, fps=None):
    return resolve_annotations([read_labels(path, fps)], None).presence


def test_no_instrument_in_view_differs_from_not_labelled(tmp_path):
    path = tmp_path / "tools.txt"
    path.write_text("Frame\tGrasper\tHook\n0\t1\t1\n25\t0\t0\n50\t0\t1\n")
    instruments = presence(path, 25)["instrument"]
    present, labelled = instruments.at(np.array([0, 1, 2, 9.0]))
    assert present.tolist() == [[True, True], [False, False], [False, True], [False, False]]
    assert labelled.tolist() == [True, True, True, False]
    assert instruments.at(np.array([2.0]), ["hook", "grasper"]).present.tolist() == [[True, False]]
    with pytest.raises(InputError, match="'clipper'"):
        instruments.at(np.array([2.0]), ["hook", "grasper", "clipper"])


def test_cholec80s_instrument_file_is_one_more_label_file(shared, tmp_path):
    folder = shared / "data" / "cholec80"
    tools = folder / "instruments" / "video_1.txt"
    (tmp_path / "dataset.yaml").write_text(
        "ontology: {phases: [a, b, c, d, e, f, g]}\ncases:\n"
        f"  - {{id: 1, recording: {folder}/1, fps: 25, labels: [{folder}/annotation/video_1.csv, {tools}]}}"
    )
    (case,) = load_dataset(tmp_path).cases
    table = np.loadtxt(tools, skiprows=1)
    present, labelled = case.presence["instrument"].at(table[:, 0] / 25)
    assert case.presence["instrument"].names == tuple(tools.read_text().split()[1:8])
    assert labelled.all()
    assert (present == table[:, 1:]).all()
    assert case.labels.keys() == {"phase"}


def test_all_of_cholect50s_triplets_are_read(shared):
    path = shared / "data" / "cholect50" / "labels" / "VID68.json"
    document = json.loads(path.read_text())
    times = np.array([*map(int, document["annotations"]), 17.0])  # Second 17 is not listed.
    for column, (kind, found) in enumerate(sorted(presence(path).items(), reverse=True)):
        present, labelled = found.at(times)
        assert found.names == tuple(document["categories"][kind].values())
        assert labelled.tolist() == [True] * (len(times) - 1) + [False]
        for row, triplets in zip(present, document["annotations"].values(), strict=False):
            assert set(np.flatnonzero(row)) == {triplet[column] for triplet in triplets}
