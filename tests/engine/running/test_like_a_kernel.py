"""A notebook that runs cleanly gives the values here that it gives in a real Jupyter kernel."""

import os
import random
from pathlib import Path

import pytest
from kernels import cells_in, in_a_kernel, in_the_grader
from programs import generate

pytestmark = pytest.mark.slow

CORPUS = sorted(Path(__file__).with_name("corpus").glob("*.ipy"))
BATCH = 50
PROGRAMS = int(os.environ.get("SPINGRADE_PROGRAMS", BATCH))


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.stem)
def test_the_corpus(pool, tmp_path, path):
    cells, tagged = cells_in(path.read_text())
    [expected] = in_a_kernel([cells], tmp_path)
    assert len(expected) > 3
    assert in_the_grader(pool, cells, tagged, setup=cells if tagged else ()) == expected


@pytest.mark.parametrize("first", range(0, PROGRAMS, BATCH))
def test_generated_programs(pool, tmp_path, first):
    programs = {seed: generate(seed) for seed in range(first, first + BATCH)}
    expected = in_a_kernel([cells for cells, _, _ in programs.values()], tmp_path)
    for (seed, program), summary in zip(programs.items(), expected, strict=True):
        assert in_the_grader(pool, *program) == summary, f"seed {seed}"


@pytest.mark.parametrize("path", CORPUS[::4], ids=lambda path: path.stem)
def test_the_corpus_with_cells_tagged_at_random(pool, tmp_path, path):
    cells, _ = cells_in(path.read_text())
    tagged = random.Random(path.stem).sample(cells[1:], len(cells) // 2)
    assert [in_the_grader(pool, cells, tagged, setup=cells)] == in_a_kernel([cells], tmp_path)
