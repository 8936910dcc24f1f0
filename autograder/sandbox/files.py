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
    secrets = [path.resolve() for path in (*secrets, *Path(__file__).parents[1:3])]  # a checkout too
    waiting = [path for name in _EXTRAS if (path := Path(name)).exists()]
    for folder in map(Path, import_path()):
        waiting += [p for p in folder.iterdir() if not p.name.startswith((*_OURS, "site-packages"))]
    for folder in {Path(name).resolve() for name in _SYSTEM if os.path.isdir(name)}:
        waiting += [p for p in folder.iterdir() if not p.name.startswith("python")]
    holders = {parent for secret in secrets for parent in secret.parents}
    granted = set()
    while waiting:
        entry = waiting.pop()
        path = Path(os.path.realpath(entry)) if entry.is_symlink() else entry
        if path != entry and (path in holders or any(secret in path.parents for secret in secrets)):
            continue  # a link must not lead back into what was left out
        if path in holders:
            waiting += path.iterdir()
        elif path not in secrets and os.path.exists(path):
            granted.add(str(path))
    return sorted(granted)
