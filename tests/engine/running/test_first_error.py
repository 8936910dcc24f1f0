"""A lost point is traced to the statement that failed first."""

import pytest
from notebooks import blank, cells_of, failures, pair_mean, solved

FIRST = len(cells_of(solved())) + 1  # the number of the first added cell


def test_a_typo_is_not_hidden_behind_the_name_that_it_left_undefined(grade):
    [said] = failures(
        grade(solved("del p_both_heads", "x = 1\nt = joint_tabel(0.8)", "p_both_heads = t[0][0]"))
    )
    assert f"NameError (cell {FIRST + 1}, line 2): name 'joint_tabel' is not defined" in said
    assert "'t'" not in said


@pytest.mark.parametrize(
    ("line", "what", "number"),
    [
        ("while True: pass", "ran out of time", 3),
        ("import ctypes; ctypes.string_at(0)", "exited or crashed Python", 3),
        ("1 / 0", "raised ZeroDivisionError", 3),
    ],
)
def test_a_loop_that_fails_is_not_hidden_behind_the_wrong_total(grade, line, what, number):
    loop = f"total = 0\nfor n in range(4):\n    {line}\n    total += 0.1"
    [said] = failures(grade(solved(loop, "p_both_heads = total")))
    assert f"{what} (cell {FIRST}, line {number})" in said


def test_an_error_that_the_answer_does_not_use_is_not_blamed(grade):
    [said] = failures(grade(solved("other = 1 / 0", "p_both_heads = 0.31")))
    assert "ZeroDivisionError" not in said
    assert "off by" in said


def test_a_name_that_was_mended_is_no_longer_blamed(grade):
    [said] = failures(grade(solved("t = 1 / 0", "t = 0.31", "p_both_heads = t")))
    assert "ZeroDivisionError" not in said


def test_a_failed_definition_is_blamed_for_the_function_that_uses_it(grade):
    said = failures(grade(solved("SCALE = flaot(2)", pair_mean("return SCALE * agree - 1"))))
    assert len(said) == 2
    assert all(f"(cell {FIRST}, line 1): name 'flaot'" in text for text in said)


@pytest.mark.parametrize("line", ["while True: pass", "import ctypes; ctypes.string_at(0)"])
def test_a_hang_or_crash_in_a_call_has_its_line(grade, line):
    assert f"(cell {FIRST}, line 3)" in failures(grade(solved(pair_mean(f"x = 1\n{line}"))))[0]


def test_a_continued_magic_moves_no_line(grade):
    cell = "%pip install numpy \\\n    scipy \\\n    tqdm\n" + pair_mean("return 2 * agre - 1")
    assert f"(cell {FIRST}, line 5)" in failures(grade(solved(cell)))[0]


def test_an_untouched_handout_is_asked_about_once(desk):
    desk.submit("ann", blank("problem11"), "problem11")
    desk.run("grade")
    desk.run("feedback")
    page = (desk.root / "feedback/ann/problem11/problem11.html").read_text()
    assert "Is this the right file" in page
    assert "placeholder" not in page
    assert desk.totals("problem11") == {"ann": 0}
