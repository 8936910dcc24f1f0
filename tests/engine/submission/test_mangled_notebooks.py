"""Right answers keep their points whatever happens to the notebook; non-notebooks are never a zero."""

import json

import pytest
from notebooks import WRONG, blank, cells_of, changed, code, pair_mean, role, solved

SOLVED = solved()
ANSWERS = [code(cell["source"]) for cell in cells_of(SOLVED) if role(cell, "solution")]


def each(change, when=lambda cell: True):
    return changed(SOLVED, lambda cells: [cell | change(cell) if when(cell) else cell for cell in cells])


def is_answer(cell):
    return role(cell, "solution")


def merged(cells):
    return [code("\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code"))]


def version_3():
    cells = [
        {"cell_type": c["cell_type"], "input" if c["cell_type"] == "code" else "source": [c["source"]]}
        for c in cells_of(SOLVED)
    ]
    return json.dumps({"nbformat": 3, "metadata": {}, "worksheets": [{"cells": cells}]}).encode()


MANGLED = {
    "as released and filled in": SOLVED,
    "every cell duplicated": changed(SOLVED, lambda cells: [c for cell in cells for c in (cell, cell)]),
    "test cells deleted": changed(SOLVED, lambda cells: [c for c in cells if not role(c, "grade")]),
    "all but the answers deleted": changed(SOLVED, lambda cells: ANSWERS),
    "answers turned into Markdown": each(lambda c: {"cell_type": "markdown"}, is_answer),
    "answers turned into raw cells": each(lambda c: {"cell_type": "raw"}, is_answer),
    "text turned into code": each(lambda c: {"cell_type": "code"}),
    "all merged": changed(SOLVED, merged),
    "merged with the stubs": changed(blank(), lambda cells: merged(ANSWERS + cells)),
    "cells in reverse": changed(SOLVED, lambda cells: cells[::-1]),
    "metadata stripped": each(lambda c: {"metadata": {}}),
    "metadata of the wrong type": each(lambda c: {"metadata": {"nbgrader": 5, "tags": "x"}}),
    "answers above the stubs": changed(blank(), lambda cells: ANSWERS + cells),
    "answers below the stubs": changed(blank(), lambda cells: cells + ANSWERS),
    "a wrong draft first": changed(SOLVED, lambda cells: [code(WRONG), *cells]),
    "a wrong draft shelved as raw": changed(
        SOLVED, lambda cells: [*cells, code(WRONG) | {"cell_type": "raw"}]
    ),
    "locked cells broken": each(lambda c: {"source": "raise RuntimeError"}, lambda c: role(c, "locked")),
    "the raise left below the answer": each(
        lambda c: {"source": c["source"] + "\nraise NotImplementedError()"}
    ),
    "Windows line ends": each(lambda c: {"source": c["source"].replace("\n", "\r\n")}, is_answer),
    "an indented cell": each(lambda c: {"source": "  " + c["source"].replace("\n", "\n  ")}, is_answer),
    "a byte-order mark": b"\xef\xbb\xbf" + SOLVED,
    "UTF-16": SOLVED.decode().encode("utf-16"),
    "nbformat 3": version_3(),
    "another kernel": SOLVED.replace(b'"python3"', b'"conda-env-physics-py"'),
    "a copy's name": {"problem03 (1).ipynb": SOLVED},
    "a Korean name, in a folder": {"과제/홍길동.IPYNB": SOLVED},
    "a browser's extension": {"problem03.ipynb.txt": SOLVED, "notes.pdf": b"%PDF"},
    "a helper module": {
        "a.ipynb": solved("from mine import pair_mean"),
        "mine.py": b"def pair_mean(a): return 2 * a - 1",
    },
    "a lesson's name in use": solved(
        "guess = guess_both_heads", "p_both_heads = 0.4 if guess is None else 0"
    ),
}
for magic in (
    "%%time",
    "%%capture out",
    "%matplotlib inline",
    "!pip install numpy",
    "%pip install x",
    "np.ones?",
):
    MANGLED[magic] = each(lambda c, magic=magic: {"source": f"{magic}\n{c['source']}"}, is_answer)
