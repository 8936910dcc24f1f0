"""The Linux system calls that the sandbox needs and that Python's own library lacks."""

import ctypes
import os
import signal

CLONE_NEWNS, CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
CLONE_PARENT, CLONE_THREAD = 0x8000, 0x10000
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NAME, PR_GET_NAME, PR_SET_SECCOMP = 1, 4, 15, 16, 22
_PR_SET_SECUREBITS, _PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _AMBIENT_RAISE = 28, 38, 47, 2
_SECBIT_NO_SETUID_FIXUP, _CAP_DAC_READ_SEARCH, _CAPABILITY_VERSION = 4, 2, 0x20080522
_PIDFD_OPEN, _MOUNT_SETATTR = 434, 442  # system calls that are new enough to have one number everywhere
_AT_FDCWD, _AT_RECURSIVE, _MNT_DETACH = -100, 0x8000, 2

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Call a function of the C library and return its result, or raise OSError if it fails."""
    for_c = [
        os.fsencode(each) if isinstance(each, str) else ctypes.c_long(each) if isinstance(each, int) else each
        for each in arguments
    ]
    if (result := int(getattr(_libc, function)(*for_c))) < 0:
        number = ctypes.get_errno()
        about = " ".join([function, *(each for each in arguments if isinstance(each, str))])
        raise OSError(number, f"{about}: {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: object = 0) -> None:
    call("prctl", option, first, second, 0, 0)


def die_with_parent() -> None:
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def open_process(pid: int) -> int:
    """A descriptor for a process. conda's Python is built without os.pidfd_open."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def forbid_new_privileges() -> None:
    prctl(_PR_SET_NO_NEW_PRIVS, 1)


def mount_memory(target: str, options: str = "mode=755") -> None:
    """Mount an empty file system that lives in memory."""
    call("mount", "tmpfs", target, "tmpfs", MS_NOSUID | MS_NODEV, options)


def bind(source: str, target: str) -> None:
    """Make a file or a folder, with whatever is mounted below it, appear at `target` too."""
    call("mount", source, target, None, MS_BIND | MS_REC, None)


def make_read_only(path: str) -> None:
    """Make a mount read-only, and every mount below it."""
    attributes = (ctypes.c_uint64 * 4)(MS_RDONLY | MS_NOSUID)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, ctypes.sizeof(attributes))


def switch_root(folder: str) -> None:
    """Make a mount the root, and take the old root out of this mount namespace."""
    os.chdir(folder)
    call("pivot_root", ".", ".")
    call("umount2", ".", _MNT_DETACH)
    os.chdir("/")


def become_user(number: int) -> None:
    """Change root to another user and group. Its capabilities stay until they are dropped."""
    prctl(_PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setresgid(number, number, number)
    os.setresuid(number, number, number)
    prctl(PR_SET_DUMPABLE, 1)  # or its own /proc/self would still belong to root


def drop_capabilities(keep_reading: bool) -> None:
    """Give up every capability. With `keep_reading`, keep the one by which root reads any user's files."""
    header, held = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, held)
    kept = held[0] & 1 << _CAP_DAC_READ_SEARCH if keep_reading else 0
    call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))


def let_programs_read() -> None:
    """Pass the capability to read on to the programs that this process starts."""
    header, kept = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), 1 << _CAP_DAC_READ_SEARCH
    call("capset", header, (ctypes.c_uint32 * 6)(kept, kept, kept))
    prctl(_PR_CAP_AMBIENT, _AMBIENT_RAISE, _CAP_DAC_READ_SEARCH)
