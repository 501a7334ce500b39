"""A script or a notebook as top-level statements, of which only those that a task needs are run.

So a lesson's set-up, a training run and a broken cell cost nothing. A statement is needed if it
binds or changes a name that a needed statement uses.
"""

import __future__

import ast
import builtins
import dis
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple

from math_ai_agents.feedback.observing import Failure, crash

LIBRARY = "math_ai_agents"
MOST_PIECES = 100  # of a text or a list whose lines begin in the first column
PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "writefile", "file")
# What only shows something is discarded, like what is printed, and so needs no import.
SHOWING = (
    "display",
    "show_contract",
    "show_figure",
    "show_folded",
    "show_source",
    "show_table",
    "show_verdict",
)
RUN = "%run"  # what a `%run` of a module makes, since its names are not known
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_MAGIC = re.compile(r"(\s*)(?:%time\s+(.*)|(?:[\w, ]+=\s*)?[%!?].*|[\w.]+\?\??\s*)")
_RUNS = re.compile(r"%run +(?:-i +)?(?:\./)?(\w+)(?:\.py)?\s*")
_WRITES = re.compile(r"\s*%%(?:write)?file +(\w+\.py)[ \t]*\n(.*)", re.DOTALL)
_STARTS_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
_DEFINES = re.compile(r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*=", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_SCOPES = (*_DEFINITIONS, ast.Lambda, *COMPREHENSIONS)


class Cell(NamedTuple):
    """Source text, under the file name that its tracebacks show, such as `<cell 7>`."""

    name: str
    text: str


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement, or a stretch of text that is not Python."""

    cell: str
    node: ast.stmt
    code: CodeType | Failure
    makes: frozenset[str]
    """The global names that it binds or changes."""
    from_library: bool = False
    """Whether running it calls on the course's library."""

    @cached_property
    def uses(self) -> frozenset[str]:
        """The global names that it reads, now or when its functions are called."""
        names = set(_globals_read(self.code)) if isinstance(self.code, CodeType) else set()
        if _imported(ast.walk(self.node)) - {*sys.stdlib_module_names, "numpy"}:
            names.add("sys.path")
        return frozenset(names)

    @property
    def imports_library(self) -> bool:
        return LIBRARY in _imported(ast.walk(self.node))


def compiled(module: ast.Module, cell: str) -> CodeType:
    """The code of some statements. Annotations are left unevaluated, so they need nothing."""
    return compile(module, cell, "exec", __future__.annotations.compiler_flag, dont_inherit=True)


def statements(cells: Iterable[Cell]) -> list[Statement]:
    """Every top-level statement, in order. Of the main block, only the imports count."""
    found, names = [], _Names()
    for cell in cells:
        for text, node in _nodes(cell):
            try:
                if isinstance(node, Exception):
                    raise node
                code = compiled(ast.Module([node], []), cell.name)
            except (SyntaxError, ValueError, RecursionError) as error:
                text = text if isinstance(node, Exception) else ast.unparse(node)
                makes = frozenset("".join(each) for each in _DEFINES.findall(text))
                found.append(Statement(cell.name, ast.Pass(), crash(error), makes))
            else:
                found.append(Statement(cell.name, node, code, *names.follow(node)))
    return found


def written_modules(cells: Iterable[Cell]) -> dict[str, str]:
    """The text of each module that a `%%writefile` cell makes, by its file's name."""
    return {found[1]: found[2] for cell in cells if (found := _WRITES.fullmatch(cell.text))}


def needed(program: Sequence[Statement], wanted: Sequence[str]) -> list[Statement]:
    """The statements on which the wanted functions depend, in order."""
    makers: dict[str, list[Statement]] = {}
    for statement in program:
        for name in statement.makes:
            makers.setdefault(name, []).append(statement)
    names, known = [*wanted, "*"], {*makers, *vars(builtins), "*", "sys.path", "PREDICTIONS"}
    kept: set[Statement] = set()
    for name in names:
        found = makers.pop(name if name in known else RUN, [])
        # The learner's own work is not replaced by the library, a stored result or a stub.
        own = [each for each in found if not each.from_library]
        found = own if own or name in SHOWING else found
        if name in wanted and any(isinstance(each.node, ast.FunctionDef) for each in found):
            found = [each for each in found if not _stores_a_result(each.node)]
        elif name not in wanted:
            found = _without_reuse(name, found, program)
        found = [each for each in found if not _is_stub(each.node)] or found
        for statement in set(found) - kept:
            kept.add(statement)
            names += statement.uses
    return [statement for statement in program if statement in kept]


def _without_reuse(
    name: str, makers: list[Statement], program: Sequence[Statement]
) -> list[Statement]:
    """A helper or an import stays, though a later cell takes its name, as in `mean = mean(xs)`."""
    lasting = [each for each in makers if isinstance(each.node, (*_DEFINITIONS, *_IMPORTS))]
    if not lasting or lasting[-1] is makers[-1]:
        return makers
    users = (
        at
        for at, each in enumerate(program)
        if isinstance(each.node, _DEFINITIONS) and name in each.uses
    )
    later = set(program[max(next(users, len(program)), program.index(lasting[-1])) :])
    return [each for each in makers if not (each in later and _takes_for_data(name, each.node))]


def run(program: Iterable[Statement], namespace: dict[str, Any]) -> dict[Statement, Failure]:
    """Run each statement, whatever became of the last, as a notebook does. Return the failures."""
    failures = {}
    for statement in program:
        if isinstance(statement.code, Failure):
            failures[statement] = statement.code
            continue
        try:
            exec(statement.code, namespace)
        except BaseException as error:
            failures[statement] = crash(error)
    return failures


def behind(
    function: Any, program: Iterable[Statement], origins: Set[tuple[str, int]]
) -> list[Statement]:
    """The statements that made a live function, its helpers and its constants, as they now are."""
    found = []
    for statement in program:
        match statement.node:
            case ast.FunctionDef(decorator_list=[], lineno=line):
                if (statement.cell, line) in origins:
                    found.append(statement)
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=value)):
                if repr(function.__globals__.get(name)) == repr(value):
                    found.append(statement)
    return needed(found, [function.__name__])


