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
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/etc/os-release", *mimetypes.knownfiles),
)


def import_path() -> list[str]:
    """The entries of sys.path that hold libraries, which leaves out a checkout and the user's own code."""
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    folders += [str(Path(spec.origin).parents[1]) for spec in [find_spec("numpy")] if spec and spec.origin]
    wanted = {stdlib, stdlib / "lib-dynload", *(Path(folder).resolve() for folder in folders)}
    return [str(path) for entry in sys.path if (path := Path(entry).resolve()) in wanted and path.is_dir()]


def readable_paths(secrets: Sequence[Path]) -> list[str]:
    """Python, its libraries and the system's, without our own packages or anything in `secrets`.

    Landlock can only grant, so a folder that holds something secret is granted entry by entry.
    """
    resolved = [path.resolve() for path in (*secrets, *Path(__file__).parents[2:4])]  # a checkout too
    hidden = {str(secret) for secret in resolved}
    holders = {str(parent) for secret in resolved for parent in secret.parents}
    inside = tuple(os.path.join(secret, "") for secret in hidden)
    waiting = [str(name) for name in _EXTRAS if os.path.exists(name)]
    for folder in import_path():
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
