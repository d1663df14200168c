"""Add what CMake generates, the ROS interfaces, to the wheel. pyproject.toml has the rest."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, setup

# isort: split
from distutils.command.install_data import install_data  # setuptools provides it.

ROOT = Path(__file__).resolve().parent
SHARED = ("config", "launch", "models", "msg", "srv")


def ros_prefix() -> Path | None:
    """Find the prefix in which pip put the ROS wheels for this build, if it could."""
    spec = importlib.util.find_spec("ament_package")
    if spec is None or spec.origin is None or os.environ.get("SURGWF_MESSAGES") == "0":
        return None
    return Path(spec.origin).parents[4]


class NativeDistribution(Distribution):
    """Tag the wheel for one platform when it holds compiled messages."""

    def has_ext_modules(self) -> bool:
        return ros_prefix() is not None

    def has_data(self) -> bool:
        """Make editable installs run `install_data` too."""
        return True


class InstallWithMessages(install_data):
    """Install CMake's output beside the plain data files."""

    def run(self) -> None:
        super().run()
        if prefix := ros_prefix():
            with tempfile.TemporaryDirectory() as scratch:
                self.generate(prefix, Path(scratch, "build"), Path(scratch, "install"))

    def generate(self, prefix: Path, build: Path, staged: Path) -> None:
        libraries = [prefix / "lib", *prefix.glob("lib/python*/site-packages/ros_*.libs")]
        environment = os.environ | {
            "AMENT_PREFIX_PATH": str(prefix),
            "CMAKE_PREFIX_PATH": str(prefix),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        }
        options = [
            f"-DCMAKE_INSTALL_PREFIX={staged}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            "-DCMAKE_BUILD_TYPE=Release",
            "-DBUILD_TESTING=OFF",
        ]
        for arguments in (
            ["-S", ROOT, "-B", build, "-Wno-dev", *options],
            ["--build", build, "--target", "install", "--parallel", str(os.cpu_count())],
        ):
            subprocess.run(["cmake", *arguments], env=environment, check=True)

        # setuptools installs the Python source and the command itself.
        site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(staged)}))
        generated = [*site.glob("surgwf_ros/*.so"), *site.glob("surgwf_ros/[ms][sr][gv]/*.py")]
        for path in staged.rglob("*"):
            wanted = path in generated if site in path.parents else path.parent != staged / "bin"
            if wanted and path.is_file():
                target = Path(self.install_dir, path.relative_to(staged))
                self.mkpath(str(target.parent))
                self.outfiles.append(self.copy_file(str(path), str(target))[0])


setup(
    distclass=NativeDistribution,
    cmdclass={"install_data": InstallWithMessages},
    data_files=[
        (f"share/surgwf_ros/{path.parent.relative_to(ROOT).as_posix()}", [path.relative_to(ROOT).as_posix()])
        for folder in SHARED
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ],
)
