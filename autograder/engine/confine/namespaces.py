"""The better sandbox: each submission gets a small machine of its own, made of Linux's namespaces.

The warm interpreter moves once into a read-only root with no network. For each submission it then starts an
init process and the student's process, which have their own process numbers, mounts and user. When the init
process is killed, the kernel ends every process that the student started, and frees their files.
"""

import contextlib
import os
import re
import resource
import signal
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

from . import linux, mounts, syscalls
from .confinement import Child, Confinement, Folders, end, fork_to
from .usage import MAX_TASKS, MAX_WRITTEN, ProcessGroup, Quota, Usage


class Namespaces(Confinement):
    name = "namespaces"
    allows_network = False
    largest_file = MAX_WRITTEN  # the kernel keeps to the total, so one file may take it all

    def __init__(self, folder: Path, import_path: Sequence[str], secrets: Sequence[Path]) -> None:
        super().__init__(folder, import_path, secrets)
        self.folders = Folders(mounts.CONTENT, mounts.HOME, mounts.TEMPORARY)

    def enter(self) -> str:
        self._filter = syscalls.Filter(allow_processes=True)
        self._is_root = os.geteuid() == 0 and _has_user(mounts.STUDENT)
        _enter_user_namespace(self._is_root)
        linux.call(
            "unshare", linux.CLONE_NEWNS | linux.CLONE_NEWNET | linux.CLONE_NEWUTS | linux.CLONE_NEWPID
        )
        _go_on_in_a_child()  # only a child is in the new namespace of process numbers
        socket.sethostname(mounts.HOST)
        self._hidden = mounts.enter_new_root(self.folder, self.import_path, self.secrets)
        return mounts.WARM_HOME

    def fork(self, run: Callable[[], None], quota: Quota) -> Child:
        def furnish_and_run() -> None:
            os.close(own_numbers)
            entry = os.open("/proc/self", os.O_PATH)  # the child's own /proc will be read-only
            linux.call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWIPC)
            mounts.mount_own_folders(quota, self._hidden)
            self._become_student(entry)
            os.close(entry)
            run()

        own_numbers = os.open("/proc/self/ns/pid", os.O_RDONLY)
        linux.call("unshare", linux.CLONE_NEWPID)
        try:
            init = fork_to(_reap_orphans)
            student = fork_to(furnish_and_run)
        finally:
            linux.call("setns", own_numbers, linux.CLONE_NEWPID)
            os.close(own_numbers)

        def end_all() -> int:
            status = end(student)  # first, because init cannot finish while this one waits to be reaped
            end(init)
            return status

        return Child(_pid_outside(student), end_all)

    def _become_student(self, entry: int) -> None:
        """Become a user who has no other process, so that the kernel counts this submission's alone."""
        _write(entry, "oom_score_adj", "1000")  # if memory runs out, spare the grader
        if self._is_root:  # to whom no limit on processes applies
            for folder in mounts.WRITABLE:
                os.chown(folder, mounts.STUDENT, mounts.STUDENT)
            linux.become_user(mounts.STUDENT)
            linux.let_programs_read()  # root may have installed libraries that only root can read
        else:
            user, group = (f"{mounts.STUDENT} {outside} 1" for outside in (os.geteuid(), os.getegid()))
            linux.call("unshare", linux.CLONE_NEWUSER)
            _write(entry, "uid_map", user)
            _write(entry, "gid_map", group)
            linux.drop_capabilities(keep_reading=False)

    def restrict(self) -> None:
        resource.setrlimit(resource.RLIMIT_NPROC, (MAX_TASKS, MAX_TASKS))
        linux.forbid_new_privileges()
        self._filter.apply()

    def usage(self, pid: int, quota: Quota) -> Usage:
        return ProcessGroup(pid, quota)

    def as_shown(self, text: str) -> str:
        return text

    def clean_up(self) -> None:
        """Nothing is left: the files were in memory, and went with the last process."""


def _has_user(number: int) -> bool:
    """Whether a user's number is valid here, which in a container it need not be."""
    return any(first <= number < first + count for first, count in _valid_numbers("uid_map"))


def _valid_numbers(table: str) -> list[tuple[int, int]]:
    rows = (line.split() for line in Path("/proc/self", table).read_text().splitlines())
    return [(int(first), int(count)) for first, _, count in rows]


def _enter_user_namespace(is_root: bool) -> None:
    """Enter a user namespace in which users keep their numbers. Root brings all users, and others themselves.

    Only a process that stays outside may list several users, so a helper writes the tables.
    """
    tables = {} if is_root else {"setgroups": "deny"}
    for table, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
        ranges = _valid_numbers(table) if is_root else [(own, 1)]
        tables[table] = "\n".join(f"{first} {first} {count}" for first, count in ranges)
    entry, (waiting, go) = os.open("/proc/self", os.O_PATH), os.pipe()

    def write_tables() -> None:
        os.close(go)
        os.read(waiting, 1)
        with contextlib.suppress(OSError):
            for table, text in tables.items():
                _write(entry, table, text)
            os._exit(0)

    helper = fork_to(write_tables)
    try:
        linux.call("unshare", linux.CLONE_NEWUSER)
    finally:
        for descriptor in (entry, waiting, go):
            os.close(descriptor)
        failed = os.waitpid(helper, 0)[1]
    if failed:
        raise PermissionError("a user namespace could not be given its users")


def _write(folder: int, name: str, text: str) -> None:
    descriptor = os.open(name, os.O_WRONLY, dir_fd=folder)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)


def _go_on_in_a_child() -> None:
    """Fork, and return only in the child. The parent stays to reap it."""
    if pid := os.fork():
        _close_all_files()
        os.waitpid(pid, 0)
        os._exit(0)
    linux.die_with_parent()


def _reap_orphans() -> None:
    """Be a submission's init process, which no signal from inside can end."""
    linux.die_with_parent()
    _close_all_files()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    while True:
        try:
            os.wait()
        except ChildProcessError:
            signal.sigwait([signal.SIGCHLD])


def _close_all_files() -> None:
    os.closerange(0, resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def _pid_outside(pid: int) -> int:
    """A child's number on the real machine, whose /proc the warm interpreter still has."""
    descriptor = linux.open_process(pid)
    try:
        [number] = re.findall(r"^Pid:\s*(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_text(), re.M)
    finally:
        os.close(descriptor)
    return int(number)