def _nodes(cell: Cell) -> Iterator[tuple[str, ast.stmt | Exception]]:
    """A cell's statements. Where it is not all Python, each piece is read on its own."""
    magic = re.match(r"\s*%%(\w+)", cell.text)
    if magic and magic[1] not in PYTHON_MAGICS:
        return
    lines = textwrap.dedent(cell.text).split("\n")
    if not isinstance(whole := _parsed(cell, lines, 0), Exception):
        yield from (("", node) for node in whole)
        return
    starts = [
        number
        for number, line in enumerate(lines)
        if number == 0 or (_STARTS_STATEMENT.match(line) and not lines[number - 1].startswith("@"))
    ]
    resume = 0
    for index, start in enumerate(starts):
        if start < resume:
            continue
        ends = [*starts[index + 1 : index + MOST_PIECES], len(lines)]
        first = piece = _parsed(cell, lines[start : ends[0]], start)
        for resume in ends:
            if re.search("never closed|unterminated triple|EOF", str(piece)):
                piece = _parsed(cell, lines[start:resume], start)
            if not isinstance(piece, Exception):
                yield from (("", node) for node in piece)
                break
        else:
            resume = ends[0]
            assert isinstance(first, Exception)
            yield "\n".join(lines[start:resume]), first


def _parsed(cell: Cell, lines: list[str], start: int) -> list[ast.stmt] | Exception:
    """Lines as Python. A magic or a shell line is known by Python's refusing it, and is skipped."""
    lines = list(lines)
    while True:
        try:
            body = ast.parse("\n" * start + "\n".join(lines), cell.name).body
        except SyntaxError as error:
            index = (error.lineno or 0) - 1 - start
            if not (magic := 0 <= index < len(lines) and _MAGIC.fullmatch(lines[index])):
                return error
            runs = _RUNS.fullmatch(lines[index])
            call = runs and f"get_ipython().run_line_magic('run', {runs[1]!r})"
            lines[index] = magic[1] + (magic[2] or call or "pass")
        except (ValueError, RecursionError, MemoryError) as error:
            return SyntaxError(str(error))
        else:
            return [each for node in body for each in _unwrapped(cell, node)]


