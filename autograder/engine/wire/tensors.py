"""The tensors of torch, TensorFlow and jax, as arrays and back again.

These libraries take seconds to load, so none is imported here for a student's sake. A library's tensors are
values only if the checks have imported it themselves; otherwise they stay behind, like any object.
"""

import contextlib
import importlib
import sys
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .standard import Allowance, Unsuited

_CLASSES = {"torch": "Tensor", "tensorflow": "Tensor", "jax": "Array"}
_FROM_A_CHECK = "_spingrade_argument"  # marks a copy of a check's tensor, whose gradient is to go back
_crossing: Collection[str] | None = None  # None in the grader


def loaded() -> list[str]:
    return [library for library in _CLASSES if library in sys.modules]


def let_cross(libraries: Collection[str] | None) -> None:
    """In the student's process: send as values the tensors of only these, which the grader has loaded."""
    global _crossing
    _crossing = libraries


@contextlib.contextmanager
def as_objects() -> Iterator[None]:
    """Within this, encoding treats every tensor as an object."""
    before = _crossing
    let_cross(())
    try:
        yield
    finally:
        let_cross(before)


def library_of(value: object) -> str:
    """The library of which the value is a tensor, or "" if it is none."""
    for library, name in _CLASSES.items():
        if library in sys.modules and issubclass(type(value), vars(sys.modules[library]).get(name, ())):
            return library
    return ""


def is_value(value: Any) -> bool:
    """Whether it is a tensor that crosses as a copy.

    A student's tensor that takes part in autograd stays in their process, where `backward` can work.
    """
    if not (library := library_of(value)) or (_crossing is not None and library not in _crossing):
        return False
    if library != "torch":
        return True
    torch = sys.modules["torch"]
    is_plain = type(value) is torch.Tensor and value.layout == torch.strided and value.device.type == "cpu"
    return is_plain and (not value.requires_grad or _crossing is None or hasattr(value, _FROM_A_CHECK))


def as_array(tensor: Any) -> NDArray[Any]:
    """The tensor's numbers. Those of a type that numpy lacks, such as bfloat16, become float32."""
    if library_of(tensor) == "torch":
        is_narrow = tensor.is_floating_point() and not hasattr(np, _type_name(tensor))
        return np.asarray((tensor.float() if is_narrow else tensor).numpy(force=True))
    array = np.asarray(tensor)
    return array if hasattr(np, array.dtype.name) else array.astype(np.float32)


def _from_array(library: str, array: NDArray[Any], kind: str) -> Any:
    """A tensor of the library's with these numbers, and of the type that `kind` names."""
    module = sys.modules[library]
    if library == "torch":
        return module.from_numpy(array.copy()).to(_torch_type(kind))
    if library == "jax":
        return module.numpy.asarray(array, kind)
    return module.cast(module.constant(array), kind)


def take_apart(value: Any) -> list[Any]:
    library = library_of(value)
    try:
        array = as_array(value)
    except Exception:  # text, say, or jax's key for random numbers
        raise Unsuited from None
    follows = library == "torch" and value.requires_grad
    gradient = value.grad if follows and value.is_leaf else None
    # A list, because a check's decoder would turn an array of no dimensions into a number.
    return [library, array.reshape(-1), list(array.shape), _type_name(value), follows, gradient]


def build(parts: list[Any], allowance: Allowance) -> object:
    match parts:
        case [str(library), np.ndarray() as array, list(shape), str(kind), bool(follows), gradient] if (
            library in (loaded() if _crossing is None else _CLASSES)
        ):
            importlib.import_module(library)
            tensor = _from_array(library, array.reshape(shape), kind)
            if follows and library == "torch":
                tensor.requires_grad_().grad = gradient
                setattr(tensor, _FROM_A_CHECK, True)
            return tensor
    raise ValueError("not a tensor")


def can_change(value: object) -> bool:
    """Whether it crosses as a copy, and is torch's. The other libraries' tensors never change."""
    return library_of(value) == "torch" and is_value(value)


def describe_view(result: Any, operand: Any) -> list[object] | None:
    """Where in one of torch's tensors another lies, if it shares that tensor's memory."""
    if result.untyped_storage().data_ptr() != operand.untyped_storage().data_ptr():
        return None
    return [result.storage_offset(), result.stride()]


def as_view(result: Any, operand: Any, offset: int, strides: list[int]) -> Any:
    """The result as that view of the operand, if that gives the same numbers."""
    if not operand.is_contiguous() or offset < 0:
        return result
    view = operand.detach().as_strided(result.shape, strides, operand.storage_offset() + offset)
    return view if view.dtype == result.dtype and view.equal(result) and not result.requires_grad else result


def overwrite(old: Any, new: Any) -> bool:
    """Give one of torch's tensors another's numbers and gradient, if they have the same shape and type."""
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    if not sys.modules["torch"].equal(old, new):
        old.detach().copy_(new.detach())
    if old.is_leaf:
        old.requires_grad_(new.requires_grad).grad = new.grad
    return True


def _type_name(tensor: Any) -> str:
    return str(getattr(tensor.dtype, "name", tensor.dtype)).removeprefix("torch.")


def _torch_type(name: str) -> Any:
    torch = sys.modules["torch"]
    if not isinstance(kind := vars(torch).get(name), torch.dtype):
        raise ValueError("not a type of torch's")
    return kind
