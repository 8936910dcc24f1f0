"""IPython's own shell, set up as a Jupyter kernel has it, and run one statement at a time."""

import ast
import asyncio
import builtins
import contextlib
import contextvars
import itertools
import multiprocessing.process
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import CapturingDisplayPublisher
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.utils.capture import capture_output
from IPython.utils.text import LSString, SList
from traitlets.config import Config

from ..wire.protocol import TEST_CELLS, Piece, file_name
from . import incidents, missing, programs
from .recorder import Recorder
from .streams import Stream

Report = Callable[[BaseException | None], None]

_IGNORED_MAGICS = (
    *("pip", "conda", "mamba", "uv", "matplotlib"),
    *("debug", "pdb", "autosave", "clear", "less", "more"),
)


class _Compiler(CachingCompiler):
    cell = 0

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        name = file_name(number, self.cell)
        self.cell = 0  # a cell that this one runs in turn has no place in the notebook
        return name


class _History(DisplayHook):
    """Keeps `_` and `Out`. Nobody reads the output, so only the student's own classes are formatted."""

    def write_output_prompt(self) -> None:
        pass

    def compute_format_data(self, result: object) -> Any:
        if isinstance(publisher := self.shell.display_pub, Recorder):  # type: ignore[union-attr]
            publisher.publish(super().compute_format_data(result)[0])  # type: ignore[no-untyped-call]
            return {}, {}
        if type(result).__module__ != "__main__":
            return {}, {}
        return super().compute_format_data(result)  # type: ignore[no-untyped-call]


