"""The places where code can be edited, and the terms that might belong there."""

import ast
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from math_ai_agents.feedback.program import COMPREHENSIONS, arguments_in, locals_of, names_in

# What a variable was seen to hold.
WHOLE, REAL, FLAG, ARRAY, LIST, NESTED, KEY, CALLABLE = (
    *("whole", "real", "flag", "array", "list", "nested", "key", "callable"),
)
NUMERIC = frozenset({WHOLE, REAL, FLAG, ARRAY})
CONTAINER = frozenset({ARRAY, LIST})
ANYTHING = NUMERIC | {LIST, NESTED, KEY}
Types = Mapping[str, Set[str]]

UNUSED = 1.5  # taken off the cost of an edit that gives work to an idle variable
_NEVER_EDITED = (ast.JoinedStr, ast.Raise, ast.Assert, ast.Import, ast.ImportFrom, ast.pattern)


class Change(NamedTuple):
    """`node.field`, or `node.field[index]`, becomes `value`, which is parsed if it is `Source`."""

    node: ast.AST
    field: str
    position: int | None
    value: Any


class Source(str):
    """The text of an expression. Most are never tried, so they are parsed only then."""


class Edit(NamedTuple):
    """One candidate repair. A lower cost means a likelier slip: it is tried and believed first."""

    cost: float
    kind: str
    line: int
    changes: Sequence[Change]


class Term(NamedTuple):
    """An expression that can be put into the code."""

    text: str
    types: Set[str]
    cost: float


def text(node: ast.AST) -> str:
    """A node as source that can stand anywhere."""
    source = ast.unparse(node)
    bare = ast.Name | ast.Call | ast.Subscript | ast.Attribute | ast.Starred | ast.Slice
    return source if isinstance(node, bare) else f"({source})"


def unused(node: ast.AST) -> set[str]:
    """The arguments and variables that are never read."""
    made = {*arguments_in(node), *names_in(node, ast.Store)}
    return {name for name in made - set(names_in(node, ast.Load)) if not name.startswith("_")}


