"""Processes, programs and Colab's folder work inside namespaces. Without namespaces they are held."""

import pytest
from machines import HAS_NAMESPACES, needs_namespaces
from notebooks import WRONG, failures, heads, holds, pair_mean, solved
from small_checks import scores

FIFTH = "def fifth(x): return x / 5"
ORDINARY = {
    "Pool": [FIFTH, "import multiprocessing as mp\nwith mp.Pool() as p: [p_both_heads] = p.map(fifth, [2])"],
    "a pool that leaves two cores free": [
        "import multiprocessing as mp, os",
        "with mp.Pool(os.cpu_count() - 2) as p: [p_both_heads] = p.map(abs, [-0.4])",
    ],
    "ProcessPoolExecutor": [
        FIFTH,
        "from concurrent.futures import ProcessPoolExecutor as Pool",
        "with Pool(3) as p: p_both_heads = p.submit(fifth, 2).result()",
    ],
    "spawn": [
        "import multiprocessing as mp",
        "with mp.get_context('spawn').Pool(1) as p: p_both_heads = p.apply(abs, [-0.4])",
    ],
    "forkserver": [
        "import multiprocessing as mp",
        "with mp.get_context('forkserver').Pool(1) as p: p_both_heads = p.apply(abs, [-0.4])",
    ],
    "a module of their own, in a new worker": [
        f"%%writefile mine.py\n{FIFTH}",
        "import multiprocessing as mp, mine",
        "with mp.get_context('spawn').Pool(1) as p: p_both_heads = p.apply(mine.fifth, [2])",
    ],
    "joblib's workers, after scikit-learn has loaded it": [
        "import os, joblib, sklearn",
        "[pid] = joblib.Parallel(2)([joblib.delayed(os.getpid)()])",
        "p_both_heads = 0.4 if pid != os.getpid() or not os.path.exists('/content') else 0",
    ],
    "a database in /tmp": [
        "import sqlite3\n[[p_both_heads]] = sqlite3.connect('/tmp/a.db').execute('select 0.4')"
    ],
    "a table in /content": [
        "import pandas as pd\npd.Series([0.4]).to_csv('/content/p.csv')",
        "p_both_heads = pd.read_csv('p.csv').iloc[0, 1]",
    ],
    "a search of /content": [
        "import glob\nopen('a.x', 'w')",
        "p_both_heads = 0.4 * len(glob.glob('/content/*.x'))",
    ],
    "np.save of 80 MB": ["np.save('big', np.full(10**7, 0.4))", "p_both_heads = np.load('big.npy')[-1]"],
    "a manager and shared memory": [
        "import multiprocessing as mp\nfrom multiprocessing.shared_memory import SharedMemory",
        "seen, value, block = mp.Manager().dict(), mp.Value('d'), SharedMemory(create=True, size=8)",
        "def work(): seen['a'], value.value, block.buf[0] = 0.1, 0.2, 1",
        "worker = mp.Process(target=work); worker.start(); worker.join()",
        "p_both_heads = seen['a'] + value.value + block.buf[0] / 10",
    ],
    "joblib": [
        FIFTH,
        "from joblib import Parallel, delayed",
        "p_both_heads = Parallel(2)(delayed(fifth)(np.full(10**6, 2.0)) for _ in 'ab')[1][0]",
    ],
    "workers that draw their own numbers": [
        "import multiprocessing as mp, random",
        "def draw(q): q.put(random.random()); q.put(np.random.default_rng().random())",
        "q = mp.Queue()\nfor _ in range(3): mp.Process(target=draw, args=[q]).start()",
        "p_both_heads = len({q.get() for _ in range(6)}) / 15",
    ],
    "a fork that runs on": ["import os\nif os.fork(): os.wait()", "p_both_heads = 0.4"],
    "a result that no name leads to": [
        "import os\nos.waitpid(os.fork() or os._exit(0), 0) and globals().update(p_both_heads=0.4)"
    ],
    "a magic that only prints its error": [
        "import os\ndef make(line):\n    try: os.waitpid(os.fork() or os._exit(0), 0)\n"
        "    except OSError: return print('failed')\n    globals()['made'] = 0.4",
        "get_ipython().register_magic_function(make)",
        "%make it",
        "p_both_heads = globals().get('made', 0)",
    ],
    "subprocess": [
        "import subprocess, sys",
        "script = 'import numpy; print(numpy.float64(2) / 5)'",
        "p_both_heads = float(subprocess.check_output([sys.executable, '-c', script]))",
    ],
    "a script of their own": [
        "%%writefile s.py\nprint(0.4)",
        "x = !python s.py",
        "p_both_heads = float(x[0])",
    ],
    "!ls": ["!touch a.x b.x", "found = !ls *.x", "p_both_heads = len(found) / 5"],
    "! with a variable": [
        "def save(p):\n    !echo {p} $p > p.txt\nsave(0.2)",
        "p_both_heads = sum(map(float, open('p.txt').read().split()))",
    ],
    "! under %%capture": ["%%capture said\n!echo 0.4", "p_both_heads = float(said.stdout)"],
    "%%bash": [
        "%%bash --out said\necho 4 | awk '{print $1 / 10}'; echo x >/dev/stderr",
        "p_both_heads = float(said)",
    ],
    "tar and gzip": [
        "!mkdir d && echo 0.4 > d/p && tar czf d.tgz d && rm -r d && tar xf d.tgz",
        "p_both_heads = float(open('d/p').read())",
    ],
    "pip for what is installed": [
        "import subprocess, sys\n%pip install nothing\n!pip install -q nothing",
        "p_both_heads = 0.4 + subprocess.check_call([sys.executable, '-m', 'pip', 'install', 'numpy'])",
    ],
    "links and modes": [
        "import os\nopen('a', 'w').write('echo 0.4'); os.chmod('a', 0o700); os.symlink('a', 'b')",
        "p_both_heads = float(os.popen('./b').read())",
    ],
    "Colab's folder": ["open('/content/p', 'w').write('0.4')", "p_both_heads = float(open('p').read())"],
    "a large file": [
        "big = np.memmap('big', 'f8', 'w+', shape=10**7); big[-1] = 0.4",
        "p_both_heads = big[-1]",
    ],
    "/tmp": ["open('/tmp/p', 'w').write('0.4')", "p_both_heads = float(open('/tmp/p').read())"],
}


