"""The four shipped assignments: proofs, drift, translations, and the lessons run as students run them."""

import ast
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pytest
from notebooks import ASSIGNMENTS, ROOT, assignment, blank, cells_of, failures, solved

import source_core
from autograder.language import LANGUAGES, pick, pick_in_code
from autograder.notebook.statements import split
from autograder.release.handout import build_handout
from autograder.release.verify import verify
from autograder.simulation import fill_in

pytestmark = pytest.mark.slow

HANGUL = re.compile("[가-힣]")
each_assignment = pytest.mark.parametrize("name", ASSIGNMENTS)


@each_assignment
def test_verifies(pool, name):
    """Under the checkout's seed. The wheel's test verifies under a random one."""
    proof = verify(assignment(name), pool)
    assert proof.problems == []
    assert proof.handout == {f"{name}.ipynb": blank(name)}, (
        "assignments/ has drifted: run `spingrade release`"
    )
    assert not any(item.manual for item in proof.rubric)


@each_assignment
def test_each_function_has_five_right_examples_and_some_mistakes(name):
    counts = Counter((answer, e.correct) for e in assignment(name).examples for answer in e.binds)
    for function in assignment(name).functions:
        assert counts[function, True] >= 5
        assert counts[function, False] >= 4


def test_the_books_rounded_numbers_pass(grade):
    typed = "naive_error, tap_error, neuron_J_naive, neuron_J_tap = 0.191, 0.018, 0.210, 0.183"
    assert grade(solved(typed, name="problem11"), "problem11", patient=True).score == 20
    assert grade(solved("terms_with_pairs = 1.07e301", name="problem04"), "problem04").score == 15


SOLVER = """
def mean_field(J, b, beta, tap, iters=3000):
    m = {start}
    for _ in range({steps}):
        gap = np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2)))) - m
        if np.abs(gap).max() < 1e-6:
            return m
        m = m + {mixing} * gap
    return {otherwise}
"""


def solver(start="0 * b", steps="iters", mixing=0.5, otherwise="m"):
    return SOLVER.format(start=start, steps=steps, mixing=mixing, otherwise=otherwise)


@pytest.mark.parametrize(
    "mistake",
    [
        {"steps": 3000},
        {"steps": 3000, "start": "np.random.default_rng().uniform(-1, 1, len(b))"},
        {"otherwise": "None"},
        {"otherwise": "m * np.nan"},
        {"otherwise": "m, 'not converged'"},
    ],
    ids=str,
)
def test_a_solver_that_does_not_honour_iters_loses_one_point(grade, mistake):
    result = grade(solved(solver(**mistake), name="problem11"), "problem11", patient=True)
    [told] = failures(result)
    assert result.score == 19
    assert "must stop after that many steps" in told


def test_problem_4_says_how_close_the_count_must_be(grade):
    assert "one part in $10^9$" in blank("problem04").decode()
    for error, score in (0.9e-9, 15), (1.1e-9, 14):
        count = f"def z_terms(n, pairwise):\n    return 2**n * (1 + {error}) if pairwise else 2 * n"
        assert grade(solved(count, name="problem04"), "problem04").score == score


def is_translated(text):
    return text.count("[ko]") == 1 and HANGUL.search(pick(text, "ko")) and not HANGUL.search(pick(text, "en"))


def spoken_strings(source):
    """Docstrings, comments, and the strings that are printed or are a self-check's claims."""
    yield from re.findall(r"  # (.*)", source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and (docstring := ast.get_docstring(node)):
            yield docstring
        elif isinstance(node, ast.Yield) and isinstance(node.value, ast.Tuple):
            yield ast.unparse(node.value.elts[1])
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "print":
            yield from (text for text in map(ast.unparse, node.args) if re.search(r"[a-z]+ [a-z]+", text))


@each_assignment
def test_everything_is_translated(pool, name):
    texts = [item.title for item in pool.rubric(assignment(name))]
    texts += [example.hint for example in assignment(name).examples if example.hint]
    for cell in assignment(name).master:
        texts += spoken_strings(cell.source) if cell.kind == "code" else [cell.source]
    assert [text for text in texts if not is_translated(text)] == []
    for english, korean in zip(*assignment(name).versions.values(), strict=True):
        formulas = [
            re.sub(r"\\text{.*?}|[.,\s]", "", str(re.findall(r"\$\$.*?\$\$", c.source)))
            for c in (english, korean)
        ]
        assert formulas[0] == formulas[1]


def test_every_mistake_has_a_korean_title():
    paths = [
        *ROOT.glob("solutions/*/hidden/examples.py"),
        ROOT / "autograder/course/starter/hidden/examples.py",
    ]
    for path in paths:
        titles = re.findall(r"^# %% wrong:(.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        assert titles
        assert [title for title in titles if not is_translated(title)] == []


def test_the_pages_are_translated():
    for path in (ROOT / "autograder/outputs/templates").iterdir():
        assert all(map(is_translated, re.findall(r'"([^"]*)"\|say', path.read_text())))


def test_picking_a_language_in_code():
    source = """x = f"it's {a} [ko] {a} '값'"  # one [ko] 하나\ny = "#", \'\'"""
    assert pick_in_code(source, "en") == """x = f"it's {a}"  # one\ny = "#", \'\'"""
    assert pick_in_code(source, "ko") == """x = f"{a} '값'"  # 하나\ny = "#", \'\'"""


@pytest.fixture(scope="session")
def student_python(tmp_path_factory):
    """An interpreter with the same libraries, but with neither spingrade nor ipywidgets."""
    root = tmp_path_factory.mktemp("student")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
    [packages] = root.glob("lib/*/site-packages")
    for entry in Path(np.__file__).parents[1].iterdir():
        if not re.search(r"spingrade|autograder|source_core|nbgrader|ipywidgets|\.pth$", entry.name):
            (packages / entry.name).symlink_to(entry)
    return root / "bin/python"


def run_lesson(content, python, folder):
    notebook = nbformat.reads(content.decode(), 4)
    guesses = "".join(
        f"{n} = 0.5\n"
        for c in notebook.cells
        if c.source.startswith("guess_")
        for n in split(c.source)[0].binds
    )
    for cell in notebook.cells:
        cell.source = guesses if cell.source.startswith("guess_") else cell.source
    notebook.cells.append(
        nbformat.v4.new_code_cell("import importlib.util as u; assert not u.find_spec('autograder')")
    )
    client = nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(folder)}})
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = str(python)
    client.execute(cleanup_kc=True)
    return [(cell, cell.get("outputs", [])) for cell in notebook.cells]