for name, line in {
    "input()": "name = input('Your name: ')",
    "Colab": "from google.colab import drive\ndrive.mount('/content/drive')",
    "an error": "1 / 0",
    "exit()": "exit()",
    "%timeit": "%timeit sum(range(10**4))",
    "a saved plot": "plt.plot([1, 2])\nplt.savefig('a.png')\nplt.show()",
    "future annotations": "from __future__ import annotations\ndef helper(x: Unknown): pass\nhelper(1)",
}.items():
    MANGLED[name] = each(lambda c, line=line: {"source": f"{line}\n{c['source']}"}, is_answer)
for name, body in {
    "a numpy warning": "np.log(np.zeros(1))",
    "writing to stderr": "import sys; print('careful', file=sys.stderr)",
    "a flood of output": "print('x' * 20_000_000)",
    "display": "display(agree)",
    "files in the working folder": "import shutil; np.save('a', [1]); np.load(shutil.copy('a.npy', 'b'))",
    "a temporary file": "import tempfile; tempfile.NamedTemporaryFile().close()",
    "a thread": "from concurrent.futures import ThreadPoolExecutor as T; T(2).submit(abs, 1).result()",
    "a library that is not preloaded": "import scipy.spatial, sqlite3, zoneinfo",
    "a nap longer than the CPU limit": "import time; time.sleep(0.6 * (agree == 1))",
}.items():
    MANGLED[name] = solved(pair_mean(f"{body}\nreturn 2 * agree - 1"))
MANGLED["a syntax error elsewhere"] = solved("def (:", "print 'x'", "x = '\0'", "(" * 500, "-" * 50_000 + "1")


@pytest.mark.parametrize("case", MANGLED)
def test_full_marks(grade, case):
    result = grade(MANGLED[case], patient="CPU limit" not in case)
    assert (result.status, result.score) == ("graded", 10), result.marks


def test_the_last_definition_wins(grade):
    assert grade(solved(WRONG)).score == 7


def test_the_untouched_notebook_scores_zero(grade):
    result = grade(blank())
    assert (result.status, result.score) == ("graded", 0)


def test_of_several_notebooks_the_one_with_answers_is_taken(grade):
    result = grade({"problem03.ipynb": blank(), "mine.ipynb": SOLVED, "z.ipynb": solved(name="problem10")})
    assert (result.score, result.file) == (10, "mine.ipynb")
    assert "mine.ipynb was graded" in result.notes[0].text("en")


def test_a_tie_between_different_notebooks_is_pointed_out(grade):
    assert grade({"problem03.ipynb": SOLVED, "problem03 (1).ipynb": solved(WRONG)}).notes[0].kind == "tied"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no file"),
        ({"a.ipynb": b""}, "is empty"),
        ({"a.ipynb": SOLVED[:-40]}, "truncated"),
        ({"a.ipynb": SOLVED[:-40], "problem03.ipynb": blank()}, "truncated"),
        ({"a.ipynb": b"<html>Sign in</html>"}, "not a Jupyter notebook"),
        ({"a.pdf": b"%PDF-1.4\xff\xfe"}, "not a Jupyter notebook"),
        ({"a.py": WRONG.encode()}, "not a Jupyter notebook"),
        ({"a.ipynb": b"[1, 2]"}, "not a Jupyter notebook"),
        ({"a.ipynb": b'{"a":' * 100_000}, "damaged"),
        ({"a.ipynb": '{"cells": ["한글"]}'.encode("cp949")}, "encoding"),
        ({"a.ipynb": b'{"cells": []}'}, "no cells"),
        ({"a.ipynb": b'{"cells": [{"source": 5}]}'}, "Cell 1"),
        ({"a.ipynb": solved(*["1"] * 5000)}, "more than 5000 cells"),
        ({"a.ipynb": solved("#" * 1_000_001)}, "characters of code"),
        ({"a.ipynb": solved("1\n" * 30_000)}, "30000 lines"),
        ({"problem03.ipynb": solved(name="problem10")}, "may belong to another"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable(grade, files, cause):
    result = grade(files)
    assert (result.status, result.marks) == ("unreadable", ())
    assert cause in result.notes[0].text("en")
