import ast
import subprocess
import sys

from support import ROOT, surgwf_process

LAYERS = [
    "errors",
    "resources",
    "process",
    "ontology",
    "frames",
    "networks",
    "pringle",
    "inference",
    "data",
    "evaluation",
    "training",
    "nodes",
    "cli",
]


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "surgwf_ros", "--help"], capture_output=True, text=True
    )
    assert "not a medical device" in " ".join(result.stdout.split())
    assert "numpy" not in result.stderr


def test_bad_input_is_one_line_and_writes_nothing(tmp_path):
    result = surgwf_process("analyze", tmp_path / "missing.mp4", "--out", tmp_path / "out")
    assert (result.returncode, result.stderr) == (
        2,
        f"surgwf: {tmp_path}/missing.mp4: no such file or folder\n",
    )
    assert not (tmp_path / "out").exists()


def test_a_layer_imports_only_from_those_before_it_and_only_nodes_import_ros():
    for path in (ROOT / "surgwf_ros").glob("*/**/*.py"):
        layer = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in node.names]
                if isinstance(node, ast.Import)
                else []
            )
            for top, *rest in (name.split(".") for name in names):
                if top == "rclpy" or rest[:1] in (["msg"], ["srv"]):
                    assert layer == "nodes", path
                elif top == "surgwf_ros" and rest:
                    assert LAYERS.index(rest[0]) <= LAYERS.index(layer), path