@each_assignment
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_solved_lesson_runs_without_spingrade(pool, student_python, tmp_path, name, language):
    course = replace(assignment(name), language=language)
    released = build_handout(course, pool.rubric(course))[f"{name}.ipynb"]
    assert b"[ko]" not in released
    cells = run_lesson(fill_in(released, course, []), student_python, tmp_path)
    # A failed self-check and a missing glyph both show on stderr.
    assert [
        o.text
        for _, outputs in cells
        for o in outputs
        if o.get("name") == "stderr" and "font cache" not in o.text
    ] == []
    for cell, outputs in cells:
        if "@picture" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in outputs), cell.source
        elif "@self_check" in cell.source:
            assert "✓" in outputs[0].text


@each_assignment
def test_the_blank_lesson_runs_and_says_what_is_missing(student_python, tmp_path, name):
    for cell, outputs in run_lesson(blank(name), student_python, tmp_path):
        if "def check_functions" in cell.source:
            assert {output.name for output in outputs} == {"stdout"}  # a kernel may send one line in pieces
            assert outputs[0].text.startswith("✓")
        elif "@self_check" in cell.source:
            assert "not written yet" in outputs[0].text
        elif "@picture" in cell.source:
            assert "image/png" in outputs[-1].get("data", {}) or "not written yet" in outputs[0].text


@pytest.fixture
def lesson(monkeypatch):
    """Runs a solved lesson here, without its plots and self-checks, then `code`, then the named plot."""
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)

    def lesson(name, code="", plot=None):
        names = {}
        for cell in cells_of(solved(code, name=name)):
            if cell["cell_type"] == "code":
                exec(re.sub(r"^@(picture|self_check)\n", "", cell["source"], flags=re.MULTILINE), names)
        if plot:
            names[plot]()
        return names

    yield lesson
    plt.close("all")


@pytest.mark.parametrize(
    ("name", "variable", "plot"),
    [
        ("problem03", "guess_both_heads", "draw_tosses"),
        ("problem04", "guess_both_labels", "draw_two_models"),
        ("problem10", "guess_echo", "draw_echoes"),
    ],
)
@pytest.mark.parametrize("guess", [0, -3, 0.5, 1e6])
def test_every_guess_is_drawn(lesson, name, variable, plot, guess):
    lesson(name, f"{variable} = {guess}", plot)
    figure = plt.gcf()
    [star] = [line for line in figure.axes[0].lines if line.get_marker() == "*"]
    figure.canvas.draw()
    x, y = star.get_transform().transform(star.get_xydata())[0]
    assert figure.axes[0].bbox.padded(1).contains(x, y)
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1]
    assert tuple(pixels[round(y), round(x), :3]) == (214, 39, 40)  # its red, not covered by the legend


@pytest.mark.parametrize(("beta", "bias"), [(0.6, 0.5), (0.8, 0.05), (1.0, 0.5), (1.2, 0), (1.2, 1.5)])
def test_the_lesson_tells_a_solution_from_an_iterate(lesson, beta, bias):
    names = lesson("problem11")
    for J, b in names["draw_systems"](20, 16, bias):
        for tap, iters in (False, 300), (True, 300), (False, 3), (True, 3):
            m = names["mean_field"](J, b, beta, tap, iters)
            residual = source_core.residual(J, b, beta, tap, m)
            if not 1e-4 < residual < 1e-2:
                assert names["has_settled"](m, J, b, beta, tap) == (residual < 1e-3)
    assert not names["has_settled"](np.nan * b, J, b, beta, True)


@pytest.mark.parametrize(
    "code",
    [solver(steps=3), solver(steps=100, mixing=1e-5)],
    ids=["stops early whatever iters is", "barely moves"],
)
def test_no_error_is_given_for_an_unsettled_solver(lesson, capsys, code):
    lesson("problem11", code + "guess_factor = 2", "draw_experiment")
    said = capsys.readouterr().out
    assert "TAP at β = 0.6: 50 of 50 systems did not settle" in said
    assert "Mean error: naive not available, TAP not available" in said
    assert not any(re.search(r"\d\.\d", ax.get_title()) for ax in plt.gcf().axes)


def test_the_curve_leaves_out_temperatures_at_which_systems_did_not_settle(lesson, capsys):
    lesson("problem11", plot="draw_error_against_beta")
    naive, tap = (line.get_ydata() for line in plt.gca().lines)
    assert np.isfinite([*naive, *tap[:6]]).all()
    assert np.isnan(tap[-1])
    assert re.search(
        r"TAP at β = 1: \d+ of 50 systems did not settle.*0\.05", capsys.readouterr().out, re.DOTALL
    )
