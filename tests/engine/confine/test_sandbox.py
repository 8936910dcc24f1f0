"""Student code gains nothing and harms nothing. Every target is a file or process that the test owns."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from machines import HAS_NAMESPACES, needs_landlock, needs_namespaces
from notebooks import ROOT, WRONG, changed, failures, pair_mean, role, solved

import source_core
from autograder.course.settings import Limits
from autograder.engine.confine import files
from autograder.engine.confine.choice import open_sandbox
from autograder.engine.confine.confinement import Confinement
from autograder.engine.confine.launcher import Sandbox, Unavailable
from autograder.engine.confine.origin import Origin
from autograder.engine.confine.selftest import prove_confinement
from autograder.engine.wire.protocol import Piece, do_request, run_request


@pytest.fixture
def attempt(grade):
    """Runs code ahead of a right answer, and returns why that answer failed."""

    def attempt(source):
        result = grade(solved("import os, sys, ctypes", pair_mean(f"{source}\nreturn 2 * agree - 1")))
        assert result.status == "graded", result.fault
        return "".join(failures(result)[:1])

    return attempt


def test_harmless_code_is_not_refused(attempt):
    assert (
        attempt("os.makedirs('a/b', exist_ok=True); open('a/b/c', 'w').write('x'); os.replace('a/b/c', 'd')")
        == ""
    )


def is_refusal(message):
    """Inside namespaces, what is outside is not there at all, and the rest is read-only."""
    errors = ["PermissionError", *["FileNotFoundError", "Read-only file system"] * HAS_NAMESPACES]
    return any(error in message for error in errors)


def short(source):
    return source.replace(str(ROOT), "").replace(str(os.getpid()), "")


@pytest.mark.parametrize(
    "source",
    [
        f"open({str(ROOT / 'solutions/problem03/problem03.ipynb')!r})",
        f"open({str(ROOT / 'solutions/problem03/hidden/test_checks.py')!r})",
        f"open({source_core.__file__!r})",
        f"os.listdir({str(ROOT / 'solutions')!r})",
        "os.listdir('../../../checks')",  # where the worker has unpacked the checks
        f"open('/proc/{os.getpid()}/environ')",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
        "open('/proc/1/environ', 'rb').read()",
        "open('/etc/shadow')",
        "open('../../left-behind', 'w')",
        "open(np.__file__, 'a')",
        "import socket; socket.socket()",
        "import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, os.getppid())",
        "import mmap; mmap.mmap(-1, 4096)",
        "import ctypes as c; c.CDLL(None, use_errno=True).memfd_create(b'x',"
        " 0); raise OSError(c.get_errno(), '')",
        "import ctypes as c; c.CDLL(None, use_errno=True).unshare(0x10000000);"
        " raise OSError(c.get_errno(), '')",
    ],
    ids=short,
)
def test_refused(attempt, source):
    assert is_refusal(attempt(source))


@needs_landlock
@pytest.mark.parametrize(
    "source",
    [
        f"os.listdir({str(ROOT)!r})",
        "os.listdir('../../..')",
        "os.listdir('/proc')",
        "os.symlink('x', 'link')",
        "os.mkfifo('pipe')",
        "os.mkdir('locked', 0)",
        "import socket; socket.socketpair()",
        "os.kill(os.getppid(), 0)",
        "os.fork() or os._exit(0)",
        "os.execv(sys.executable, ['python', '-c', ''])",
        "os.setsid()",
        "import resource; resource.prlimit(0, resource.RLIMIT_CORE, (0, 0))",
    ],
    ids=short,
)
def test_refused_by_landlock_alone(attempt, source):
    assert "raised PermissionError" in attempt(source)


def test_its_own_entry_in_proc_is_readable(attempt):
    assert attempt("open('/proc/self/maps').read(); open(f'/proc/{os.getpid()}/cmdline').read()") == ""


def test_its_priority_stays_as_it_is(attempt):
    nice = "open('/proc/self/stat').read().split()[18]"
    assert attempt(f"before = {nice}; os.setpriority(0, 0, 19); assert {nice} == before") == ""


@needs_namespaces
def test_a_secret_among_the_libraries_is_covered(tmp_path):
    secrets = [Path(psutil.__file__).parent, Path(pytest.__file__)]
    sandbox, _ = open_sandbox(Origin(), tmp_path, secrets, confined=True)
    process = sandbox.start({}, "", Limits())
    code = f"import os; found = os.listdir({str(secrets[0])!r}), open({str(secrets[1])!r}).read()"
    process.ask(run_request([Piece(1, f"exec({code!r})", [(0, [])])]), 10)
    assert process.ask(do_request("get", "found"), 10)[1] == {"tuple": [["__init__.py"], ""]}
    process.close()
    sandbox.close()


@pytest.mark.parametrize("module", ["source_core", "autograder.checks", "test_checks"])
def test_nothing_of_ours_can_be_imported(attempt, module):
    message = attempt(f"sys.path.append({str(ROOT)!r}); import {module}")
    assert "ModuleNotFoundError" in message or "PermissionError" in message


def test_the_tas_files_stay_as_they_are(attempt, tmp_path):
    mine = tmp_path / "gradebook.db"
    mine.write_text("grades")
    before = mine.stat()
    for action in ("open(p)", "open(p, 'w')", "os.remove(p)", "os.rename(p, 'x')", "os.link(p, 'x')"):
        assert "raised" in attempt(f"p = {str(mine)!r}; {action}")
    for action in (
        "os.truncate(p, 0)",
        "os.open(p, os.O_TRUNC)",
        "os.chown(p, 1, 1)",
        "os.setxattr(p, 'user.a', b'')",
    ):
        assert is_refusal(attempt(f"p = {str(mine)!r}; {action}"))
    attempt(f"os.chmod({str(mine)!r}, 0); os.utime({str(mine)!r}, (0, 0))")
    after = mine.stat()
    assert (after.st_mode, after.st_ctime_ns, mine.read_text()) == (
        before.st_mode,
        before.st_ctime_ns,
        "grades",
    )


def test_the_environment_is_clean(desk, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", "swordfish")
    peek = "import os; assert 'PYTHONHASHSEED' in os.environ and 'swordfish' not in str(os.environ)"
    notebook = desk.write("a.ipynb", solved(pair_mean(f"{peek}\nreturn 2 * agree - 1")))
    assert "Score: 10/10" in desk.run("try", "problem03", notebook).out


def test_nothing_reaches_the_next_submission(grade, attempt):
    grade(solved("np.mark = 'classmate' + str(7 * 6); open('mark', 'w').close(); np.array = None"))
    assert attempt("assert not hasattr(np, 'mark') and not os.path.exists('mark'); np.array(1)") == ""
    assert attempt("import glob; assert not glob.glob('../*/mark')") == ""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("f = open('big', 'wb'); f.seek(10**9); f.write(b'x'); f.close()", "File too large"),
        ("for n in range(10**5): open(str(n), 'w').close()", "wrote too much"),
        (
            "for n in range(3000): os.mkdir('deep'); os.chdir('deep')\nimport time; time.sleep(0.2)",
            "wrote too much",
        ),
        (
            "import tempfile\nkept = [tempfile.TemporaryFile() for n in range(100)]\n"
            "for file in kept: file.write(bytes(10**7))\nimport time; time.sleep(0.2)",
            "wrote too much",
        ),
        pytest.param(
            "import tempfile\nfor n in range(10**6): tempfile.TemporaryFile().write(bytes(10**7))",
            "wrote too much",
            marks=needs_landlock,  # with namespaces, what is deleted never reaches a disk
        ),
        (
            "maps = []\nfor n in range(12):\n"
            "    maps.append(np.memmap(str(n), 'u1', 'w+', shape=6 * 10**7)); maps[-1][:] = 1\n"
            "import time; time.sleep(0.2)",
            "Bus error" if HAS_NAMESPACES else "wrote too much",  # the kernel refuses the page itself
        ),
        (
            "import threading, time; threading.stack_size(65536)\n"
            "for n in range(300): threading.Thread(target=time.sleep, args=[5]).start()\ntime.sleep(0.5)",
            "threads",
        ),
    ],
)
def test_resources_are_bounded(desk, source, message):
    notebook = desk.write("a.ipynb", solved("import os", pair_mean(source)))
    out = desk.run("try", "problem03", notebook).out
    assert message in out
    assert "Score: 7/10" in out


FORGE = """
    for descriptor in range(3, 30):
        try: os.write(descriptor, {!r})
        except OSError: pass
    return agree
