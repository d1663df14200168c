"""Where shipped files and caches lie, in a checkout and in an installed package."""

from functools import cache
from pathlib import Path

from surgwf_ros.errors import InputError

FEATURE_CACHE_GB = 10.0  # What the feature cache is cut back to by default.


@cache
def share() -> Path:
    """Return the folder that holds config/, models/ and msg/."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent, parent / "share" / "surgwf_ros"):
            if (folder / "config" / "ontologies").is_dir():
                return folder
    raise InputError("the package's config folder is missing; install surgwf_ros again")


def shipped_or_path(kind: str, name: str, base: Path = Path()) -> Path:
    """Find config/KIND/NAME.yaml, or else the user's file `name`."""
    shipped = {path.stem: path for path in sorted((share() / "config" / kind).glob("*.yaml"))}
    path = shipped.get(name.lower(), base / Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"{name!r} is neither a file nor one of the shipped {kind}: {', '.join(shipped)}")
    return path


def cache_dir(kind: str) -> Path:
    """Return a folder for files that can be made again."""
    import platformdirs  # The command line needs this module even to say that dependencies are missing.

    folder = platformdirs.user_cache_path("surgwf") / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
