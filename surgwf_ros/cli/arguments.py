"""The command line. This imports nothing heavy, so that --help is quick."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from surgwf_ros.resources import FEATURE_CACHE_GB


def _at_least_zero(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError
    return value


def _positive(text: str) -> float:
    if not (value := _at_least_zero(text)):
        raise ValueError
    return value


def _whole(text: str) -> int:
    _at_least_zero(text)
    return int(text)


_at_least_zero.__name__, _positive.__name__, _whole.__name__ = "non-negative", "positive", "whole number"


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"a port is a whole number up to 65535, not {text!r}")
    return int(text)


def _out(parser: argparse.ArgumentParser, metavar: str = "DIR") -> None:
    parser.add_argument("--out", type=Path, metavar=metavar, required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")


def _allow_drafts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-drafts", action="store_true", help="take unreviewed, model-labelled drafts for the truth"
    )


def _recording_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--then",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="PART",
        help="the same operation's later files, in order",
    )
    parser.add_argument("--topic", help="the bag's image topic, if it has several")
    parser.add_argument("--fps", type=_positive, metavar="N", help="turns frame numbers into seconds")


def _limits(parser: argparse.ArgumentParser) -> None:
    for name, default in (("clamp-limit-s", 900), ("reperfusion-min-s", 300), ("cumulative-limit-s", 7200)):
        parser.add_argument(f"--{name}", type=float, metavar="S", help=f"default: {default}")


def _device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", help="auto, cpu, cuda, cuda:N, or torch for the reference"
    )


def _cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cluster",
        default="",
        metavar="DASK",
        help="a number of workers to start here, or a Dask scheduler's address or file",
    )


def _pipeline(parser: argparse.ArgumentParser, *, needs_model: bool) -> None:
    parser.add_argument(
        "--model", action="append", metavar="BUNDLE", required=needs_model, help="may be repeated"
    )
    parser.add_argument(
        "--rate",
        dest="rate_hz",
        type=_positive,
        metavar="HZ",
        help="frames a second to process (5; fewer in analyze)",
    )
    parser.add_argument("--precision", help="auto (default), full or half")
    parser.add_argument("--region-box", metavar="X1,Y1,X2,Y2", help="an imported PmNet's box, as fractions")
    _device(parser)
    _limits(parser)


def _live(add: Any) -> None:
    monitor = add("monitor", "live.monitor", "run the monitor node; give parameters after --ros-args")
    watch = add("watch", "live.watch", "show the monitor in the terminal")
    display = add("display", "live.display", "serve the theatre's web page")
    display.add_argument("--port", type=_port, default=8470, metavar="N", help="0 is any free one (8470)")
    display.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (127.0.0.1)")
    display.add_argument(
        "--token-file", type=Path, metavar="FILE", help="needed beyond loopback; made if it is missing"
    )
    clamp = add("clamp", "live.clamp", "tell the monitor that the clamp is on or off")
    clamp.add_argument("state", type=str.lower, choices=("on", "off"))
    clamp.add_argument("--ago", type=_at_least_zero, default=0.0, metavar="S", help="how many seconds ago")
    new_case = add("new-case", "live.new_case", "close the monitor's case and start the next")
    new_case.add_argument("id", nargs="?", default="", metavar="ID", help="default: the date and time")
    replay = add("replay", "live.replay", "publish a recording as a camera")
    replay.add_argument(
        "recording", type=Path, help="a bag, a video, or a folder of frames or of one operation's videos"
    )
    _recording_options(replay)
    replay.add_argument(
        "--speed", type=_at_least_zero, default=1.0, metavar="X", help="0 is as fast as possible"
    )
    replay.add_argument("--to", default="image", metavar="TOPIC", help="where to publish (/surgwf/image)")
    replay.add_argument(
        "--wait-for-monitor", action="store_true", help="do not start for any other subscriber"
    )
    for parser in (monitor, watch, display, clamp, new_case, replay):
        parser.add_argument("--namespace", default="/surgwf", help="the monitor's (/surgwf)")
    demo = add("demo", "live.demo", "run a simulated case through real nodes, and write a report")
    demo.add_argument("--out", type=Path, metavar="DIR", help="default: a new temporary folder")
    demo.add_argument("--overwrite", action="store_true", help="replace an earlier report there")
    demo.add_argument("--speed", type=_at_least_zero, metavar="X", help="25, or 10 if the display is open")


def _offline(add: Any) -> None:
    analyze = add("analyze", "offline.analyze", "write a recording's timeline, alerts and report")
    analyze.add_argument(
        "recordings",
        type=Path,
        nargs="+",
        metavar="RECORDING",
        help="a bag, a video, or a folder of frames or of one operation's videos; several get a folder each",
    )
    _recording_options(analyze)
    _out(analyze)
    _pipeline(analyze, needs_model=False)
    _cluster(analyze)
    analyze.add_argument("--stereo", help="the half of a stereo frame to use: left, right, top or bottom")
    analyze.add_argument(
        "--labels", type=Path, action="append", metavar="FILE", help="truth to show in the report"
    )
    analyze.add_argument("--bag", action="store_true", help="also write the workflow topics as MCAP")
    analyze.add_argument("--overlay", action="store_true", help="also write overlay.mp4")
    analyze.add_argument("--cut", action="store_true", help="also write effective.mp4, with chapters")
    evaluate = add("evaluate", "offline.evaluate", "score a model on a data set's test cases")
    evaluate.add_argument("dataset", type=Path)
    _out(evaluate)
    _pipeline(evaluate, needs_model=True)
    evaluate.add_argument("--split", default="test", choices=("train", "val", "test"))
    evaluate.add_argument(
        "--allow-seen", action="store_true", help="score cases that the model was trained on"
    )
    _allow_drafts(evaluate)
    for parser in (analyze, evaluate):
        parser.add_argument("--images", action="store_true", help="put pictures of the patient in the report")
    report = add("report", "record.report", "write a live case's cycles, alerts and phases")
    report.add_argument("record", type=Path, help="a journal, or a bag of workflow topics")
    _out(report)
    doctor = add("doctor", "doctor.doctor", "check the device, the model's speed and DDS on this machine")
    _pipeline(doctor, needs_model=False)
    score = add("score", "offline.score", "score one label file or folder against another")
    score.add_argument("truth", type=Path)
    score.add_argument(
        "predicted", type=Path, help="labels, the results of analyze, or a bag of workflow topics"
    )
    score.add_argument("--fps", type=_positive, metavar="N", help="turns frame numbers into seconds")
    score.add_argument("--background", metavar="LABEL", help="a class to leave out of edit and segmental F1")
    score.add_argument("--ontology", action="append", help="a shipped name or a file; may be repeated")
    score.add_argument("--json", action="store_true", help="print every score as JSON")
    _limits(score)


def _training(add: Any) -> None:
    simulate = add("simulate", "training.simulate", "write simulated cases, their labels and a dataset.yaml")
    _out(simulate)
    simulate.add_argument(
        "--seed", type=_whole, default=1, metavar="N", help="the demo bundle was trained on 0"
    )
    simulate.add_argument("--cases", type=_whole, default=6, metavar="N")
    simulate.add_argument("--fps", type=_positive, default=5.0, metavar="N")
    studio = add("label-studio", "label_studio.label_studio", "write a recording as a task for Label Studio")
    studio.add_argument(
        "recording", type=Path, help="a bag, a video, or a folder of frames or of one operation's videos"
    )
    _recording_options(studio)
    _out(studio)
    studio.add_argument(
        "--ontology", action="append", required=True, help="a shipped name or a file; may be repeated"
    )
    studio.add_argument(
        "--labels", type=Path, action="append", default=[], metavar="FILE", help="a draft to start from"
    )
    studio.add_argument("--id", help="the case's name (default: the recording's)")
    studio.add_argument(
        "--rate", type=_positive, default=5.0, metavar="HZ", help="frames a second on the timeline (5)"
    )
    check = add("check", "check.check", "show how a data set's files are understood, before any training")
    check.add_argument("dataset", type=Path, help="a dataset.yaml, or PmLR50's folder")
    check.add_argument(
        "--labels-only", action="store_true", help="do not look at the pictures, which is slow"
    )
    check.add_argument("--json", action="store_true", help="print the findings as JSON")
    train = add("train", "training.train", "train a bundle; run it again to resume")
    train.add_argument("dataset", type=Path, help="a dataset.yaml, or PmLR50's folder")
    _out(train, "BUNDLE")
    train.add_argument(
        "--preset",
        default="default",
        metavar="NAME",
        help="default, accurate, pmnet-paper, rlls-paper or a file",
    )
    train.add_argument("--mode", choices=("heads", "end-to-end"), help="default: the preset's")
    train.add_argument("--steps", type=_whole, metavar="N", help="default: the preset's epochs")
    train.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a value of the preset"
    )
    train.add_argument("--seed", type=_whole, default=0, metavar="N")
    train.add_argument("--from", dest="source", metavar="BUNDLE", help="start from this bundle's weights")
    train.add_argument(
        "--procedure", default="", metavar="NAME", help="the operation, which displays will name"
    )
    train.add_argument("--embed-encoder", action="store_true", help="make a bundle that needs no network")
    train.add_argument(
        "--cache-gb",
        type=_at_least_zero,
        default=FEATURE_CACHE_GB,
        metavar="N",
        help="the feature cache's bound (%(default)g)",
    )
    _device(train)
    _cluster(train)
    imported = add(
        "import-pmnet", "training.import_pmnet", "turn the PmNet authors' checkpoint into a bundle"
    )
    imported.add_argument("checkpoint", type=Path)
    _out(imported, "BUNDLE")
    calibrate = add(
        "calibrate", "training.calibrate", "fit a bundle's domain check and confidences on your cases"
    )
    calibrate.add_argument("dataset", type=Path)
    _out(calibrate, "BUNDLE")
    _pipeline(calibrate, needs_model=True)
    forecast = add(
        "fit-forecast", "training.fit_forecast", "give a bundle a forecast, from label files alone"
    )
    forecast.add_argument("dataset", type=Path)
    forecast.add_argument("--model", required=True, metavar="BUNDLE")
    _out(forecast, "BUNDLE")
    for parser in (train, calibrate, forecast):
        _allow_drafts(parser)


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="surgwf",
        description="Surgical workflow and Pringle monitoring. Research software, not a medical device.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        return command

    for group in (_live, _offline, _training):
        group(add)
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    arguments = parser.parse_args(words[:split])
    arguments.ros = words[split:]
    return arguments
