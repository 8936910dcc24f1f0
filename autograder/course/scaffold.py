"""New courses and new assignments, copied from those that ship with the package."""

import json
import re
import secrets
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from ..errors import Refusal
from ..storage import replace_folder, walk, write_files
from .folder import CONFIG, Course

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent  # wheel, or checkout
_PRIVATE = (
    "submitted/",
    "attempts/",
    "unassigned/",
    "autograded/",
    "feedback/",
    "exchange/",
    "gradebook.db*",
    "backups/",
    "uploads/",
    "private/",
)


def _read(folder: Path, prefix: str = "") -> dict[str, bytes]:
    return {prefix + name: path.read_bytes() for name, path in walk(folder)}


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (KeyError, ValueError):  # TZ holds a rule rather than a name, so only today's offset is known
        return f"{datetime.now().astimezone():%z}"


def require_empty(root: Path) -> None:
    if root.exists() and (not root.is_dir() or any(p.name[0] != "." for p in root.iterdir())):
        raise Refusal(f"{root} is not an empty folder. Choose a new one; nothing was changed.")


def course_files(language: str, settings: Mapping[str, object]) -> dict[str, bytes]:
    """What every course has. The settings keep the comments that the shipped file has on them."""
    config = (_SHIPPED / CONFIG).read_text(encoding="utf-8")
    chosen = {"language": language, "seed": secrets.randbits(128), "timezone": _local_zone(), **settings}
    for setting, value in chosen.items():
        written = _as_python(value)
        if setting == "assignments" and isinstance(value, dict):
            written = "".join(
                ["{\n", *(f"    {_as_python(k)}: {_as_python(v)},\n" for k, v in value.items()), "}"]
            )
        old = re.search(rf"^{setting} = (\{{\n(.*\n)*?\}}|.*)", config, re.MULTILINE)
        assert old
        config = config[: old.start(1)] + written + config[old.end() :]
    return {
        CONFIG: config.encode(),
        "nbgrader_config.py": (_SHIPPED / "nbgrader_config.py").read_bytes(),
        ".gitignore": "\n".join([*_PRIVATE, "report.html", ".locks/", "__pycache__/", ""]).encode(),
    }


def _as_python(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_python(key)}: {_as_python(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def create_course(root: Path, language: str) -> Course:
    """The course gets its own source_core, so that upgrading spingrade moves no reference value."""
    require_empty(root)
    files = _read(_SHIPPED / "solutions", "solutions/") | _read(
        _PACKAGE.parent / "source_core", "source_core/"
    )
    files |= course_files(language, {})
    write_files(root, {name: data for name, data in files.items() if not (root / name).exists()})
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