@pytest.mark.parametrize("case", ORDINARY)
def test_a_right_answer_is_never_a_zero(grade, case):
    result = grade(heads(*ORDINARY[case]), patient=True)
    if HAS_NAMESPACES:
        assert (failures(result), holds(result)) == ([], [])
    else:
        assert all(mark.hold for mark in result.marks if mark.failed), failures(result)


@needs_namespaces
def test_a_wrong_answer_from_a_pool_is_graded(grade):
    body = "with multiprocessing.Pool(2) as pool: return pool.apply(abs, [agree])"
    result = grade(solved("import multiprocessing", "!echo hello", pair_mean(body)), patient=True)
    assert (result.score, holds(result)) == (7, [])
    assert grade(solved("!nvidia-smi", "!pip install nothing", WRONG)).score == 7


@needs_namespaces
@pytest.mark.parametrize(
    "cells",
    [
        ["!no-such-program > p.txt", "p_both_heads = float(open('p.txt').read())"],
        ["import os\nos.system('no-such-program > p.txt')", "p_both_heads = float(open('p.txt').read())"],
        ["import subprocess", "p_both_heads = float(subprocess.check_output(['no-such-program']))"],
        ["import subprocess", "p_both_heads = float(subprocess.getoutput('no-such-program'))"],
        ["%%bash --out said\nno-such-program", "p_both_heads = float(said)"],
        ["%%bash\nno-such-program > p.txt\necho done", "p_both_heads = float(open('p.txt').read())"],
        [
            "%%bash\nprintf 'sh: no-such-program' >&2; sleep 0.1; echo ': not found' >&2",
            "p_both_heads = float(open('p.txt').read())",
        ],
        ["x = !no-such-program | wc -l", "p_both_heads = float(x[-1])"],
        ["import os", "p_both_heads = len(os.popen('no-such-program').read())"],
    ],
    ids=[
        "!",
        "system",
        "check_output",
        "getoutput",
        "%%bash",
        "early in a script",
        "in pieces",
        "in a pipe",
        "popen",
    ],
)
def test_a_command_that_fails_here_is_held(grade, cells):
    [said] = holds(grade(heads(*cells), patient=True))
    assert "runs a command that fails here" in said
    assert "no-such-program" in said


@needs_namespaces
@pytest.mark.parametrize(
    "mapping",
    [
        "multiprocessing.Pool(2).map(f, xs)",
        "joblib.Parallel(2)(joblib.delayed(f)(x) for x in xs)",
        "(globals().update(g=f), multiprocessing.Pool(2).map(call, xs))[1]",
    ],
)
def test_a_checks_function_that_is_sent_to_a_worker_is_held(pool, mapping):
    check = "def test_it(student): assert student.total(abs, [-1, 2]) == 3"
    theirs = (
        f"import joblib, multiprocessing\ndef call(x): return g(x)\ndef total(f, xs): return sum({mapping})"
    )
    assert scores(pool, "def total(f, xs): return sum(map(f, xs))", check, theirs) == ["held"]


@needs_namespaces
@pytest.mark.parametrize(
    "ending", ["worker.join(); p_both_heads = value.value", "p_both_heads = queue.get()"]
)
def test_what_a_worker_lacks_is_held(grade, ending):
    cells = [
        "import multiprocessing as mp\nvalue, queue = mp.Value('d'), mp.Queue()",
        "def work():\n    import seabird\n    value.value = 0.4; queue.put(0.4)",
        f"worker = mp.Process(target=work); worker.start()\n{ending}",
    ]
    assert "imports seabird" in holds(grade(heads(*cells)))[0]


@needs_namespaces
def test_a_command_that_only_says_no_holds_nothing(grade):
    cells = [
        "open('p', 'w').write('0.3')",
        "!nvidia-smi\n!grep 9 p\n!rm x\np_both_heads = float(open('p').read())",
    ]
    result = grade(heads(*cells), patient=True)
    assert (result.score, holds(result)) == (8, [])
