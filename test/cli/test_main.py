import subprocess
import sys

from support import surgwf_process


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
