"""Chooses the best sandbox that proves itself on this machine."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from ...errors import Refusal
from .confinement import Confinement
from .launcher import Sandbox, Unavailable
from .machine import cannot_confine, how_to_allow_namespaces
from .origin import Origin
from .selftest import prove_confinement


def open_sandbox(
    origin: Origin, folder: Path, secrets: Sequence[Path], confined: bool
) -> tuple[Sandbox, str]:
    """A sandbox with its files inside `folder`, and a sentence that tells the staff which one it is."""
    if not confined:
        return Sandbox(origin, Confinement, folder / "sandbox", secrets), "Sandbox: none."
    if sys.platform != "linux":
        raise cannot_confine("it is not Linux")
    from .landlock import Landlock  # whose library only Linux has
    from .namespaces import Namespaces

    def proved(kind: type[Confinement]) -> Sandbox:
        with contextlib.ExitStack() as on_failure:
            sandbox = Sandbox(origin, kind, folder / kind.name, secrets)
            on_failure.callback(sandbox.close)
            prove_confinement(sandbox)
            on_failure.pop_all()
        return sandbox

    try:
        return proved(Namespaces), "Sandbox: namespaces."
    except (Unavailable, Refusal) as failure:
        why = str(failure).partition("\n")[0].removesuffix(".")
    try:
        return proved(Landlock), (
            "Sandbox: Landlock, in which work that starts a process is held."
            f" Namespaces are not available here ({why}).\n"
            f"An administrator can allow them with: {how_to_allow_namespaces()}"
        )
    except Unavailable as failure:
        raise cannot_confine(f"namespaces: {why}; Landlock: {failure}") from None
