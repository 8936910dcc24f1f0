"""The same code must draw the same numbers, even from generators that it does not seed."""

import functools
import random
from typing import Any

import numpy.random.bit_generator

_entropy = random.Random(0)
_seed = random.Random.seed


@functools.wraps(_seed)
def _seed_without_the_system(generator: random.Random, a: Any = None, version: int = 2) -> None:
    _seed(generator, _entropy.getrandbits(128) if a is None else a, version)


def seed_generators(seed: int) -> None:
    """Seed the global generators, and those made later without a seed. `seed` has at most 32 bits."""
    if random.Random.seed is _seed:
        random.Random.seed = _seed_without_the_system  # type: ignore[assignment]
        vars(random)["seed"] = vars(random)["_inst"].seed
        vars(numpy.random.bit_generator)["randbits"] = _entropy.getrandbits
    for seeder in (_entropy.seed, random.seed, numpy.random.seed):
        seeder(seed)