class Shell(InteractiveShell):
    """Runs a notebook's cells. Unless a piece `halts`, an error costs one statement, not the cell."""

    kernel = SimpleNamespace(get_parent=dict)
    context: contextvars.Context  # decimal's precision and numpy's settings live here, from cell to cell
    compile: _Compiler
    streams: tuple[Stream, Stream]  # standard output and error
    _transforms: list[object]  # of the input, before any notebook has added its own
    _piece: Piece | None = None  # set until its statements begin
    _error: BaseException | None = None  # the running statement's first
    _loop: asyncio.AbstractEventLoop | None = None

    @classmethod
    def start(cls) -> "Shell":
        config = Config()
        config.HistoryManager.enabled = False
        config.IPKernelApp.name = "ipython-kernel"  # libraries know a notebook by this, or by `kernel`
        shell: Shell = cls.instance(config=config, compiler_class=_Compiler, displayhook_class=_History)
        shell.run_line_magic("load_ext", "storemagic")
        shell._stand_in_for_a_person()
        shell._draw_no_figures()
        shell.move_to(os.getcwd())
        shell._transforms = shell._all_transforms()
        shell.builtin_trap.__enter__()  # a check's calls come between cells, and may use display()
        shell.streams = sys.stdout, sys.stderr = Stream(), Stream(programs.notice_complaint)  # as of %%bash
        vars(sys).update(__stdout__=Stream(), __stderr__=Stream())
        return shell

    def _stand_in_for_a_person(self) -> None:
        def nothing(*arguments: object, **keywords: object) -> None:
            pass

        asked = itertools.count()

        def no_answer(prompt: object = "") -> str:
            incidents.note("input")
            if next(asked) > 100:  # a loop that asks until it likes the answer
                raise EOFError("nobody is there to answer")
            return ""

        def timeit(line: str, cell: str | None = None) -> object:
            """Run the code once, unless a number is given: in Jupyter the number depends on the machine."""
            options = re.match(r"(\s*-[a-z]+\s*[\w.]*(?=\s|$))*", line)
            given = "".join(re.findall(r"-([a-z]+)", options[0])) if options else ""
            once = "" if "n" in given else "-n1 " if "r" in given else "-n1 -r1 "
            return real_timeit(once + line, cell, local_ns=sys._getframe(2).f_locals)

        real_timeit = self.find_line_magic("timeit")
        timeit._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]
        for name, function in {**dict.fromkeys(_IGNORED_MAGICS, nothing), "timeit": timeit}.items():
            self.magics_manager.register_function(function, "line_cell", name)
        self.set_hook("show_in_pager", nothing)
        self.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)
        vars(builtins).update(input=no_answer, breakpoint=nothing, get_ipython=self.get_ipython)

    def _draw_no_figures(self) -> None:
        """Save the time of turning figures into pictures, except where %%capture would keep them."""
        formatter: Any = self.display_formatter
        format_fully = formatter.format

        def format_cheaply(shown: object, *arguments: object, **keywords: object) -> Any:
            is_figure = type(shown).__module__ == "matplotlib.figure"
            if is_figure and not isinstance(self.display_pub, CapturingDisplayPublisher):
                return {}, {}
            return format_fully(shown, *arguments, **keywords)

        formatter.format = format_cheaply

    def move_to(self, home: str) -> None:
        """Point what IPython and Python noted at start-up to this process's own folders."""
        self.context = contextvars.copy_context()
        self.home_dir, self.starting_dir = home, os.getcwd()
        self.user_ns["_dh"][:] = [Path.cwd()]
        vars(multiprocessing.process)["ORIGINAL_DIR"] = os.getcwd()  # where a new worker looks for modules
        self.db.root = Path(home, ".stored")  # for %store and %bookmark

    def _all_transforms(self) -> list[object]:
        return [*self.input_transformers_cleanup, *self.input_transformers_post]

    def run_pieces(self, pieces: list[Piece], report: Report) -> None:
        """Call `report` as each statement ends, with its error if it had one."""
        # A kernel runs every cell inside its event loop, which only code that mentions one can notice.
        if not self._loop and any(re.search("async|await", piece.source) for piece in pieces):
            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        self._report = report
        for piece in pieces:
            if piece.statements:
                self._run_piece(piece)
            elif piece.numbered and self.history_manager:
                self.history_manager.store_inputs(self.execution_count, piece.source + "\n", piece.source)
                self.execution_count += 1

    def _run_piece(self, piece: Piece) -> None:
        self._piece, self._unreported, self._error = piece, len(piece.statements), None
        self.compile.cell = piece.cell
        if 0 < piece.cell < TEST_CELLS:
            missing.sources.append(piece.source)
        try:
            code = piece.code
            rewrites = not piece.wrapper and piece.cell < TEST_CELLS
            if code is None or (rewrites and self._all_transforms() != self._transforms):
                code = self.transform_cell(piece.source)
            running = self.run_cell_async(piece.source, piece.numbered, transformed_cell=code)
            if self._loop:
                awaits = self.should_run_async(piece.source, transformed_cell=code)
                context = self.context.copy() if awaits else self.context  # as a kernel does
                result = self._loop.run_until_complete(self._loop.create_task(running, context=context))
            else:
                result = self.context.run(_finish, running)
            self._error = self._error or result.error_before_exec
            self.events.trigger("post_execute")
            self.events.trigger("post_run_cell", result)
        except BaseException as error:
            self._error = self._error or error
        while self._unreported:
            self._end_statement(piece)

    def transform_ast(self, node: ast.Module) -> Any:
        """Let a notebook rewrite its own cells, but not the instructor's tests."""
        return node if self._piece and self._piece.cell >= TEST_CELLS else super().transform_ast(node)  # type: ignore[no-untyped-call]

    def shown(self, code: str) -> str:
        """The text that Jupyter would show for an expression."""
        formatter: Any = self.display_formatter
        return str(
            formatter.format(eval(code.strip(), self.user_ns), include=["text/plain"])[0]["text/plain"]
        )

    def _end_statement(self, piece: Piece) -> None:
        error, self._error = self._error, None
        self._unreported = 0 if error is not None and piece.halts else self._unreported - 1
        self._report(error)

    async def run_ast_nodes(
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: str = "last_expr",
        compiler: Any = compile,
        result: ExecutionResult | None = None,
    ) -> Any:
        piece, self._piece = self._piece, None
        if not piece or len(nodelist) != piece.length:  # run from another cell, or rewritten by a macro
            return await super().run_ast_nodes(nodelist, cell_name, interactivity, compiler, result)
        with self._wrapped(piece):
            for done, (index, unless_defined) in enumerate(piece.statements):
                if piece.halts and self._error is not None:
                    break
                if done:  # the last one is reported once the cell's hooks have run too
                    self._end_statement(piece)
                if not any(name in self.user_ns for name in unless_defined):
                    shown = index == piece.length - 1 or interactivity == "all"
                    silent = not shown or not piece.numbered or (piece.wrapper and piece.wrapper[0] == "prun")
                    mode = "none" if silent else interactivity
                    own = ExecutionResult(
                        None
                    )  # holds the error even if the notebook has silenced tracebacks
                    await super().run_ast_nodes([nodelist[index]], cell_name, mode, compiler, own)
                    self._error = self._error or own.error_in_exec
        return False

    @contextlib.contextmanager
    def _wrapped(self, piece: Piece) -> Iterator[None]:
        """Imitate the magic around a cell. Only %%capture leaves something behind."""
        if not piece.wrapper or piece.wrapper[0] != "capture":
            yield
            return
        words = piece.wrapper[1].split()
        with capture_output(
            *(f"--no-{part}" not in words for part in ("stdout", "stderr", "display"))
        ) as output:
            yield
        if not DisplayHook.semicolon_at_end_of_expression(piece.code or ""):
            self.user_ns.update({word: output for word in words if word.isidentifier()})

    def showtraceback(self, *arguments: object, **keywords: object) -> None:
        self._error = self._error or sys.exception()

    showsyntaxerror = showindentationerror = showtraceback

    def _format_exception_for_storage(self, *arguments: object, **keywords: object) -> dict[str, Any]:
        return {}

    def system(self, command: str) -> None:
        if command.rstrip().endswith("&"):
            raise OSError("a notebook cannot run a shell command in the background")
        self.user_ns["_exit_code"], _ = programs.run_in_shell(self.var_expand(command, 1), keep_output=False)

    def getoutput(self, command: str, split: bool = True, depth: int = 0) -> SList | LSString:
        _, output = programs.run_in_shell(self.var_expand(command, depth + 1), keep_output=True)
        return SList(output.splitlines()) if split else LSString(output)

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
        """Plots are always inline, and are never drawn."""
        return "inline", "inline"


Shell.__name__ = "ZMQInteractiveShell"  # by which much code tells a notebook from a terminal


def _finish(coroutine: Any) -> Any:
    """The result of a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("a cell waited outside an event loop")
