"""Which system calls confined code may make (seccomp). Whatever is not listed fails with EPERM."""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import signal
import tempfile
import termios
from collections.abc import Callable

_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 fsync fdatasync ftruncate
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir rename renameat renameat2 unlink unlinkat rmdir
    brk munmap mremap mprotect madvise futex set_robust_list rseq set_tid_address
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall pause
    alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    poll ppoll select pselect6 sched_yield sched_getaffinity getcpu getrandom getrusage times
    pipe pipe2 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait flock msync statfs fstatfs
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit uname sysinfo exit exit_group
"""
# Landlock does not guard these. They report success and do nothing, so that shutil.copy works.
_IGNORED = "chmod fchmod fchmodat fchmodat2 utime utimes utimensat"
_CLONE_THREAD, _CAP_DAC_READ_SEARCH = 0x10000, 1 << 2
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 1, 22, 2


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def prepare() -> Callable[[], None]:
    """Compile the filter once, and return the function that puts a forked child under it."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    with contextlib.suppress(OSError):  # before libseccomp 2.5
        rules.set_attr(
            seccomp.Attr.CTL_OPTIMIZE, 2
        )  # a tree, which the kernel takes in more quickly than a list

    def rule(action: int, names: str, *conditions: object) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # not every processor has each
                rules.add_rule(action, name, *conditions)

    def allow_if(name: str, argument: int, mask: int, value: int) -> None:
        rule(seccomp.ALLOW, name, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value))

    rule(seccomp.ALLOW, _ALLOWED)
    rule(seccomp.ERRNO(0), _IGNORED)
    rule(seccomp.ERRNO(errno.ENOTSUP), "listxattr llistxattr flistxattr")  # shutil.copy2 then copies none
    rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # glibc then uses clone, whose flags a filter can see
    allow_if("clone", 0, _CLONE_THREAD, _CLONE_THREAD)  # threads, but no processes
    # Shared pages escape the memory limit, unless they are a file's, which the meter weighs.
    allow_if("mmap", 3, mmap.MAP_SHARED, 0)
    allow_if("mmap", 3, mmap.MAP_ANONYMOUS, 0)
    allow_if("prlimit64", 2, 2**64 - 1, 0)  # reading limits only
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):  # no folder that its owner cannot clear
        allow_if(name, mode, 0o700, 0o700)
    for name, flags in (("open", 1), ("openat", 2)):  # before Linux 6.2, O_RDONLY | O_TRUNC evades Landlock
        allow_if(name, flags, os.O_TRUNC, 0)
        allow_if(name, flags, os.O_ACCMODE, os.O_WRONLY)
        allow_if(name, flags, os.O_ACCMODE, os.O_RDWR)
    # Not SETOWN, which sends signals. SQLite needs the locks.
    for command in ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL", "GETLK", "SETLK", "SETLKW"):
        allow_if("fcntl", 1, 2**32 - 1, getattr(fcntl, "F_" + command))
    for request in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX):
        allow_if("ioctl", 1, 2**32 - 1, request)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        compiled = file.read()
    program = _Program(len(compiled) // 8, compiled)
    libc = ctypes.CDLL(None, use_errno=True)

    def succeed(status: int) -> None:
        if status:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    # Root keeps one capability, to read libraries that another user installed. Landlock still applies.
    header, capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    succeed(libc.capget(header, capabilities))
    kept = capabilities[0] & _CAP_DAC_READ_SEARCH

    def apply() -> None:
        succeed(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
        succeed(libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0))
        succeed(libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(program), 0, 0))

    return apply
