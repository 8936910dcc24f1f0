"""Right answers that use scientific libraries get full marks. A library that is not installed is skipped."""

import shutil
from importlib.util import find_spec

import pytest
from machines import HAS_NAMESPACES
from notebooks import answer, failures, heads, holds, notebook

pytestmark = pytest.mark.slow

ESTIMATORS = """
    import warnings
    from sklearn.base import is_regressor
    from sklearn.datasets import make_blobs
    from sklearn.utils import all_estimators
    warnings.simplefilter('ignore')
    X, y = make_blobs(120, 6, centers=2, random_state=0)
    X, fitted = abs(X), 0
"""
FIT = """
    for name, kind in all_estimators({!r}):
        try:
            model = kind().fit(X, y + X[:, 0] if is_regressor(kind()) else y)
            getattr(model, 'predict', len)(X)
            fitted += 1
        except (TypeError, ValueError, AttributeError):  # it wants other data, or an estimator to wrap
            pass
"""
ANSWERS = {
    "sklearn: every estimator": [
        ESTIMATORS,
        *map(FIT.format, ("classifier", "regressor", "cluster", "transformer")),
        "from sklearn.mixture import GaussianMixture; GaussianMixture(2).fit(X)",
        "p_both_heads = 0.4 * (fitted > 140)",
    ],
    "sklearn: in parallel": [
        "from sklearn import datasets, model_selection, neighbors",
        "X, y = datasets.load_iris(return_X_y=True)",
        "scores = model_selection.cross_val_score(neighbors.KNeighborsClassifier(), X, y, n_jobs=-1)",
        "p_both_heads = 0.4 * (scores.mean() > 0.9)",
    ],
    "numpy: a large product": ["a = np.ones((600, 600))", "p_both_heads = (a @ a)[0, 0] / 1500"],
    "numba: in parallel": [
        "import numba\n@numba.njit(parallel=True, cache=True)\ndef total(x):\n    s = 0.0\n"
        "    for i in numba.prange(len(x)): s += x[i]\n    return s",
        "p_both_heads = total(np.full(1000, 0.0004))",
    ],
    "matplotlib: %pylab": ["%pylab inline", "plot([1]); savefig('a.png'); p_both_heads = 0.4"],
    "statsmodels: a regression": [
        "import pandas, statsmodels.formula.api as smf",
        "fit = smf.ols('y ~ x', pandas.DataFrame({'x': [0, 1, 2], 'y': [1, 1.4, 1.8]})).fit()",
        "p_both_heads = fit.params['x']",
    ],
    "torch: training": [
        "import torch\nw = torch.zeros(1, requires_grad=True)\nstep = torch.optim.SGD([w], 0.5)",
        "((w - 0.4) ** 2).backward(); step.step(); p_both_heads = w[0]",
    ],
    "torch: a DataLoader's workers (processes)": [
        "import torch\nloader = torch.utils.data.DataLoader(torch.full([400], 0.4), 2, num_workers=2)",
        "p_both_heads = torch.cat(list(loader)).mean().item()",
    ],
    "torch: compile": ["import torch", "p_both_heads = torch.compile(lambda x: x / 5)(torch.tensor(2.0))"],
    "tensorflow: a sum": ["import tensorflow as tf", "p_both_heads = (tf.constant(1) + 1) / 5"],
    "tensorflow: keras": [
        "import tensorflow as tf\nmodel = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False)])",
        "model.compile(tf.keras.optimizers.SGD(0.5), 'mse')",
        "model.fit(tf.data.Dataset.from_tensor_slices(([[1.0]], [[0.4]])).batch(1).prefetch(1), epochs=2)",
        "p_both_heads = float(model.predict(np.ones((1, 1)))[0, 0])",
    ],
    "jax: a gradient": ["import jax", "p_both_heads = jax.jit(jax.grad(lambda x: x**2))(0.2)"],
}
HARDWARE = {
    "torch: cuda": "__import__('torch').ones(1).cuda()",
    "torch: mps": "__import__('torch').ones(1, device='mps')",
    "jax: gpu": "__import__('jax').devices('gpu')",
    "tensorflow: gpu": "__import__('tensorflow').config.list_physical_devices('GPU')[0]",
    "numba: cuda": "__import__('numba.cuda').cuda.to_device(np.ones(1))",
    "numba: threads": "__import__('numba').set_num_threads(8)",
}


def require(case):
    if not find_spec(library := case.partition(":")[0]):
        pytest.skip(f"{library} is not installed")


@pytest.mark.parametrize("case", ANSWERS)
def test_full_marks(grade, case):
    require(case)
    result = grade(heads(*ANSWERS[case]), patient=True)
    if HAS_NAMESPACES or not case.endswith("(processes)"):
        assert (failures(result), holds(result)) == ([], [])
    else:
        assert holds(result)


@pytest.mark.parametrize("case", HARDWARE)
def test_a_want_of_hardware_is_held(grade, case):
    require(case)
    [said] = holds(grade(heads(f"p_both_heads = {HARDWARE[case]}"), patient=True))
    assert "hardware" in said


@pytest.mark.skipif(not (HAS_NAMESPACES and shutil.which("gcc")), reason="needs namespaces and a compiler")
def test_code_that_the_notebook_compiles(grade):
    cells = [
        "%%writefile p.c\n#include <math.h>\ndouble p(void) { return sqrt(0.16); }",
        "!gcc -shared -fPIC p.c -o p.so -lm",
        "import ctypes; p = ctypes.CDLL('./p.so').p; p.restype = ctypes.c_double; p_both_heads = p()",
    ]
    assert failures(grade(heads(*cells), patient=True)) == []


def test_try_shows_the_staff_a_librarys_error_whole(desk):
    check = "import pytest\n@pytest.mark.points(1)\ndef test_it(student): assert student.f(7) == 7"
    desk.write("solutions/a/a.ipynb", notebook(answer("def f(x): return x")))
    desk.write("solutions/a/hidden/test_a.py", check)
    theirs = desk.write("a.ipynb", notebook("import numba\n@numba.njit\ndef f(x): return x + 'a'"))
    assert "Not shown to the student: TypingError: Failed in nopython" in desk.run("try", "a", theirs).out


def test_numbas_typing_error_is_named_and_graded(grade):
    cells = ["import numba\n@numba.njit\ndef f(x): return x + 'a'", "p_both_heads = f(1)"]
    result = grade(heads(*cells), patient=True)
    assert not holds(result)
    assert "TypingError" in failures(result)[0]
