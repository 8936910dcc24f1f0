"""Everything a student is told about a result, in English and Korean.

A result stores a key and its details, and is put into words when shown, in the course's language.
No message holds an expected value: even a difference is given only as a power of ten.
"""

from dataclasses import dataclass, field
from typing import Any

from .language import pick

TEXTS = {
    # Why a check failed
    "passed": "Passed. [ko] 통과했습니다.",
    "undefined": "{name} is not defined. [ko] {name}의 정의를 찾을 수 없습니다.",
    "stub": "{name} is not defined yet: a placeholder is still there{place}."
    " [ko] {name}의 답이 아직 없습니다. 채워야 할 자리가 그대로 남아 있습니다{place}.",
    "failed_definition": "{name} is not defined. [ko] {name}의 정의를 실행하지 못했습니다.",
    "that_cell": "Its cell [ko] 해당 셀",
    "raised": "{name} raised {error}{place}: {text}"
    " [ko] {name} 실행 중 오류가 났습니다{place}. {error}: {text}",
    "out_of_time": "{name} ran out of time{place}: the limit is {limit:g} s of CPU time."
    " [ko] {name} 실행이 제한 시간(CPU 시간 {limit:g}초)을 넘겼습니다{place}.",
    "waited": "{name} ran out of time{place}: it slept or waited for more than {limit:g} s."
    " [ko] {name} 실행이 {limit:g}초 넘게 멈춰 있어 중단했습니다{place}.",
    "memory": "{name} ran out of memory{place}: the limit is {limit} MB."
    " [ko] {name} 실행이 메모리 한도({limit} MB)를 넘겼습니다{place}.",
    "crashed": "{name} exited or crashed Python{place}. [ko] {name} 실행 중 파이썬이 종료되었습니다{place}.",
    "garbled": "{name} interfered with the connection to the grader{place}."
    " [ko] {name} 실행이 채점기와의 연결을 망가뜨렸습니다{place}.",
    "disk": "{name} wrote too much{place}: the limit is {limit} MB and {files} files."
    " [ko] {name} 실행이 파일 쓰기 한도({limit} MB, {files}개)를 넘겼습니다{place}.",
    "too_many_threads": "{name} started more than {limit} threads{place}."
    " [ko] {name} 실행이 스레드를 {limit}개 넘게 만들었습니다{place}.",
    "too_large": "{name} gave a result far too large or too deeply nested."
    " [ko] {name}의 결과가 너무 크거나 너무 깊이 중첩되어 있습니다.",
    "not_function": "{name} has the wrong type: it should be a function."
    " [ko] {name}의 자료형이 틀렸습니다. 함수여야 합니다.",
    "wrong_type": "{name} gave the wrong type: {got}, where numbers are due."
    " [ko] {name}의 결과는 숫자여야 하는데 {got}입니다.",
    "wrong_shape": "{name} gave the wrong shape: {got}, where {wanted} is due."
    " [ko] {name}의 결과 모양이 틀렸습니다. 필요한 모양은 {wanted}, 받은 모양은 {got}입니다.",
    "not_finite": "{name} gave a result that is not finite: it holds NaN or infinity."
    " [ko] {name}의 결과에 NaN이나 무한대가 들어 있습니다.",
    "off": "{name} is off by between {low} and {high}; the tolerance is {tolerance}."
    " [ko] {name}의 결과가 정답과 {low} 이상 {high} 미만만큼 다릅니다(허용 오차 {tolerance}).",
    "inexact": "{name} is off by between {low} and {high}; it must be exact."
    " [ko] {name}의 결과가 정답과 {low} 이상 {high} 미만만큼 다릅니다. 정확히 일치해야 합니다.",
    "did_not_raise": "{name} should have raised {error}. [ko] {name} 호출에서 {error} 오류가 나야 합니다.",
    "assertion": "{name} did not give the expected result. [ko] {name}의 결과가 기대한 것과 다릅니다.",
    "told": "{words} [ko] {words}",
    "place": "(cell {cell}, line {line}) [ko] (위에서 {cell}번째 셀의 {line}번째 줄)",
    "hint": "Hint: [ko] 힌트:",
    "no_response": "No response. [ko] 답안이 없습니다.",
    "awaiting": "Waiting for manual grading. [ko] 조교의 채점을 기다리고 있습니다.",
    "by_hand": "Graded by hand. [ko] 조교가 직접 채점했습니다.",
    # Why a submission is unreadable
    "no_files": "The submission holds no file. [ko] 제출물에 파일이 없습니다.",
    "empty_file": "{file} is empty. [ko] {file} 파일이 비어 있습니다.",
    "truncated": "{file} is truncated or damaged: it is not complete JSON."
    " [ko] {file} 파일이 중간에 잘렸거나 손상되었습니다.",
    "not_utf8": "{file} is damaged or was saved in an encoding other than UTF-8."
    " [ko] {file} 파일이 손상되었거나 UTF-8이 아닌 인코딩으로 저장되었습니다.",
    "not_notebook": "{file} is not a Jupyter notebook. [ko] {file} 파일은 주피터 노트북이 아닙니다.",
    "no_cells": "{file} has no cells. [ko] {file} 파일에 셀이 하나도 없습니다.",
    "damaged_cell": "Cell {cell} of {file} is damaged. [ko] {file} 파일의 {cell}번째 셀이 손상되었습니다.",
    "too_many_cells": "{file} has more than {limit} cells. [ko] {file} 파일의 셀이 {limit}개를 넘습니다.",
    "too_much_code": "{file} has more than {limit} characters of code, or {lines} lines."
    " [ko] {file} 파일의 코드가 {limit}자 또는 {lines}줄을 넘습니다.",
    "too_big": "The submission is larger than {limit} MB or {files} files."
    " [ko] 제출물이 한도({limit} MB, 파일 {files}개)를 넘습니다.",
    "cannot_open": "{file} cannot be opened: {text} [ko] {file} 파일을 열 수 없습니다: {text}",
    "other_assignment": "{file} mentions none of this assignment's answers; it may belong to another."
    " [ko] {file} 파일에 이 과제의 답이 하나도 없습니다. 다른 과제의 노트북일 수 있습니다.",
    "never_finished": "{file} did not finish running in {limit:g} s."
    " [ko] {file} 파일의 실행이 {limit:g}초 안에 끝나지 않았습니다.",
    # Notes on a graded submission
    "chose": "Of several notebooks, {file} was graded, as it answers the most. Not graded: {others}."
    " [ko] 노트북이 여러 개여서 답이 가장 많은 {file} 파일을 채점했습니다. 채점하지 않은 파일: {others}.",
    "tied": "Several different notebooks answer equally much; {file} was graded. Not graded: {others}."
    " [ko] 답의 수가 같은 노트북이 여러 개여서 {file} 파일을 채점했습니다. 채점하지 않은 파일: {others}.",
    "revived": "Cell {cell} is not a code cell, but holds an answer and was run."
    " [ko] {cell}번째 셀은 코드 셀이 아니지만 답이 들어 있어 실행했습니다.",
}


@dataclass(frozen=True)
class Message:
    kind: str
    details: dict[str, Any] = field(default_factory=dict)

    def text(self, language: str) -> str:
        details = {**self.details, "place": ""}
        if details.get("line"):
            details["place"] = " " * (language == "en") + pick(TEXTS["place"], language).format(**details)
        if "words" in details:
            details["words"] = pick(details["words"], language)
        opening = ""
        if details.get("defining"):  # the rest is about the cell that should have defined the name
            opening = pick(TEXTS["failed_definition"], language).format(**details) + " "
            details["name"] = pick(TEXTS["that_cell"], language)
        return opening + pick(TEXTS[self.kind], language).format(**details).rstrip()


def printable(text: str, limit: int | None = None) -> str:
    """Untrusted text as one line that cannot drive a terminal."""
    if limit and len(text) > limit:
        text = text[:limit] + "…"
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
