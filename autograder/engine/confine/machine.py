"""What this machine must allow before anyone is graded, and the refusals that say what it lacks."""

import resource
import sys
import tempfile
from pathlib import Path

import psutil

from ...errors import Refusal
from .meter import MAX_FILE_BYTES

_TEMPORARY = tempfile.gettempdir()  # the system's; hidden checks get a folder of their own inside it
_OPEN_FILES = 128
_ULIMITS = {  # each one's flag, and the unit in which bash counts it
    resource.RLIMIT_AS: ("-v", 1024),
    resource.RLIMIT_FSIZE: ("-f", 1024),
    resource.RLIMIT_NOFILE: ("-n", 1),
}
_ODD_FILE_SYSTEMS = ("9p", "v9fs", "drvfs", "vboxsf", "virtiofs", "fuse", "cifs", "smb")


def resource_limits(loaded: int, memory_mb: int) -> list[tuple[int, int]]:
    """The limits of a student's process whose libraries take `loaded` bytes of address space.

    Under lower ones a right answer could fail, so a machine that imposes them is refused.
    """
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
    }
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = loaded + memory_mb * 2**20
    for kind, needed in limits.items():
        if 0 <= (allowed := resource.getrlimit(kind)[1]) < needed:
            flag, unit = _ULIMITS[kind]
            other = ", or lower limits['memory_mb'] in course_config.py" if kind == resource.RLIMIT_AS else ""
            raise Refusal(
                f"`ulimit {flag}` is {allowed // unit} here, but students' code is promised "
                f"{-(-needed // unit)}. Grade from a shell with a higher limit{other}."
            )
    return list(limits.items())


def cannot_confine(reason: str) -> Refusal:
    return Refusal(
        f"Student code cannot be confined on this system ({reason}).\n"
        "Grade on Linux 5.13 or later with libseccomp, and with landlock in /sys/kernel/security/lsm "
        "(WSL 2 will do; RHEL 9 reportedly needs 9.6), "
        "or pass --no-sandbox if you trust every submission with your files."
    )


def cannot_start(last_words: str) -> Refusal:
    """Why Python stopped inside the sandbox before it had seen any student's code."""
    causes = [
        f"`ulimit {flag}` is {allowed // unit}, which may be too low."
        for kind, (flag, unit) in _ULIMITS.items()
        if kind != resource.RLIMIT_NOFILE and (allowed := resource.getrlimit(kind)[0]) >= 0
    ]
    mounts = sorted(psutil.disk_partitions(all=True), key=lambda mount: len(mount.mountpoint))
    for folder in dict.fromkeys((sys.prefix, sys.base_prefix, _TEMPORARY)):
        kinds = [mount.fstype for mount in mounts if Path(folder).resolve().is_relative_to(mount.mountpoint)]
        if kinds and kinds[-1].startswith(_ODD_FILE_SYSTEMS):
            causes.append(
                f"{folder} is on a {kinds[-1]} file system, where the sandbox cannot grant access. "
                "Move it to Linux's own disk: in WSL 2, under ~ rather than /mnt/c."
            )
    return Refusal("\n".join([f"Python could not start inside the sandbox ({last_words}).", *causes]))


def disk_full() -> Refusal:
    return Refusal(f"The disk that holds {_TEMPORARY} is full. Free some space, or set TMPDIR.")
