"""The four shipped assignments: proofs, drift, translations, and the lessons run as students run them."""

import ast
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from notebooks import ASSIGNMENTS, ROOT, assignment, blank, solved

from autograder.language import LANGUAGES, pick, pick_in_code
from autograder.notebook.statements import split
from autograder.release.handout import build_handout
from autograder.release.verify import verify
from autograder.simulation import fill_in

HANGUL = re.compile("[가-힣]")
each_assignment = pytest.mark.parametrize("name", ASSIGNMENTS)


@each_assignment
@pytest.mark.parametrize("offset", [0, 1])
def test_verifies(pool, name, offset):
    proof = verify(replace(assignment(name), seed=assignment(name).seed + offset), pool)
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
    assert grade(solved(typed, name="problem11"), "problem11").score == 20
    assert grade(solved("terms_with_pairs = 1.07e301", name="problem04"), "problem04").score == 15


def is_translated(text):
    return text.count("[ko]") == 1 and HANGUL.search(pick(text, "ko")) and not HANGUL.search(pick(text, "en"))


def spoken_strings(source):
    """Docstrings, comments, and the strings that are printed or are a self-check's claims."""
    yield from re.findall(r"  # (.*)", source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and (docstring := ast.get_docstring(node)):
            yield docstring
        elif isinstance(node, ast.Yield):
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
        if "@self_check" in cell.source:
            assert "not written yet" in outputs[0].text
        elif "@picture" in cell.source:
            assert "image/png" in outputs[-1].get("data", {}) or "not written yet" in outputs[0].text
