"""The self-checks, judged by nbgrader's own validator on a real kernel, with the students' configuration."""

import os
import subprocess

import pytest
from nbgrader.validator import Validator
from notebooks import ASSIGNMENTS, BIN, ROOT, assignment, cells_of, changed, code, role, solved
from traitlets.config.loader import PyFileConfigLoader

from autograder.course.examples import parse_examples
from autograder.release.student_config import student_config

pytestmark = pytest.mark.slow

LAST = "self_check_last"
NOISE = """
    import logging, os, sys, time, warnings
    from tqdm import tqdm

    logging.basicConfig(force=True)  # its handler keeps the stream that it finds now
    warnings.simplefilter("always")

    def noise():
        np.sqrt(-np.ones(1))
        warnings.warn("careful")
        logging.warning("careful")
        print("careful", file=sys.stderr)
        list(tqdm(range(2)))
        os.write(2, b"careful")  # as a compiled library does
        time.sleep(0.01)
"""


def wrapped(functions, result):
    """Code that redefines each function to return `result`, in which `value` is what it returned before."""
    return "\n".join(
        f"def {f}(*arguments, _before={f}):\n    value = _before(*arguments)\n    return {result}"
        for f in functions
    )


def typed_numbers(name):
    return sorted({number for s in assignment(name).model if not s.is_function for number in s.binds})


def trials(name):
    """By its label, code that runs after the model answer."""
    functions, numbers = assignment(name).functions, typed_numbers(name)
    inexact = [f for f in functions if f != "z_terms"]
    made = {f"right: {e.name}": e.code for e in assignment(name).examples if e.correct}
    made |= {f"right: off by {error}": wrapped(inexact, f"value + {error}") for error in (0.99e-4, -0.99e-4)}
    made["right: noisy"] = code(NOISE)["source"] + wrapped(functions, "noise() or value")
    made["no return"] = wrapped(functions, "print(value)")
    made |= {f"missing {number}": f"{number} = ..." for number in numbers}
    made["not single"] = "\n".join(f"{number} = np.array([{number}])" for number in numbers)
    made |= {f"replaced {f}": f"{f} = 2 * 0.8 - 1" for f in functions}
    if name == "problem11":
        made["right: solver off by 1.98e-4"] = wrapped(["mean_field"], "value + 1.98e-4")
        made["ignores iters"] = "mean_field = lambda *arguments, solve=mean_field: solve(*arguments[:4])"
    return made


def validate(folder, content):
    """The source and the error of each cell that fails."""
    (folder / "nbgrader_config.py").write_bytes(student_config("course", folder))
    (folder / "lesson.ipynb").write_bytes(content)
    config = PyFileConfigLoader("nbgrader_config.py", str(folder)).load_config()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_CURRENT_TEST")  # or the kernel would not watch its file descriptors
        result = Validator(config=config).validate(str(folder / "lesson.ipynb"))
    assert result.keys() <= {"failed"}
    return [(cell["source"], cell["raw_error"]) for cell in result.get("failed", [])]


def labelled(check, label):
    """A copy of a self-check that is known by its first two lines, and is run where it stands."""
    cell = code(f"# {label}\n# {role(check, 'grade_id')}\n{check['source']}")
    return cell | {"metadata": {"nbgrader": {"grade": True, "solution": False, "locked": False, "points": 0}}}


def numbered(cells):
    return [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)]


@pytest.fixture(scope="module", params=ASSIGNMENTS)
def outcome(request, tmp_path_factory):
    """An assignment's name, and for each trial what its failed self-checks said. One kernel runs them all."""
    name = request.param
    cells = [cell for cell in cells_of(solved(name=name)) if role(cell, "grade_id")]
    checks = [cell for cell in cells if role(cell, "grade_id").startswith("self_check")]
    model = "\n".join(cell["source"] for cell in cells if role(cell, "solution"))
    run = [cell for cell in cells if role(cell, "grade_id").startswith("setup")]
    said = {}
    for label, source in trials(name).items():
        said[label] = {}
        chosen = checks[-1:] if label.startswith("replaced") else checks
        run += [code(f"{model}\n{source}\nran = {label!r}"), labelled(checks[-1], label)]
        run[-1]["source"] = f"# {label}\n# the trial itself\nassert ran == {label!r}"
        run += [labelled(check, label) for check in chosen]
    content = changed(solved(name=name), lambda _: numbered(run))
    for source, error in validate(tmp_path_factory.mktemp(name), content):
        label, check = (line.removeprefix("# ") for line in source.splitlines()[:2])
        said[label][check] = error
    return name, said


def test_every_right_answer_passes(outcome):
    _, said = outcome
    assert {label: errors for label, errors in said.items() if label.startswith("right") and errors} == {}


def test_a_function_that_returns_none_is_told_of_return(outcome):
    name, said = outcome
    for function in assignment(name).functions:
        error = said["no return"][f"self_check_{function}"]
        assert f"{function} returned None" in error
        assert "`return`" in error


def test_the_number_that_is_missing_or_not_single_is_named(outcome):
    name, said = outcome
    for number in typed_numbers(name):
        [error] = said[f"missing {number}"].values()
        assert f"{number} is not written yet" in error
        assert [other for other in typed_numbers(name) if other in error] == [number]
        assert f"{number} must be one number" in "".join(said["not single"].values())


def test_a_replaced_function_is_named(outcome):
    name, said = outcome
    for function in assignment(name).functions:
        assert f"No longer a function: {function}." in said[f"replaced {function}"][LAST]


def test_a_solver_that_ignores_iters_is_told(outcome):
    name, said = outcome
    if name == "problem11":
        assert "stops early" in said["ignores iters"]["self_check_mean_field"]


def test_the_starters_self_check_passes_right_answers(tmp_path):
    starter = ROOT / "autograder/course/starter"
    content = (starter / "starter.ipynb").read_bytes()
    text = (starter / "hidden/examples.py").read_text(encoding="utf-8")
    right = [e.code for e in parse_examples("", text, frozenset({"rescale", "position"})) if e.correct]
    right.append(wrapped(["rescale"], "np.nan_to_num(np.sqrt(-1)) + value + 0.99e-4"))
    cells = cells_of(content)
    [check] = [cell for cell in cells if role(cell, "grade")]
    run = cells + [cell for source in right for cell in (code(source), check)]
    assert validate(tmp_path, changed(content, lambda _: numbered(run))) == []


def test_the_command_survives_copied_cells_and_sees_below_the_last_check(desk, tmp_path):
    def with_answers_copied(cells):
        kept = [cell for cell in cells if "@picture" not in cell["source"]]
        return numbered([cell for cell in kept for _ in range(1 + bool(role(cell, "solution")))])

    desk.run("release", "problem03")
    (settings := tmp_path / ".jupyter").mkdir()
    (settings / "nbgrader_config.py").write_bytes(
        (desk.root / "exchange/spingrade/nbgrader_config.py").read_bytes()
    )
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "mine.ipynb").write_bytes(changed(solved("pair_mean = 2 * 0.8 - 1"), with_answers_copied))
    done = subprocess.run(
        [BIN / "nbgrader", "validate", "mine.ipynb"],
        cwd=elsewhere,
        env=os.environ | {"JUPYTER_CONFIG_DIR": str(settings)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "VALIDATION FAILED ON 1 CELL" in done.stdout, done.stderr
    assert "No longer a function: pair_mean." in done.stdout
    assert "not recognized" not in done.stderr  # as nbgrader says of a setting that it ignores
