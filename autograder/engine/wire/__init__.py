"""What crosses between the grader and a student's process: values, and the protocol that carries them."""

from .values import MAX_BYTES, MAX_DEPTH, Decoder, Garbled, TooLarge, Unbuilt, copy, encode, pack, unpack

__all__ = [
    "MAX_BYTES",
    "MAX_DEPTH",
    "Decoder",
    "Garbled",
    "TooLarge",
    "Unbuilt",
    "copy",
    "encode",
    "pack",
    "unpack",
]
