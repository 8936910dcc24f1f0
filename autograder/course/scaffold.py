"""New courses and new assignments, copied from those that ship with the package."""

import re
import secrets
from datetime import datetime
from pathlib import Path

from ..errors import Refusal
from ..storage import replace_folder, walk, write_files
from .folder import CONFIG, Course

_PACKAGE = Path(__file__).parents[1]
_PRIVATE = (
    "submitted/",
    "attempts/",
    "unassigned/",
    "autograded/",
    "feedback/",
    "exchange/",
    "gradebook.db*",
    "backups/",
)


def _read(folder: Path, prefix: str = "") -> dict[str, bytes]:
    return {prefix + name: path.read_bytes() for name, path in walk(folder)}


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (KeyError, ValueError):  # TZ holds a rule rather than a name, so only today's offset is known
        return f"{datetime.now().astimezone():%z}"


def create_course(root: Path, language: str) -> Course:
    """The course gets its own source_core, so that upgrading spingrade moves no reference value."""
    if root.exists() and (not root.is_dir() or any(p.name[0] != "." for p in root.iterdir())):
        raise Refusal(f"{root} is not an empty folder. Choose a new one; nothing was changed.")
    shipped = (
        _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
    )  # wheel, or checkout
    config = (shipped / CONFIG).read_text(encoding="utf-8")
    chosen = {"language": f'"{language}"', "seed": secrets.randbits(128), "timezone": f'"{_local_zone()}"'}
    for setting, value in chosen.items():
        config = re.sub(rf"^{setting} = .*", f"{setting} = {value}", config, flags=re.MULTILINE)
    files = _read(shipped / "solutions", "solutions/") | _read(
        _PACKAGE.parent / "source_core", "source_core/"
    )
    files["nbgrader_config.py"] = (shipped / "nbgrader_config.py").read_bytes()
    if not (root / ".gitignore").exists():
        files[".gitignore"] = "\n".join([*_PRIVATE, "report.html", ".locks/", "__pycache__/", ""]).encode()
    write_files(root, files | {CONFIG: config.encode()})
    return Course.open(root)


def create_assignment(course: Course, name: str) -> Path:
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", name):
        raise Refusal("An assignment's name is up to 64 letters, digits, '-' and '_', such as problem12.")
    folder = course.root / "solutions" / name
    if name.casefold() in map(str.casefold, course.names()):
        raise Refusal(f"solutions/{name} already exists; nothing was changed.")
    files = _read(Path(__file__).with_name("starter"))
    files[f"{name}.ipynb"] = files.pop("starter.ipynb").replace(b"ASSIGNMENT", name.encode())
    replace_folder(folder, files)
    return folder
