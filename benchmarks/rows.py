"""Prints each measurement as a row of a Markdown table."""


def row(work: str, ours: str, beside: str, result: str) -> None:
    print(f"| {work} | {ours} | {beside} | {result} |", flush=True)


def faster(work: str, ours: float, peer: str, theirs: float) -> None:
    row(work, f"{ours:.3g} s", f"{peer}: {theirs:.3g} s", f"{theirs / ours:.1f}× faster")


def against_floor(work: str, ours: float, least: float) -> None:
    row(work, f"{ours:.3g} s", f"floor: {least:.3g} s", f"{ours / least:.2f}× the floor")
