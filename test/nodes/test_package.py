"""The installed package as other programs use it."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from support import ROOT

PREFIXES = [
    Path(prefix)
    for prefix in (*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix)
    if prefix
]


def test_a_cpp_program_compiles_against_the_installed_messages(tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <surgwf_ros/msg/pringle_state.hpp>
        #include <surgwf_ros/msg/workflow_state.hpp>
        #include <surgwf_ros/srv/correct_clamp.hpp>
        #include <rosidl_typesupport_cpp/message_type_support.hpp>
        using namespace surgwf_ros::msg;
        int main() {
          WorkflowState state;
          return !(state.phase.id == -1 && state.status == WorkflowState::STATUS_UNKNOWN &&
                   PringleState().active_alerts.empty() &&
                   rosidl_typesupport_cpp::get_message_type_support_handle<WorkflowState>());
        }""")
    includes = [f"-I{folder}" for prefix in PREFIXES for folder in (prefix / "include").glob("*")]
    libraries = [flag for prefix in PREFIXES for flag in (f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib")]
    command = ["c++", "-std=c++17", "main.cpp", *includes, *libraries, "-lsurgwf_ros__rosidl_typesupport_cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


def test_an_interpreter_without_the_dependencies_is_named_with_the_fix(tmp_path):
    venv.create(tmp_path / "bare")
    python = tmp_path / "bare" / "bin" / "python3"
    result = subprocess.run(
        [python, ROOT / "scripts" / "surgwf", "monitor"],
        env={"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert str(python) in result.stderr
    assert "activate the virtual environment" in result.stderr
