"""What students and TAs wrote is shown as they wrote it, and nothing in it runs or loads."""

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from notebooks import changed, code, notebook
from written import ASK_PLOT, PLOT, WHY, add_questions, answered, picture

from autograder.course.folder import Course
from autograder.engine.submission.answers import Answers
from autograder.notebook import markup
from autograder.notebook.cells import cell_json, read_cells
from autograder.notebook.rendering import Renderer


def rendered(cell, files=None):
    [cell], render = read_cells("a.ipynb", notebook(cell)), Renderer("en", files)
    return render.source(cell) + render.outputs(cell)


def shown(data):
    return code("x") | {"outputs": [{"output_type": "display_data", "metadata": {}, "data": data}]}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (cell_json("markdown", r"$\frac{a}{b}$"), "<mfrac>"),
        (cell_json("markdown", r"So \(\frac{a}{b}\)."), "<mfrac>"),
        (cell_json("markdown", "\\begin{align}a &= b\\\\ c &= d\\end{align}"), "<mtable"),
        (cell_json("markdown", r"$\frac{a$"), r"<code>\frac{a</code>"),
        (cell_json("markdown", "![](photos/b.JPG)"), 'src="data:image/jpeg;base64,AAAA"'),
        (cell_json("markdown", "![](data:image/png;base64,AAAA)"), 'src="data:image/png;base64,AAAA"'),
        (cell_json("markdown", "![](https://example.org/a.png)"), "from the web is not loaded"),
        (cell_json("markdown", "![](gone.png)"), "not handed in, or cannot be shown: gone.png"),
        (cell_json("markdown", "<script>1</script>"), "Left out: &lt;script&gt;"),
        (shown({"image/svg+xml": ["<svg>", "</svg>"]}), '<img alt="" src="data:image/svg+xml;base64,'),
        (cell_json("markdown", "So <s1 s2> is <b>0</b>"), "So &lt;s1 s2&gt; is <b>0</b>"),
        (
            cell_json("markdown", "The mean <s> is a<b and c>d"),
            "<p>The mean &lt;s&gt; is a&lt;b and c&gt;d</p>",
        ),
        (cell_json("markdown", "| a | b |\n|-|-|\n| $P(A|B)$ | 0.3 |"), "<td>0.3</td>"),
        (cell_json("markdown", r"$\cancel{x}$"), r"<code>\cancel{x}</code>"),
        (cell_json("markdown", r"$a \not= b$"), "≠"),
        (cell_json("markdown", r"\\(\binom52\\)"), "<mn>5</mn></mrow><mrow><mn>2</mn>"),
        (cell_json("markdown", "2*3*4"), "<pre>2*3*4</pre>"),
        (shown({"image/jpeg": "AAAA\n"}), "data:image/jpeg;base64,AAAA"),
        (shown({"text/html": "<table><tr><td>1</td></tr></table>"}), "<td>1</td>"),
        (shown({"application/vnd.plotly.v1+json": {}}), "cannot be shown here: application/vnd.plotly"),
        (
            code("x") | {"outputs": [{"ename": "E", "traceback": ["\x1b[0;31mKeyError\x1b[0m: <a>"]}]},
            "KeyError: &lt;a&gt;",
        ),
        (code("x") | {"outputs": [{"output_type": "stream", "text": "a" * 10**6 + "end"}]}, "980003 more"),
    ],
    ids=range(22),
)
def test_it_is_shown_or_said_to_be_left_out(cell, expected):
    assert expected in rendered(cell, {"b.JPG": bytes(3)})


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "iframe", "svg", "style", "object", "form", "link", "meta")
        for name, value in attributes:
            assert not name.startswith("on") and name not in ("style", "id", "name")
            assert name != "src" or value.startswith("data:image/")
            assert name != "href" or (tag == "a" and value.startswith(("http", "mailto:")))


PIECES = [
    "<img src=",
    "<a href=",
    "javascript:1",
    "<svg onload=1>",
    "<math>",
    "<style>",
    "</",
    ">",
    '"',
    "$",
    "![](",
    ")",
]
PIECES += [
    r"\href{javascript:1}{",
    r"\text{",
    r"\style{",
    "}",
    "<script>",
    "\n\n",
    "`",
    " onerror=1 ",
    "//x.org/a",
    "<!--",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_can_run_or_load(text):
    for page in (markup.markdown(text, "en"), markup.cleaned(text, "en")):
        Inspector().feed(page)


def test_each_question_shows_its_own_answer_even_after_a_grader_error(desk):
    add_questions(desk)
    second = cell_json("code", "fig, ax = 'second', 2", "cell-99", solution=True, grade=True, points=1)
    for path in ("solutions/problem03/problem03.ipynb", "a.ipynb"):
        content = answered(photo=picture()) if path == "a.ipynb" else (desk.root / path).read_bytes()
        desk.write(path, changed(content, lambda cells: [*cells, second]))
    desk.submit("ann", (desk.root / "a.ipynb").read_bytes())
    desk.append(
        "solutions/problem03/hidden/test_checks.py",
        "@pytest.mark.points(1)\ndef test_broken(student):\n    'A'\n    {}[1]",
    )
    desk.run("grade", status=1)
    cells = read_cells("a.ipynb", (desk.root / "autograded/ann/problem03/problem03.ipynb").read_bytes())
    sources = {cell.grade_id: cell.source for cell in cells}
    assert (sources["cell-77aa01"], sources["cell-99"]) == (PLOT, "fig, ax = 'second', 2")
    assert "<mfrac>" in sources["cell-3f9a1c0b"] and "data:image/png" in sources["cell-3f9a1c0b"]


def test_an_answer_outside_its_cell_waits_for_a_person(desk):
    add_questions(desk)
    for student in ("blank", "photo"):
        desk.submit(student, answered(why="YOUR ANSWER HERE"))
    desk.write("submitted/photo/problem03/working.PDF", b"%PDF")
    desk.submit(
        "top", changed(answered(why="YOUR ANSWER HERE"), lambda cells: [cell_json("markdown", WHY), *cells])
    )
    desk.run("grade")
    scores = {student: row["checks"][-2]["score"] for student, row in desk.scores().items()}
    assert scores == {"blank": 0, "photo": None, "top": None}


def test_a_copy_of_an_answer_cell_hides_neither_answer(desk):
    add_questions(desk)
    answers = Answers(Course.open(desk.root).assignment("problem03"))
    cells = read_cells(
        "a.ipynb", changed(answered(), lambda own: [*own[:-1], own[-3] | {"source": "A plot"}])
    )
    assert cells[-2].source == ASK_PLOT
    why, plot = answers.slots["cell-3f9a1c0b"], answers.slots["cell-77aa01"]
    assert [answers.home(slot, cells).source for slot in (why, plot)] == [WHY, "A plot"]
    assert [cell.source for cell in answers.to(why, cells)] == [WHY, "A plot"]
