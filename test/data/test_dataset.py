import json

import cv2
import numpy as np
import pytest

from surgwf_ros.data.labels.values import Box
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError


def write(small_dataset, tmp_path, *cases, ontology="pringle"):
    folder = small_dataset.parent
    rows = "".join(
        f"  - {{recording: {folder}/c{n}.mp4, labels: {folder}/c{n}.csv, {rest}}}\n" for n, rest in cases
    )
    (tmp_path / "dataset.yaml").write_text(f"ontology: {ontology}\ncases:\n{rows}")
    return tmp_path / "dataset.yaml"


def test_ids_and_splits_are_read_as_typed(small_dataset, tmp_path):
    dataset = load_dataset(
        write(small_dataset, tmp_path, (0, "id: 010, Split: Validation"), (1, "id: no, topic: "))
    )
    assert [(case.id, case.split) for case in dataset.cases] == [("010", "val"), ("no", "train")]


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([(0, "id: a"), (1, "id: a, split: test")], "share the id"),
        ([(0, "id: a"), (0, "id: b, split: test")], "share the recording"),
        ([(0, "id: a, group: A"), (1, "id: b, group: a, split: test")], "share the group"),
        ([(0, "id: a, spilt: test")], "spilt: unknown key"),
        ([(9, "id: a")], "c9.mp4 does not exist"),
    ],
)
def test_a_leaky_or_mistyped_data_set_is_refused(small_dataset, tmp_path, cases, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(write(small_dataset, tmp_path, *cases))


def test_class_names_come_from_a_data_sets_own_tables(small_dataset, tmp_path, shared):
    tables = shared / "data" / "labels" / "multibypass140" / "tables"
    ontology = f"{{phases: {tables}/phase.csv, steps: {tables}/step.csv}}"
    found = load_dataset(write(small_dataset, tmp_path, (0, "id: a"), ontology=ontology)).ontology
    assert (found.phases[1].name, found.steps[2].name) == ("gastric_pouch_creation", "s2_trocar_placement")


def test_pmlr50_is_read_as_it_is_with_its_times_rebuilt(tmp_path, camera):
    phases = [0, 0, 1, 1, 1, 2, 3, 3, 3, 4]
    for name in ("01", "38"):
        for folder in (f"frames/{name}", "phase_annotations", "blocking_annotations", "bbox_annotations"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for n in range(10):
            cv2.imwrite(str(tmp_path / f"frames/{name}/{n:08}.jpg"), camera.render(n))
        (tmp_path / f"phase_annotations/{name}.txt").write_text(
            "Frame Phase\n" + "".join(f"{n} {p}\n" for n, p in enumerate(phases))
        )
        (tmp_path / f"blocking_annotations/{name}.txt").write_text(
            "Frame\tPhase\n" + "".join(f"{n}\t{int(p == 1)}\n" for n, p in enumerate(phases))
        )
        (tmp_path / f"bbox_annotations/{name}.json").write_text(
            json.dumps({"00000002": [[90, 80], [10, 20]]})
        )
    train, test = load_dataset(tmp_path).cases
    times = np.array([frame.time_s for frame in train.open().frames()])
    assert (train.split, test.split) == ("train", "test")
    assert np.diff(times) == pytest.approx([3, 3, *[1 / 3] * 3, 3, *[1 / 3] * 3])
    assert [train.ontology.index("phase", name) for name in train.labels["phase"].at(times)] == phases
    assert train.labels["blocking"].at(times).tolist() == ["ineffective" * (p == 1) for p in phases]
    assert train.boxes.at(times)[2] == Box(10, 20, 90, 80)


def test_a_recording_may_be_a_list_of_files(shared, tmp_path):
    folder = shared / "field-inputs" / "split-recording"
    (case,) = load_dataset(folder).cases
    times = np.array([time_s for time_s, _ in case.open().pictures(5)])
    assert times == pytest.approx(np.arange(30) / 5)
    assert case.labels["phase"].at(times)[::10].tolist() == ["Preparing", "Knotting", "Resecting"]


def test_every_part_of_a_recording_identifies_it(tmp_path):
    for name in ("a", "b", "c", "labels"):
        (tmp_path / name).write_text(name)

    def load(split):
        (tmp_path / "dataset.yaml").write_text(
            "ontology: pringle\ncases:\n- {id: 1, recording: [a, b], labels: labels}\n"
            f"- {{id: 2, recording: [a, c], labels: labels, split: {split}}}"
        )
        return load_dataset(tmp_path).cases

    first, second = load("train")
    assert first.fingerprint != second.fingerprint
    with pytest.raises(InputError, match="share the recording"):
        load("test")
