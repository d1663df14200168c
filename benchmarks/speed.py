"""Measure each speed figure beside its baseline, in one run, and print the table.

    python -m benchmarks.speed CLIP_1080P [--only GROUP,GROUP]

CLIP_1080P is real footage. `training` also needs --dataset, and `agreement` --dataset and --model.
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
    "video": "speed_video.video",
    "start": "speed_live.start",
    "cuda": "speed_pipeline.cuda",
    "agreement": "speed_agreement.agreement",
    "score": "speed_score.score",
    "stride": "speed_agreement.stride",
    "cluster": "speed_cluster.cluster",
    "training": "speed_training.training",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clip", type=Path, nargs="?", help="without it, simulated frames stand in (for `cuda`)"
    )
    parser.add_argument("--only", default=",".join(GROUPS), help="default: %(default)s")
    parser.add_argument("--precision", default="auto", choices=("auto", "full", "half"))
    parser.add_argument("--dataset", type=Path, help="for `agreement` and `training`")
    parser.add_argument("--model", action="append", help="a bundle to check in `agreement`; may be repeated")
    parser.add_argument(
        "--against", type=Path, help="a checkout of another commit, to compare `training` with"
    )
    arguments = parser.parse_args()
    print(f"{platform.platform()}, {arguments.precision} precision\n")
    with tempfile.TemporaryDirectory() as scratch:
        fixtures = Fixtures(arguments, Path(scratch))

        def rows() -> Iterator[Row]:
            for group in arguments.only.split(","):
                module, function = GROUPS[group].split(".")
                yield from getattr(import_module(f"benchmarks.{module}"), function)(fixtures)

        print_table(["what", "measured", "baseline", "result"], rows())


if __name__ == "__main__":
    main()
