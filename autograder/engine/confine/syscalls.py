"""Which system calls confined code may make (seccomp). Whatever is not listed fails with EPERM."""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import socket
import tempfile
import termios

from . import linux

_FOR_ONE_PROCESS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 fsync fdatasync ftruncate
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir rename renameat renameat2 unlink unlinkat rmdir
    brk munmap mremap mprotect madvise futex set_robust_list rseq set_tid_address membarrier mincore
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall pause
    alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    poll ppoll select pselect6 sched_yield sched_getaffinity getcpu getrandom getrusage times
    pipe pipe2 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait flock msync statfs fstatfs
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit uname sysinfo exit exit_group
    eventfd eventfd2 get_mempolicy sched_getparam sched_getscheduler sched_get_priority_min
    sched_get_priority_max
"""
# Inside namespaces these reach only the submission's own processes and files.
_FOR_A_MACHINE = """
    fork vfork execve execveat wait4 waitid arch_prctl close_range
    kill tkill tgkill pidfd_open pidfd_send_signal rt_sigtimedwait rt_sigpending signalfd signalfd4
    setsid getsid setpgid getpgid getpgrp getpriority setrlimit prlimit64 capget
    getresuid getresgid setuid setgid setreuid setregid setresuid setresgid
    open openat creat mkdir mkdirat mknod mknodat symlink symlinkat link linkat truncate fallocate umask
    chown fchown lchown fchownat getxattr lgetxattr fgetxattr fadvise64 sendfile copy_file_range splice
    preadv preadv2 pwritev pwritev2 getdents epoll_pwait2
    bind listen accept accept4 connect shutdown getsockname getpeername getsockopt
    sendto sendmsg recvfrom recvmsg timerfd_create timerfd_settime timerfd_gettime
    timer_create timer_settime timer_gettime timer_delete
"""
_CHANGING_MODES_AND_TIMES = "chmod fchmod fchmodat fchmodat2 utime utimes utimensat"
# These report success and do nothing. Libraries take a refusal for a broken machine, and abort.
_TUNING = "sched_setaffinity setpriority setsockopt"
_MAP_GROWSDOWN, _LOW_HALF = 0x100, 2**32 - 1
_SECCOMP_MODE_FILTER = 2
_NEW_NAMESPACE = (
    linux.CLONE_NEWNS
    | linux.CLONE_NEWCGROUP
    | linux.CLONE_NEWUTS
    | linux.CLONE_NEWIPC
    | linux.CLONE_NEWUSER
    | linux.CLONE_NEWPID
    | linux.CLONE_NEWNET
)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Filter:
    """A filter that is compiled once, in the warm interpreter, and applied in each child."""

    def __init__(self, allow_processes: bool) -> None:
        rules = _Rules()
        _add_common_rules(rules)
        (_allow_a_machine if allow_processes else _keep_to_one_process)(rules)
        compiled = rules.compiled()
        self._program = _Program(len(compiled) // 8, compiled)

    def apply(self) -> None:
        linux.prctl(linux.PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(self._program))


class _Rules:
    """libseccomp's rules, each given for several calls by name."""

    def __init__(self) -> None:
        import pyseccomp  # only Linux has it

        self._seccomp, self._rules = pyseccomp, pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
        with contextlib.suppress(OSError):  # before libseccomp 2.5
            self._rules.set_attr(pyseccomp.Attr.CTL_OPTIMIZE, 2)  # a tree, which is quicker than a list

    def allow(self, names: str) -> None:
        self._add(self._seccomp.ALLOW, names)

    def allow_if(self, names: str, argument: int, value: int, mask: int = _LOW_HALF) -> None:
        """Allow the calls where the bits of one argument, under the mask, equal the value."""
        condition = self._seccomp.Arg(argument, self._seccomp.MASKED_EQ, mask, value)
        self._add(self._seccomp.ALLOW, names, condition)

    def answer(self, names: str, error: int) -> None:
        """Have the calls do nothing and report this error, or success for 0."""
        self._add(self._seccomp.ERRNO(error), names)

    def _add(self, action: int, names: str, *conditions: object) -> None:
        for name in names.split():
            if self._seccomp.resolve_syscall(self._seccomp.Arch.NATIVE, name) >= 0:  # some processors lack it
                self._rules.add_rule(action, name, *conditions)

    def compiled(self) -> bytes:
        with tempfile.TemporaryFile() as file:
            self._rules.export_bpf(file)
            file.seek(0)
            return file.read()


def _add_common_rules(rules: _Rules) -> None:
    rules.allow(_FOR_ONE_PROCESS)
    rules.answer(_TUNING, 0)
    rules.answer("listxattr llistxattr flistxattr", errno.ENOTSUP)  # shutil.copy2 then copies none
    rules.answer("clone3", errno.ENOSYS)  # glibc then uses clone, whose flags a filter can see
    # Shared pages escape the memory limit, unless they are a file's, which count as disk. So does a stack.
    rules.allow_if("mmap", 3, 0, mmap.MAP_SHARED | _MAP_GROWSDOWN)
    rules.allow_if("mmap", 3, 0, mmap.MAP_ANONYMOUS | _MAP_GROWSDOWN)
    # Not SETOWN, which sends signals. SQLite needs the locks.
    for command in ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL", "GETLK", "SETLK", "SETLKW"):
        rules.allow_if("fcntl", 1, getattr(fcntl, "F_" + command))
    for request in (termios.TCGETS, termios.TIOCGWINSZ, termios.FIOCLEX, termios.FIONCLEX):
        rules.allow_if("ioctl", 1, request)
    for option in (linux.PR_SET_NAME, linux.PR_GET_NAME):
        rules.allow_if("prctl", 0, option)


def _keep_to_one_process(rules: _Rules) -> None:
    """Add the rules for Landlock, which leaves a process among the machine's other processes and files."""
    rules.answer(_CHANGING_MODES_AND_TIMES, 0)  # Landlock does not guard these, and shutil.copy needs them
    rules.allow_if("clone", 0, linux.CLONE_THREAD, linux.CLONE_THREAD)
    rules.allow_if("prlimit64", 2, 0, 2**64 - 1)  # reading limits only
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):  # no folder that its owner cannot clear
        rules.allow_if(name, mode, 0o700, 0o700)
    for name, flags in (("open", 1), ("openat", 2)):  # before Linux 6.2, O_RDONLY | O_TRUNC evades Landlock
        rules.allow_if(name, flags, 0, os.O_TRUNC)
        rules.allow_if(name, flags, os.O_WRONLY, os.O_ACCMODE)
        rules.allow_if(name, flags, os.O_RDWR, os.O_ACCMODE)


def _allow_a_machine(rules: _Rules) -> None:
    rules.allow(_FOR_A_MACHINE + _CHANGING_MODES_AND_TIMES)
    rules.allow_if("clone", 0, 0, _NEW_NAMESPACE | linux.CLONE_PARENT)  # the parent is outside
    rules.allow_if("socket socketpair", 0, socket.AF_UNIX)
    rules.allow_if("fcntl", 1, fcntl.F_SETFL)
    rules.allow_if("prctl", 0, linux.PR_SET_PDEATHSIG)
    for request in (termios.FIONBIO, termios.FIONREAD):
        rules.allow_if("ioctl", 1, request)
