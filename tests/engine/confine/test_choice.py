"""Which sandbox a machine gets, as root and as an ordinary user, and what the staff are told."""

import contextlib
import os
import subprocess
import sys
import time

import pytest
from machines import ORDINARY_USER, become_an_ordinary_user, forbid_namespaces, needs_namespaces
from notebooks import WRONG, heads, solved
from sites import Site, released_course

from autograder.engine.confine import machine

POOL = heads("import multiprocessing as mp\nwith mp.Pool(2) as p: [p_both_heads] = p.map(abs, [-0.4])")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def grade(desk, prepare=None):
    command = [sys.executable, "-m", "autograder", "grade", "--jobs=2"]
    environment = os.environ | {"HOME": str(desk.root), "XDG_CACHE_HOME": str(desk.root / "cache")}
    done = subprocess.run(
        command, cwd=desk.root, env=environment, preexec_fn=prepare, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def hand_in(desk):
    for student, content in {"ann": POOL, "bo": solved(), "cy": solved(WRONG)}.items():
        desk.submit(student, content)


@needs_namespaces
def test_work_that_landlock_refused_is_redone_with_namespaces(desk):
    hand_in(desk)
    lesser = grade(desk, forbid_namespaces)
    assert lesser.stderr.count("Sandbox: Landlock") == lesser.stderr.count("can allow them with: ") == 1
    assert "1 student starts a process" in lesser.stdout
    assert desk.totals() == {"ann": "pending", "bo": 10, "cy": 7}
    assert grade(desk).stderr.count("Sandbox: namespaces.") == 1
    assert desk.totals() == {"ann": 10, "bo": 10, "cy": 7}


@as_root
@needs_namespaces
@pytest.mark.parametrize(("name", "score"), [("namespaces", 10), ("Landlock", "pending")])
def test_an_ordinary_user(desk, name, score):
    def prepare():
        become_an_ordinary_user(desk.root)
        if name == "Landlock":
            forbid_namespaces()

    hand_in(desk)
    subprocess.run(["chown", "-R", f"{ORDINARY_USER}:{ORDINARY_USER}", desk.root], check=True)
    assert grade(desk, prepare).stderr.startswith(f"Sandbox: {name}")
    assert desk.totals() == {"ann": score, "bo": 10, "cy": 7}


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({"kernel/apparmor_restrict_unprivileged_userns": "1"}, "apparmor_restrict_unprivileged_userns=0"),
        ({"user/max_user_namespaces": "0"}, "sysctl -w user.max_user_namespaces=10000"),
        ({"user/max_user_namespaces": "5000"}, "docker run --security-opt seccomp=unconfined"),
    ],
)
def test_the_administrators_line_fits_the_cause(tmp_path, monkeypatch, settings, line):
    for name, value in settings.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"{value}\n")
    monkeypatch.setattr(machine, "_SETTINGS", tmp_path)
    assert line in machine.how_to_allow_namespaces()


@needs_namespaces
def test_the_site_redoes_such_work_when_it_starts_with_namespaces(template, tmp_path):
    desk = released_course(template, tmp_path)
    desk.run("roster", desk.write("class.csv", "id,name\nann,Ann\n"))
    with contextlib.closing(Site(desk, prepare=forbid_namespaces)) as site:
        assert site.student("ann").score(POOL) == "pending"
    with contextlib.closing(Site(desk)) as site:
        deadline = time.monotonic() + 60
        while desk.totals() != {"ann": 10} and time.monotonic() < deadline:
            time.sleep(0.2)
    assert desk.totals() == {"ann": 10}
    assert [site.log.read_text().count(f"Sandbox: {name}") for name in ("Landlock", "namespaces")] == [1, 1]
