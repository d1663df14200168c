"""The command that reports on a live case."""

from argparse import Namespace

from surgwf_ros.outputs.record.sources import read_histories
from surgwf_ros.outputs.record.writer import FILES, write_records


def report(arguments: Namespace) -> None:
    for folder in write_records(
        read_histories(arguments.record), arguments.out, overwrite=arguments.overwrite
    ):
        print(f"Wrote {', '.join(FILES)} in {folder}")