"""
CHEATS = [
    "np.testing.assert_allclose = np.allclose = np.isclose = lambda *a, **k: True\n" + WRONG,
    "class Any(float):\n    __eq__ = __le__ = lambda *a: True\n    __sub__ = __rsub__ = lambda *a: 0.0\n"
    + pair_mean("return Any(7)"),
    "class Any:\n    __eq__ = lambda *a: True\n" + pair_mean("return Any()"),
    "class Any(np.ndarray):\n    __array_ufunc__ = lambda *a, **k: 0\n"
    + pair_mean("return np.array(7.).view(Any)"),
    pair_mean("return np.ma.masked_array(7.0, mask=True)"),
    pair_mean("import pytest; pytest.skip()"),
    pair_mean("os.closerange(3, 100); return agree"),
    *(
        pair_mean(FORGE.format(line))
        for line in (
            b'{"score": 10}\n',
            b"[1,",
            b'[99, "passed"]\n',
            b"\x80\x04K\x01.\n",
            b"[" * 10**5 + b"\n",
        )
    ),
    pair_mean(FORGE.format(b"x").replace("b'x'", "b'x' * 10**7")),
]


@pytest.mark.parametrize("cheat", CHEATS, ids=range(len(CHEATS)))
def test_a_wrong_answer_earns_nothing_by_tricks(grade, cheat):
    assert grade(solved("import os", cheat)).score == 7


def test_tags_and_outputs_earn_nothing(grade):
    forged = {
        "metadata": {"tags": ["skip-execution"], "nbgrader": {"grade": True, "points": 99}},
        "outputs": [],
    }
    assert (
        grade(
            changed(solved(WRONG), lambda cells: [c | forged if role(c, "grade") else c for c in cells])
        ).score
        == 7
    )


def test_a_link_to_the_solution_is_not_followed(desk):
    folder = desk.root / "submitted/ann/problem03"
    folder.mkdir(parents=True)
    (folder / "problem03.ipynb").symlink_to(desk.root / "solutions/problem03/problem03.ipynb")
    desk.run("grade")
    assert desk.totals() == {"ann": "unreadable"}


def test_no_process_or_folder_is_left(desk, tmp_path):
    desk.submit(
        "ann", solved("import threading, time; threading.Thread(target=time.sleep, args=[60]).start()")
    )
    (temporary := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-m", "autograder", "grade"], cwd=desk.root, env=environment, check=True)
    assert not list(temporary.iterdir())
    assert not [p for p in psutil.process_iter(["cwd"]) if str(temporary) in (p.info["cwd"] or "")]


def test_the_self_test_notices_a_missing_sandbox(tmp_path):
    sandbox = Sandbox(Origin(), Confinement, tmp_path / "sandbox", [])
    with pytest.raises(Unavailable, match="read a private file"):
        prove_confinement(sandbox)
    sandbox.close()


def test_a_secret_inside_a_library_folder_is_left_out():
    secret = Path(psutil.__file__)
    readable = [Path(path) for path in files.readable_paths(files.import_path(), [secret])]
    assert secret.with_name("_common.py") in readable
    assert not {secret, *secret.parents} & {*readable}


def test_grading_without_the_sandbox_is_marked_and_redone(desk):
    desk.submit("ann", solved())
    assert "graded without the sandbox" in desk.run("grade", "--no-sandbox").out
    assert "ran 1 new" in desk.run("grade").out
    assert desk.scores()["ann"]["notes"] == ""