def _unwrapped(cell: Cell, node: ast.stmt) -> list[ast.stmt]:
    """What counts of a main block, or of a magic as it stands in an exported notebook."""
    match node:
        case ast.If(test, body) if "__name__" in names_in(test):
            return [each for each in body if isinstance(each, _IMPORTS)]
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_line_magic"), [ast.Constant("run"), ast.Constant(str(line))]
            )
        ) if runs := _RUNS.fullmatch(f"%run {line}"):
            # The name that it is given marks it, and a star import ignores that.
            star = ast.copy_location(ast.alias("*", RUN), node)
            return [ast.copy_location(ast.ImportFrom(runs[1], [star], 0), node)]
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_cell_magic"),
                [ast.Constant(magic), _, ast.Constant(str(text))],
            )
        ) if magic in PYTHON_MAGICS:
            inner = [
                each for _, each in _nodes(Cell(cell.name, text)) if isinstance(each, ast.stmt)
            ]
            for each in ast.walk(ast.Module(inner, [])):
                ast.copy_location(each, node)
            return inner
    return [node]


class _Names:
    """What each statement does to the global names, given the statements before it."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.from_library: set[str] = set()
        # For each function: the globals that a call changes, and whether it changes an argument.
        self.effects: dict[str, tuple[set[str], bool]] = {}

    def follow(self, node: ast.stmt) -> tuple[frozenset[str], bool]:
        now = list(_run_now(node))
        bound = set(_bound(now))
        from_library = not isinstance(node, _DEFINITIONS) and bool(
            LIBRARY in _imported(now) or self.from_library.intersection(names_in(node, ast.Load))
        )
        self.from_library = self.from_library | bound if from_library else self.from_library - bound
        if _imported(now):
            self.modules |= bound
        if isinstance(node, ast.FunctionDef):
            inside = list(_run_now(*node.body))
            changed = set(self.changed(inside))
            shared = {
                name for each in inside if isinstance(each, ast.Global) for name in each.names
            }
            outer = changed.difference(locals_of(node)) | shared
            self.effects[node.name] = outer, not changed.isdisjoint(arguments_in(node.args))
        return frozenset(bound.union(self.changed(now))), from_library

    def changed(self, nodes: Iterable[ast.AST]) -> Iterator[str]:
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name("sys"), "path"):
                    yield "sys.path"
                case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                    yield _root(node)
                case ast.Expr(ast.Call(ast.Attribute() as method)):
                    yield from {_root(method)} - self.modules
                case ast.Call(ast.Name(name), arguments) if name in self.effects:
                    names, changes_arguments = self.effects[name]
                    yield from names
                    yield from map(_root, arguments if changes_arguments else ())


def _run_now(*roots: ast.AST) -> Iterator[ast.AST]:
    """Nodes and all within them, short of the insides of functions, classes and comprehensions."""
    nodes = list(roots)
    for each in nodes:
        yield each
        if not isinstance(each, _SCOPES):
            nodes += ast.iter_child_nodes(each)


def _bound(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def names_in(node: ast.AST, context: type = ast.expr_context) -> list[str]:
    """The variables that a node mentions, or only those that it loads or stores."""
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return list(dict.fromkeys(each.id for each in names if isinstance(each.ctx, context)))


def arguments_in(node: ast.AST) -> list[str]:
    return [each.arg for each in ast.walk(node) if isinstance(each, ast.arg)]


def locals_of(function: ast.FunctionDef | ast.Lambda) -> list[str]:
    """A function's arguments, and the names that it binds."""
    return [*arguments_in(function.args), *_bound(_run_now(*ast.iter_child_nodes(function)))]


def _imported(nodes: Iterable[ast.AST]) -> set[str]:
    modules = []
    for node in nodes:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module or "")
    return {module.partition(".")[0] for module in modules}


def _globals_read(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_read(step.argval)


def _root(node: ast.AST) -> str:
    """The name at the head of `table[state].append`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_stub(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(each, ast.Pass)
        or (isinstance(each, ast.Raise) and "NotImplementedError" in names_in(each))
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        for each in node.body
    )


def _takes_for_data(name: str, node: ast.stmt) -> bool:
    """Whether it binds the name, other than to a function or as in `f = np.vectorize(f)`."""
    match node:
        case ast.Assign([ast.Name()], ast.Name() | ast.Attribute() | ast.Lambda()):
            return False
        case ast.Assign([ast.Name()], ast.Call(args=[ast.Name(wrapped), *_])) if wrapped == name:
            return False
    return isinstance(node, ast.Assign | ast.For) and name in _bound(_run_now(node))


def _stores_a_result(node: ast.stmt) -> bool:
    """Whether it is like `regret = regret(means, pulled)`, which a notebook forgives."""
    match node:
        case ast.Assign([ast.Name()], ast.Call()) | ast.For():
            return True
    return False
