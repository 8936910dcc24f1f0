"""The same code must draw the same numbers, even from generators that it does not seed."""

import functools
import os
import random
import sys
from typing import Any

import numpy.random.bit_generator

_entropy, _fork_seeds = random.Random(0), random.Random(0)
_seed = random.Random.seed


@functools.wraps(_seed)
def _seed_without_the_system(generator: random.Random, a: Any = None, version: int = 2) -> None:
    _seed(generator, _entropy.getrandbits(128) if a is None else a, version)


def _seed_a_fork() -> None:
    """Give each of a pool's workers numbers of its own, as the system would."""
    _entropy.seed(f"fork {_fork_seeds.random()}")
    _fork_seeds.seed(_entropy.getrandbits(128))
    random.seed()


def seed_generators(seed: int) -> None:
    """Seed the global generators, and those made later without a seed. `seed` has at most 32 bits."""
    if random.Random.seed is _seed:
        random.Random.seed = _seed_without_the_system  # type: ignore[assignment]
        vars(random)["seed"] = vars(random)["_inst"].seed
        vars(numpy.random.bit_generator)["randbits"] = _entropy.getrandbits
        os.register_at_fork(after_in_child=_seed_a_fork, after_in_parent=_fork_seeds.random)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    for seeder in (_entropy.seed, _fork_seeds.seed, random.seed, numpy.random.seed):
        seeder(seed)
