"""The `label-studio` command."""

from argparse import Namespace
from pathlib import Path

from surgwf_ros.data.labels.resolve import read_recording_labels, resolve
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold, load_ontology
from surgwf_ros.outputs.files import check_free, check_not_replaced
from surgwf_ros.outputs.label_studio import TaskFiles, labelling_config, make_task, write_task

_FASTEST_HZ = 120  # It catches a typing error before that fills a disk.


def label_studio(arguments: Namespace) -> None:
    path = arguments.recording
    name = arguments.id or (path.stem if path.is_file() else path.resolve().name)
    if not fold(name) or Path(name).name != name:
        raise InputError(f"{name!r} cannot name a case and its files; give another --id")
    if arguments.rate > _FASTEST_HZ:
        raise InputError(f"--rate may be up to {_FASTEST_HZ}")
    ontology = load_ontology(*arguments.ontology)
    parts = [path, *arguments.then]
    files = TaskFiles.of(arguments.out, name)
    check_not_replaced([*parts, *arguments.labels], files)
    own = [str(file.relative_to(arguments.out)) for file in (files.task, files.video)]
    check_free(arguments.out, own, overwrite=arguments.overwrite)
    recording = open_recording(parts, topic=arguments.topic, fps=arguments.fps)
    label_files = read_recording_labels(arguments.labels, recording, parts, case_id=name, fps=arguments.fps)
    labels = resolve(label_files, ontology, duration_s=recording.duration_s)
    if label_files and not any(labels.get(level) for level in ontology.levels):
        raise InputError(
            f"{arguments.labels[0]} labels no {' or '.join(ontology.levels)} within the recording"
        )
    task = make_task(
        name,
        labels,
        ontology,
        arguments.rate,
        is_draft=any(raw.draft for raw in label_files),
        to_check=[note for raw in label_files for note in raw.to_check],
    )
    write_task(files, labelling_config(ontology), task, recording, overwrite=arguments.overwrite)
    print(f"Wrote {files.config}, {files.task} and {files.video}")
