"""What this machine must allow before anyone is graded, and the refusals that say what it lacks."""

import contextlib
import resource
import sys
import tempfile
from pathlib import Path

import psutil

from ...errors import Refusal
from .usage import MAX_FILE_BYTES

_TEMPORARY = tempfile.gettempdir()  # the system's; hidden checks get a folder of their own inside it
_FEWEST_OPEN_FILES, _OPEN_FILES = 128, 1024
_SPARE_ADDRESSES = 64 * 2**30  # TensorFlow and its like reserve far more address space than they use
_ULIMITS = {  # each one's flag, and the unit in which bash counts it
    resource.RLIMIT_AS: ("-v", 1024),
    resource.RLIMIT_DATA: ("-d", 1024),
    resource.RLIMIT_FSIZE: ("-f", 1024),
    resource.RLIMIT_NOFILE: ("-n", 1),
}
_ODD_FILE_SYSTEMS = ("9p", "v9fs", "drvfs", "vboxsf", "virtiofs", "fuse", "cifs", "smb")


_SETTINGS = Path("/proc/sys")
_LINES_THAT_ALLOW_NAMESPACES = {  # by a setting of the kernel's, and the value with which it forbids them
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): "kernel.apparmor_restrict_unprivileged_userns=0",
    ("kernel/unprivileged_userns_clone", "0"): "kernel.unprivileged_userns_clone=1",
    **{
        (f"user/max_{kind}_namespaces", "0"): f"user.max_{kind}_namespaces=10000"
        for kind in ("user", "mnt", "pid", "net", "ipc", "uts")
    },
}
_DOCKER_OPTIONS = " ".join(
    f"--security-opt {name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")
)


def resource_limits(addresses: int, data: int, memory_mb: int, largest_file: int) -> list[tuple[int, int]]:
    """The limits of a student's process whose libraries take so many bytes of `addresses` and of `data`.

    Under lower ones a right answer could fail, so a machine that imposes them is refused.
    """
    memory = memory_mb * 2**20
    needed_and_wanted = {
        resource.RLIMIT_CORE: (0, 0),
        resource.RLIMIT_FSIZE: (MAX_FILE_BYTES, largest_file),
        resource.RLIMIT_NOFILE: (_FEWEST_OPEN_FILES, _OPEN_FILES),
    }
    if sys.platform == "linux":
        needed_and_wanted[resource.RLIMIT_AS] = addresses + memory, addresses + memory + _SPARE_ADDRESSES
        needed_and_wanted[resource.RLIMIT_DATA] = data + memory, data + memory
    limits = []
    for kind, (needed, wanted) in needed_and_wanted.items():
        if 0 <= (allowed := resource.getrlimit(kind)[1]) < needed:
            flag, unit = _ULIMITS[kind]
            other = ", or lower limits['memory_mb'] in course_config.py" if flag in ("-v", "-d") else ""
            raise Refusal(
                f"`ulimit {flag}` is {allowed // unit} here, but students' code is promised "
                f"{-(-needed // unit)}. Grade from a shell with a higher limit{other}."
            )
        limits.append((kind, min(wanted, allowed) if allowed >= 0 else wanted))
    return limits


def how_to_allow_namespaces() -> str:
    """The administrator's line that gives this machine the better sandbox."""
    for (setting, forbidding), line in _LINES_THAT_ALLOW_NAMESPACES.items():
        with contextlib.suppress(OSError):
            if (_SETTINGS / setting).read_text().strip() == forbidding:
                return f"sudo sysctl -w {line}"
    return f"docker run {_DOCKER_OPTIONS} ..."


def cannot_confine(reason: str) -> Refusal:
    return Refusal(
        f"Student code cannot be confined on this system ({reason}).\n"
        "Grade on Linux 5.13 or later with libseccomp, and with either user namespaces or Landlock "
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
