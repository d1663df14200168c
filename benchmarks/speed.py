"""Measure every speed target beside its baseline, in one run, and print the table.

    python -m benchmarks.speed CLIP_1080P [--only pipeline,offline,archives,live,start,cuda,agreement,score]

CLIP_1080P is real footage. `agreement` also needs --dataset and --model.
"""

import argparse
import platform
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.fixtures import Fixtures, Row

GROUPS = {
    "pipeline": "speed_pipeline.pipeline",
    "offline": "speed_offline.offline",
    "archives": "speed_offline.archives",
    "live": "speed_live.live",
    "start": "speed_live.start",
    "cuda": "speed_pipeline.cuda",
    "agreement": "speed_agreement.agreement",
    "score": "speed_score.score",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clip", type=Path, nargs="?", help="without it, simulated frames stand in (for `cuda`)"
    )
    parser.add_argument("--only", default=",".join(GROUPS))
    parser.add_argument("--precision", default="auto", choices=("auto", "full", "half"))
    parser.add_argument("--dataset", type=Path, help="its test cases are used for `agreement`")
    parser.add_argument("--model", action="append", help="a bundle to check in `agreement`; may be repeated")
    arguments = parser.parse_args()
    print(f"{platform.platform()}, {arguments.precision} precision\n")
    with tempfile.TemporaryDirectory() as scratch:
        fixtures = Fixtures(arguments, Path(scratch))

        def rows() -> Iterator[Row]:
            for group in arguments.only.split(","):
                module, function = GROUPS[group].split(".")
                yield from getattr(import_module(f"benchmarks.{module}"), function)(fixtures)

        print_table(["what", "measured", "baseline", "result", "target", "holds"], rows())


if __name__ == "__main__":
    main()