class Vocabulary:
    """The terms that one top-level statement could use, from its own text and a run of it."""

    def __init__(self, node: ast.stmt, types: Types, global_names: Sequence[str]) -> None:
        self.node, self.types, self.global_names = node, types, global_names
        self.unused = unused(node) if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()
        self.constants = list(
            dict.fromkeys(each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
        )

    def types_of(self, node: ast.AST) -> Set[str]:
        """What an expression may hold, as far as its form and its variables show."""
        match node:
            case ast.Name(name):
                return self.types.get(name, ANYTHING)
            case ast.Constant(value):
                return {type_of(value)}
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return {FLAG}
            case ast.Tuple() | ast.List() | ast.Dict() | ast.Set():
                return {LIST, NESTED}
            case ast.Subscript(value, ast.Slice()):
                return self.types_of(value)
            case ast.Subscript(value) if NESTED not in self.types_of(value):
                return {WHOLE, REAL, KEY}
            case ast.Call(ast.Name("len")):
                return {WHOLE}
            case ast.Call(ast.Name("range" | "zip" | "enumerate" | "list" | "sorted" | "reversed")):
                return {LIST, NESTED}
            case ast.BinOp(left, op, right):
                a, b = self.types_of(left), self.types_of(right)
                if ARRAY in a | b:
                    return {ARRAY, REAL, NESTED}
                if isinstance(op, ast.Add | ast.Mult) and not (a & NUMERIC and b & NUMERIC):
                    return {LIST, NESTED}
                return {REAL, WHOLE} if WHOLE in a and WHOLE in b else {REAL}
        return {LIST, NESTED} if isinstance(node, COMPREHENSIONS) else ANYTHING

    def phrases(self, variables: Sequence[Term]) -> list[Term]:
        """Expressions that stand elsewhere in the code, and the simplest ones that do not."""
        scope = {each.text for each in variables}
        written = [term for term, names in self._written if names <= scope]
        found = {term.text: term for term in written}

        def having(*types: str) -> list[Term]:
            return [each for each in variables if not each.types.isdisjoint(types)]

        def add(form: str, types: Set[str], cost: float, *choices: list[Term]) -> None:
            for terms in product(*choices):
                source = form.format(*(term.text for term in terms))
                bonus = min(term.cost for term in terms)
                found.setdefault(source, Term(source, types, cost + bonus))

        containers, indices = having(ARRAY, LIST), having(WHOLE, KEY)
        add("len({})", {WHOLE}, 0, containers)
        add("sum({})", {REAL}, 0.5, containers)
        add("max({})", {REAL}, 1, containers)
        add("(1 - {})", {REAL}, 0.5, having(REAL, FLAG, ARRAY))
        add("{}[{}]", ANYTHING, 0.5, containers, indices)
        add("({} ** {})", {REAL}, 1, having(REAL), having(WHOLE))
        add("({0} * (1 - {0}))", {REAL}, 1.5, having(REAL, ARRAY))
        add("({} - 1)", {WHOLE}, 1.5, having(WHOLE))
        add("{}({})", ANYTHING, 1.5, having(CALLABLE), having(*NUMERIC))
        add("({} / {})", {REAL}, 2, having(REAL), having(REAL, WHOLE))
        add("{}[{}][{}]", {REAL}, 2, having(NESTED), indices, indices)
        add("{}[{}, {}]", ANYTHING, 2, having(NESTED), indices, indices)
        for factor, term in product(having(REAL), written):
            if factor.cost and term.types & NUMERIC:
                add("({} * {})", {REAL}, 2, [factor], [term])
        return list(found.values())

    @cached_property
    def _written(self) -> list[tuple[Term, set[str]]]:
        """Each compound expression, with the local variables that it needs."""
        local = {*arguments_in(self.node), *names_in(self.node, ast.Store)}
        return [
            (
                Term(text(each), self.types_of(each), 0),
                local & {*names_in(each)} - {*names_in(each, ast.Store)},
            )
            for each in ast.walk(self.node)
            if isinstance(each, ast.Subscript | ast.Call | ast.BinOp | ast.Compare)
        ]


def type_of(value: Any) -> str:
    """Which of this module's types a value has."""
    if getattr(value, "ndim", 0):
        return ARRAY
    value = value.item() if hasattr(value, "ndim") else value
    for types, name in ((bool, FLAG), (int, WHOLE), (float, REAL), (str | None, KEY)):
        if isinstance(value, types):
            return name
    return CALLABLE if callable(value) else LIST


@dataclass(frozen=True, eq=False)
class Site:
    """A node, where it hangs, and the variables that can be seen from there."""

    node: Any
    parent: Any
    field: str
    position: int | None
    variables: Sequence[Term]
    words: Vocabulary

    @cached_property
    def text(self) -> str:
        return text(self.node)

    @cached_property
    def types(self) -> Set[str]:
        """What belongs here: an index is whole, and what is indexed or looped over is not."""
        if self.field == "iter" or (self.field, type(self.parent)) == ("value", ast.Subscript):
            return {LIST, NESTED}
        if self.field == "slice" or isinstance(self.parent, ast.Slice):
            return {WHOLE, KEY}
        return self.words.types_of(self.node)

    @property
    def is_test(self) -> bool:
        return self.field in ("test", "ifs") or isinstance(self.parent, ast.BoolOp)

    def edit(self, cost: float, kind: str, new: Any, line: int | None = None) -> Edit:
        """The edit that puts a node, or an expression's text, in this one's place."""
        value = Source(new) if isinstance(new, str) else new
        change = Change(self.parent, self.field, self.position, value)
        return Edit(cost, kind, line or self.node.lineno, [change])

    def alter(self, cost: float, kind: str, line: int | None = None, **fields: Any) -> Edit:
        """The edit that sets some of this node's fields."""
        changes = [Change(self.node, name, None, value) for name, value in fields.items()]
        return Edit(cost, kind, line or self.node.lineno, changes)


def sites(root: ast.AST, words: Vocabulary) -> list[Site]:
    """Every statement and expression that could hold a slip."""

    def terms(names: Sequence[str]) -> dict[str, Term]:
        return {
            name: Term(name, words.types.get(name, ANYTHING), -UNUSED * (name in words.unused))
            for name in names
        }

    def beneath(parent: ast.AST, scope: dict[str, Term]) -> Iterator[Site]:
        scope = terms(_variables(parent)) | scope
        for field, value in ast.iter_fields(parent):
            if field in ("annotation", "returns", "decorator_list"):
                continue
            for position, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if isinstance(node, ast.AST) and not is_inert(node):
                    if isinstance(node, ast.expr | ast.stmt):
                        yield Site(node, parent, field, position, [*scope.values()], words)
                    yield from beneath(node, scope)

    return list(beneath(root, terms(words.global_names)))


def _variables(node: ast.AST) -> list[str]:
    """The variables that a function or a comprehension brings into scope."""
    if isinstance(node, COMPREHENSIONS):
        return [name for each in node.generators for name in names_in(each.target)]
    return locals_of(node) if isinstance(node, ast.FunctionDef | ast.Lambda) else []


def is_inert(node: ast.AST) -> bool:
    """Whether it has no bearing on a result, as a docstring has none."""
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
    return isinstance(node, _NEVER_EDITED)
