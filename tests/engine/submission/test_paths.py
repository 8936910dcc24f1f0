"""A path from the student's own computer opens the released file that it plainly means."""

from dataclasses import replace

import pytest
from machines import needs_namespaces
from notebooks import answer, graded_cell, holds, made_up, notebook

from autograder.course.results import Job
from autograder.engine.kernel.paths import meant_by

MODEL = answer("import numpy as np\ntotal = np.loadtxt('phase.csv').sum()")
CHECK = "import pytest\n@pytest.mark.points(1)\ndef test_total(student): assert student.total == 3"
TEST = graded_cell("assert total == 3", "test")
READERS = {
    "numpy": "import numpy as np\ntotal = np.loadtxt({!r}).sum()",
    "genfromtxt": "import numpy as np\ntotal = np.genfromtxt({!r}).sum()",
    "pandas": "import pandas as pd\ntotal = pd.read_csv({!r}, header=None)[0].sum()",
    "open": "with open(file={!r}) as file:\n    total = sum(map(int, file))",
    "pathlib": "from pathlib import Path\ntotal = sum(map(int, Path({!r}).read_text().split()))",
    "a test first": "import os\nif os.path.exists({!r}):\n    total = 3",
    "a copy": "import shutil\ntotal = sum(map(int, open(shutil.copy({!r}, 'phase.csv'))))",
    "a swallowed error": "try:\n    total = sum(map(int, open({!r})))\nexcept OSError:\n    print('missing')",
}


def graded(pool, source, files=(), test_cell=False):
    assignment = made_up([MODEL, TEST]) if test_cell else made_up([MODEL], CHECK)
    assignment = replace(assignment, files={**assignment.files, "solutions/a/phase.csv": b"1\n2\n"})
    theirs = notebook(answer(source), *[TEST] * test_cell)
    result = pool.one(assignment, Job({"a.ipynb": theirs, **dict(files)}))
    return "held" if holds(result) else result.score, [note.text("en") for note in result.notes]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "path",
    ["data/phase.csv", "phase (1).csv", "/content/drive/MyDrive/hw/phase.csv", "C:\\Users\\me\\Phase.CSV"],
)
def test_resolved_with_a_note(pool, reader, path):
    score, [note] = graded(pool, READERS[reader].format(path))
    assert score == 1
    assert "phase.csv" in note


@pytest.mark.parametrize("path", ["/content/phase.csv", "../data/phase.csv"])
def test_under_a_test_cell(pool, path):
    assert graded(pool, READERS["pandas"].format(path), test_cell=True)[0] == 1


def test_a_wrong_answer_from_the_right_file_is_graded(pool):
    assert graded(pool, READERS["numpy"].format("data/phase.csv") + " + 1")[0] == 0


def test_a_notebook_that_works_without_the_path_is_left_alone(pool):
    source = "try:\n    open('old/phase.csv'); total = 0\nexcept OSError:\n    total = 3"
    assert graded(pool, source) == (1, [])


def test_a_path_that_may_mean_their_own_file_is_held(pool):
    source = READERS["numpy"].format("/home/me/clean/phase.csv")
    assert graded(pool, source, {"clean/phase.csv": b"3\n"}) == ("held", [])


@pytest.mark.parametrize(
    "source",
    [
        "import glob\ntotal = 3 * len(glob.glob('data/*.csv'))",
        "import glob\ntotal = 3 * len(glob.glob('/content/drive/MyDrive/*.csv'))",
        "import os\nos.chdir('data')\ntotal = 3",
        "import sqlite3\nsqlite3.connect('data/phase.csv')\ntotal = 3",
        "import pandas as pd\npd.Series([1]).to_csv('/Users/me/out.csv')\ntotal = 3",
        "def save(path): raise RuntimeError(f'no {path}.')\nsave('/content/drive/m.pt')\ntotal = 3",
        "lines = !cat data/phase.csv | wc -l\ntotal = int(lines[-1]) + 1",
    ],
)
def test_other_paths_of_their_own_computer_are_held(pool, source):
    assert graded(pool, source, test_cell=True)[0] == "held"


def test_a_path_that_the_instructors_own_cell_looks_for_holds_nobody(pool):
    setup = "import os\nstart = 0 if os.path.exists('/content/drive') else 3"
    assignment = made_up([setup, answer("total = start")], CHECK)
    result = pool.one(assignment, Job({"a.ipynb": notebook(setup, answer("total = start + 1"))}))
    assert (result.score, holds(result)) == (0, [])


@pytest.mark.parametrize(
    "source",
    [
        "import os\ntotal = np.loadtxt('cache/phase.csv').sum() if os.path.exists('cache/phase.csv') else 7",
        "import pandas as pd\npd.Series([7]).to_csv('out/phase.csv')\n"
        "total = np.loadtxt('out/phase.csv').sum()",
        "np.savetxt('out/phase.csv', [3, 4])\ntotal = np.loadtxt('out/phase.csv').sum()",
    ],
)
def test_the_released_file_never_stands_in_for_their_own_wrong_output(pool, source):
    assert graded(pool, f"import numpy as np\n{source}")[0] == "held"


def test_asking_whether_this_is_colab_holds_no_wrong_answer(pool):
    path = "import os\npath = '/content/drive/phase.csv' if os.path.exists('/content/drive') else 'phase.csv'"
    assert graded(pool, f"{path}\ntotal = len(open(path).read())") == (0, [])


@needs_namespaces
def test_a_failed_line_of_a_script_is_held_under_a_test_cell(pool):
    assignment = made_up([answer("total = 3"), TEST])
    cells = [
        "%%bash\ncp /content/drive/p.csv p.csv\necho done",
        answer("total = int(open('p.csv').read())"),
        TEST,
    ]
    assert "cannot stat" in holds(pool.one(assignment, Job({"a.ipynb": notebook(*cells)})))[0]


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("/x/train/data.csv", "train/data.csv"),
        ("test/data (2).csv", "test/data.csv"),
        ("labels.txt", "train/labels.txt"),
        ("/content/labels.txt", "train/labels.txt"),
        ("data.csv", None),
        ("other/data.csv", None),
        ("test/labels.txt", None),
        ("run-2.csv", None),
        ("x/take (1).csv", "take (1).csv"),
        ("", None),
    ],
)
def test_what_is_plain(path, meant):
    released = ["train/data.csv", "test/data.csv", "train/labels.txt", "run.csv", "take.csv", "take (1).csv"]
    assert meant_by(path, released) == meant
