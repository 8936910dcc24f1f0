"""The same code must draw the same numbers, even from generators that it does not seed."""

import random

import numpy.random.bit_generator


def seed_generators(seed: int) -> None:
    """`seed` has at most 32 bits."""
    random.seed(seed)
    numpy.random.seed(seed)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(seed).getrandbits
