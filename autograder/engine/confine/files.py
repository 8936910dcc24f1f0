"""Which files confined code may read."""

import mimetypes
import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

_OURS = ("autograder", "source_core", "spingrade")  # prefixes of what our wheel puts in site-packages
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", f"{sys.base_prefix}/lib")
_EXTRAS = (
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", f"{sys.base_prefix}/share/zoneinfo"),
    *("/dev/urandom", "/sys/devices/system/cpu", "/etc/os-release", *mimetypes.knownfiles),
)
_PREFIXES = ("/", "/usr", "/usr/local", sys.base_prefix, sys.prefix)
_PARTS_OF_A_PREFIX = ("bin", "sbin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_FOR_PROGRAMS = ("/usr/share", "/etc/alternatives", "/etc/fonts", "/etc/ssl/certs")
_FONTS = "/usr/share/fonts"  # matplotlib would index them all, for each worker


def import_path() -> list[str]:
    """The entries of sys.path that hold libraries, which leaves out a checkout and the user's own code."""
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    folders += [str(Path(spec.origin).parents[1]) for spec in [find_spec("numpy")] if spec and spec.origin]
    wanted = {stdlib, stdlib / "lib-dynload", *(Path(folder).resolve() for folder in folders)}
    return [str(path) for entry in sys.path if (path := Path(entry).resolve()) in wanted and path.is_dir()]


def system_folders() -> list[str]:
    """Where programs and their libraries are, for the sandbox that lets student code start them."""
    parts = (os.path.join(prefix, part) for prefix in _PREFIXES for part in _PARTS_OF_A_PREFIX)
    return [path for path in (*parts, *_FOR_PROGRAMS) if os.path.exists(path)]


def hidden_paths(import_path: Sequence[str], secrets: Sequence[Path]) -> list[str]:
    """What must stay unread even inside those folders. Another Python's packages may include ours."""
    packages = {
        path.resolve() for prefix in _PREFIXES for path in Path(prefix).glob("lib*/python*/*-packages")
    }
    others = packages - {*map(Path, import_path)}
    ours = (path for folder in import_path for name in _OURS for path in Path(folder).glob(f"{name}*"))
    return sorted({*map(str, (*_all_secrets(import_path, secrets), *others, *ours, _FONTS))})


def _all_secrets(import_path: Sequence[str], secrets: Sequence[Path]) -> list[Path]:
    """The secrets with the grader's own code. A checkout holds the solutions too, above the package."""
    package = Path(__file__).resolve().parents[2]
    checkout = [] if str(package.parent) in import_path else [package.parent]
    return [path.resolve() for path in (*secrets, package, *checkout)]


def readable_paths(import_path: Sequence[str], secrets: Sequence[Path]) -> list[str]:
    """Python, its libraries and the system's, without our own packages or anything in `secrets`.

    Landlock can only grant, so a folder that holds something secret is granted entry by entry.
    """
    resolved = _all_secrets(import_path, secrets)
    hidden = {str(secret) for secret in resolved}
    holders = {str(parent) for secret in resolved for parent in secret.parents}
    inside = tuple(os.path.join(secret, "") for secret in hidden)
    waiting = [str(name) for name in _EXTRAS if os.path.exists(name)]
    for folder in import_path:
        waiting += _entries(folder, but=(*_OURS, "site-packages"))
    for folder in {os.path.realpath(name) for name in _SYSTEM if os.path.isdir(name)}:
        waiting += _entries(folder, but=("python",))
    granted: set[str] = set()
    while waiting:
        if os.path.islink(path := waiting.pop()):
            path = os.path.realpath(path)
            if path in holders or path.startswith(inside) or not os.path.exists(path):
                continue  # a link must not lead back into what was left out
        if path in holders:
            waiting += _entries(path)
        elif path not in hidden:
            granted.add(path)
    return sorted(granted)


def _entries(folder: str, but: tuple[str, ...] = ()) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder) if not name.startswith(but)]
