"""Edits of one expression, in three rounds: what is there, what surrounds it, what is missing."""

import ast
import builtins
import copy
import math
import statistics
import sys
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

from math_ai_agents.feedback.search.brackets import (
    moved_brackets,
    operands_of,
    regrouping_operators,
)
from math_ai_agents.feedback.search.sites import (
    ARRAY,
    CALLABLE,
    CONTAINER,
    FLAG,
    KEY,
    NUMERIC,
    REAL,
    WHOLE,
    Change,
    Edit,
    Site,
    Source,
    Term,
    text,
)

OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult, ast.FloorDiv)
COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq, ast.In, ast.NotIn)
# Functions and attributes that are taken for one another.
CONFUSED = [
    each.split()
    for each in (
        "max min sum len mean prod argmax argmin median std var cumsum",
        "fmean mean pstdev stdev pvariance variance",
        "any all",
        "maximum minimum add subtract multiply divide",
        "sorted reversed list set tuple",
        "sort argsort cumsum cumprod flip diff",
        "log log2 log10 log1p exp sqrt square abs",
        "int float round bool abs floor ceil",
        "keys values items",
        "append extend",
        "index count",
        "zeros ones eye",
        "zeros_like ones_like",
        "real imag",
        "dot outer inner multiply",
        "eigvals eigvalsh diag",
    )
]


def is_value(site: Site) -> bool:
    """Whether the site is an expression that is read, other than the function of a call."""
    return (
        isinstance(site.node, ast.expr)
        and not isinstance(site.node, ast.Starred | ast.Slice)
        and isinstance(getattr(site.node, "ctx", ast.Load()), ast.Load)
        and site.field != "func"
        and not (isinstance(site.parent, ast.Attribute) and CALLABLE in site.types)
    )


def _named(*names: str) -> list[str]:
    """Every function of these names, as text that works whether or not the learner imported it."""
    libraries = sys.modules.get("numpy"), math, statistics, copy
    return [
        f"__import__({home.__name__!r}).{name}"
        for name in names
        for home in ([builtins] if hasattr(builtins, name) else libraries)
        if home and hasattr(home, name)
    ]


def alterations(site: Site) -> Iterator[Edit]:
    """One symbol is wrong, two are swapped, or one is too many."""
    node = site.node
    match node:
        case ast.BinOp(left, op, right):
            yield from operators(site, right.lineno)
            if not isinstance(op, ast.Add) or site.types & CONTAINER:
                yield site.alter(1.5, "order", left=right, right=left)
            if not isinstance(site.parent, ast.BinOp):
                yield from regrouping_operators(site)
        case ast.BoolOp(op):
            yield site.alter(1, "operator", op=ast.Or() if isinstance(op, ast.And) else ast.And())
        case ast.Compare(ops=ops):
            for position, other in product(range(len(ops)), COMPARISONS):
                change = Change(node, "ops", position, other())
                yield Edit(1, "comparison", node.lineno, [change])
        case ast.Constant():
            yield from _constants(site)
        case ast.Subscript(ast.Subscript(table, first), second):
            changes = [
                Change(node, "slice", None, first),
                Change(node.value, "slice", None, second),
            ]
            yield Edit(1, "index", table.lineno, changes)
        case ast.Slice(lower, upper):
            yield site.alter(1.5, "index", lower=upper, upper=lower)
            ends = None, Source("1"), Source("-1")
            for field, end in product(("lower", "upper", "step"), ends):
                yield site.alter(1.5, "index", None, **{field: end})
        case ast.IfExp(_, body, orelse):
            yield site.alter(1, "condition", body=orelse, orelse=body)
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        yield from _functions(site)
    if isinstance(node, ast.Name | ast.Constant):
        yield from _variables(site)
    for field in ("args", "elts"):
        items = _listed(node, field)
        for i, j in combinations(range(len(items)), 2):
            changes = [Change(node, field, i, items[j]), Change(node, field, j, items[i])]
            yield Edit(1.5, "order", items[i].lineno, changes)
    if is_value(site):
        yield from _removals(site)
        yield from _nudges(site)


def _listed(node: ast.AST, field: str) -> list[Any]:
    found = getattr(node, field, None)
    return found if isinstance(found, list) else []


def operators(site: Site, line: int) -> Iterator[Edit]:
    """Another operator, in `a + b` or `a += b`."""
    old = type(site.node.op)
    for new in OPERATORS:
        if new is not old:
            signs = {old, new} == {ast.Add, ast.Sub}
            cost = 1 if signs or {old, new} == {ast.Mult, ast.Div} else 1.5
            # Sums are commoner than differences, so a stray minus is likelier than a lost one.
            cost += 0.5 * (isinstance(site.node, ast.AugAssign) and new is not ast.Add)
            yield site.alter(cost, "sign" if signs else "operator", line, op=new())


def _constants(site: Site) -> Iterator[Edit]:
    value = site.node.value
    kind = "index" if KEY in site.types and WHOLE in site.types else "number"
    near: Sequence[object] = []
    far = [each for each in site.words.constants if isinstance(each, str) == isinstance(value, str)]
    if isinstance(value, bool):
        near, kind = [not value], "value"
    elif isinstance(value, int | float):
        near = [value + 1, value - 1, 1 - value, -value, type(value)(0), type(value)(1)]
        far += [value + 2, value - 2, value * 2, value / 2, value * 10, value / 10, 2, 10, 1e-9]
        far += [float("inf"), -float("inf"), *(n / 10 for n in range(1, 10) if 0 < value < 1)]
        if isinstance(value, int):
            yield site.alter(1.5, "fraction", value=float(value))
    else:
        kind = "value"
        near = [value.upper(), value.lower()] if isinstance(value, str) else []
    for cost, others in ((1, near), (2, far)):
        for other in dict.fromkeys(others):
            if other != value:
                yield site.alter(cost, kind, value=other)


def _functions(site: Site) -> Iterator[Edit]:
    node = site.node
    name = node.id if isinstance(node, ast.Name) else node.attr
    if site.field != "func" and any(term.text == site.text for term in site.variables):
        return
    for other in dict.fromkeys(each for group in CONFUSED if name in group for each in group):
        cost = 1 if other in (name.replace("min", "max"), name.replace("max", "min")) else 1.5
        if isinstance(node, ast.Attribute):
            yield site.alter(cost, "function", attr=other)
        else:
            yield from (site.edit(cost, "function", each) for each in _named(other))


def _variables(site: Site) -> Iterator[Edit]:
    node = site.node
    named = isinstance(node, ast.Name)
    kind = "index" if site.field == "slice" else "variable"
    called = site.field == "func" or site.types == {CALLABLE}
    for term in site.variables:
        if called != (term.types == {CALLABLE}) or term.text == site.text:
            continue
        cost = 2 + term.cost + (0 if _alike(term, site) else 1)
        if named:
            yield site.alter(cost, kind, id=term.text)
        elif _alike(term, site):
            yield site.edit(cost + 0.5, kind, term.text)


def _alike(term: Term, site: Site) -> bool:
    numbers = {WHOLE, REAL}
    if KEY not in site.types and site.types & numbers and term.types & numbers:
        return True
    return bool(term.types & site.types)


def _removals(site: Site) -> Iterator[Edit]:
    node = site.node
    kind = {ast.UnaryOp: "sign", ast.IfExp: "condition", ast.BoolOp: "condition"}.get(type(node))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        kind = "condition"
    for part, _ in operands_of(node):
        line = node.right.lineno if isinstance(node, ast.BinOp) and part is node.left else None
        yield site.edit(1 if isinstance(node, ast.UnaryOp) else 1.5, kind or "extra", part, line)
    for owner in (node, *getattr(node, "generators", ())):
        for field in ("args", "keywords", "ifs", "elts"):
            for item in (items := _listed(owner, field)):
                change = Change(owner, field, None, [each for each in items if each is not item])
                yield Edit(2, "extra", item.lineno, [change])


def _nudges(site: Site) -> Iterator[Edit]:
    if site.is_test or site.types == {FLAG}:
        yield site.edit(2, "condition", f"not {site.text}")
    if WHOLE in site.types and not isinstance(site.node, ast.Constant) and not _in_sum(site):
        for step in "+-":
            yield site.edit(2.5, "off-by-one", f"{site.text} {step} 1")
    if site.types & NUMERIC and not _in_product(site):
        yield site.edit(2.5, "sign", f"-{site.text}")


def surroundings(site: Site) -> Iterator[Edit]:
    """A bracket is misplaced, or a function, an argument or a lone variable is missing."""
    node, old = site.node, site.text
    if isinstance(node, ast.Slice):
        for term in site.variables:
            for field in ("lower", "upper") if WHOLE in term.types else ():
                if getattr(node, field) is None:
                    yield site.alter(3 + term.cost, "index", None, **{field: Source(term.text)})
    if isinstance(node, ast.Subscript):
        yield from _indices(site)
    if not is_value(site):
        return
    yield from moved_brackets(site)
    forms: list[tuple[float, str, str]] = []
    if site.types & {REAL, ARRAY} or site.types == {WHOLE}:
        forms += [(3, "function", "abs({})"), (3.5, "term", "1 - {}"), (4, "operator", "1 / {}")]
        forms += [(3, "power", "{} ** 2"), (3, "power", "{} ** 0.5"), (4, "fraction", "float({})")]
        forms += [(4, "function", each + "({})") for each in _named("log", "exp")]
        forms += [(4, "term", f"{{}} {op}") for op in ("+ 1", "- 1", "- 2") if not _in_sum(site)]
        forms += [(3, "factor", f"{{}} {op} 2") for op in "*/" if not _in_product(site)]
        forms += [(3.5, "bound", f"{name}({{}}, {end})") for name in ("max", "min") for end in "01"]
        forms += [(4, "number", "0"), (4, "number", "1")]
    if site.types & CONTAINER:
        forms += [(3, "copy", each + "({})") for each in _named("deepcopy")]
        forms += [(3, "direction", "list({})[::-1]")]
        forms += [(3, "index", "{}" + end) for end in ("[1:]", "[:-1]", "[0]", "[-1]")]
        names = ("sum", "max", "min", "len", "sorted", "set", "list", "enumerate", "fmean")
        forms += [(3.5, "function", each + "({})") for each in _named(*names)]
        forms += [(3.5, "function", "{}.values()"), (3.5, "function", "{}.items()")]
        forms += [(3.5, "function", "range(len({}))"), (3.5, "function", "range({})")]
    if ARRAY in site.types and "numpy" in sys.modules:
        forms += [(2.5, "transpose", "{}.T"), (3.5, "index", "{}[:, 0]")]
        forms += [(3.5, "index", "{}[:, None]"), (4, "function", "{}.real")]
        forms += [(4, "function", each + "({})") for each in _named("diag")]
    match node:  # one entry, where all of them count, and the reverse
        case ast.Subscript(whole):
            for name in ("max", "min", "sum"):
                yield site.edit(3.5, "function", f"{name}({text(whole)})")
        case ast.Call(args=[whole]) if site.words.types_of(whole) & CONTAINER:
            for term in (each for each in site.variables if each.types & {WHOLE, KEY}):
                yield site.edit(3.5 + term.cost, "index", f"{text(whole)}[{term.text}]")
    for term in site.variables:
        name, cost = term.text, 3.5 + term.cost
        if term.types == {CALLABLE}:
            forms.append((cost, "function", f"{name}({{}})"))
        if site.types & CONTAINER and term.types & {WHOLE, KEY}:
            forms += [(cost, "index", f"{{}}[{each}]") for each in (name, f"{name}:", f":{name}")]
        if term.types & CONTAINER and site.types & {WHOLE, KEY}:
            forms.append((cost + 0.5, "index", f"{name}[{{}}]"))
        if site.is_test and not term.types & {CALLABLE}:
            joins = ("and", "or", "and not", "or not")
            forms += [(cost, "condition", f"{{}} {join} {name}") for join in joins]
        elif FLAG in term.types and site.types & NUMERIC:
            forms.append((cost, "condition", f"0 if {name} else {{}}"))
            forms.append((cost + 0.5, "condition", f"{{}} if {name} else 0"))
    yield from (site.edit(cost, kind, form.format(old)) for cost, kind, form in forms)
    yield from _with_terms(site, site.variables, 3.5)
    if isinstance(node, ast.Call):
        yield from _arguments(site)


def _indices(site: Site) -> Iterator[Edit]:
    """Another end or part of a sequence, or one more index, in what is read or assigned to."""
    whole, index = text(site.node.value), ast.unparse(site.node.slice)

    def indexed(cost: float, source: str) -> Edit:
        new = ast.parse(source, mode="eval").body
        assert isinstance(new, ast.Subscript)
        return site.alter(cost, "index", value=new.value, slice=new.slice)

    for part in ("1:", ":-1", "::-1", ":", "-2:", ":2", "0", "-1"):
        yield indexed(3 + (":" not in index), f"{whole}[{part}]")
    for term in site.variables:
        if term.types & {WHOLE, KEY} and ":" not in index:
            yield indexed(3.5 + term.cost, f"{whole}[{index}][{term.text}]")
            yield indexed(3.5 + term.cost, f"{whole}[{term.text}][{index}]")
            yield indexed(3.5 + term.cost, f"{whole}[{index}, {term.text}]")


def omissions(site: Site) -> Iterator[Edit]:
    """A whole phrase, such as `gamma ** t` or `q[s][a]`, is missing or wrong."""
    if not is_value(site):
        return
    phrases = site.words.phrases(site.variables)
    yield from _with_terms(site, phrases, 5)
    for term in phrases:
        if _alike(term, site) and term.text != site.text:
            yield site.edit(5 + term.cost, "variable", term.text)
        if site.is_test and term.types == {FLAG}:
            for join in ("and", "or"):
                yield site.edit(5.5, "condition", f"{site.text} {join} {term.text}")
    variables = [each for each in site.variables if each.types & {WHOLE, KEY}]
    for a, b in combinations(variables, 2):
        for test in (f"{a.text} {op} {b.text}" for op in ("==", "!=", "<")):
            if site.is_test:
                yield site.edit(6 + min(a.cost, b.cost), "condition", f"{site.text} and {test}")
            for loop in getattr(site.node, "generators", ())[-1:]:
                added = ast.parse(test, mode="eval").body
                change = Change(loop, "ifs", None, [*loop.ifs, added])
                yield Edit(5 + min(a.cost, b.cost), "condition", loop.iter.lineno, [change])


def _with_terms(site: Site, terms: Sequence[Term], cost: float) -> Iterator[Edit]:
    """The expression with one more factor, term or bound."""
    if not site.types & NUMERIC or site.is_test:
        return
    index = not site.types & {REAL, ARRAY} and KEY in site.types
    forms = [] if _in_sum(site) else [(0.25, "term", "{0} + {1}"), (0.25, "term", "{0} - {1}")]
    if not index and not _in_product(site):
        forms += [(0, "factor", "{0} * {1}"), (0.25, "factor", "{0} / {1}")]
    if not index and not (_in_sum(site) or _in_product(site)):
        forms += [(0.5, "bound", "max({0}, {1})"), (0.5, "bound", "min({0}, {1})")]
    if isinstance(site.node, ast.Name):
        forms.append((0, "power", "{0} ** {1}"))
    for term in terms:
        if term.types & ({WHOLE} if index else NUMERIC):
            for extra, kind, form in forms:
                if kind != "power" or WHOLE in term.types:
                    new = form.format(site.text, term.text)
                    yield site.edit(cost + extra + term.cost, kind, new)
            if ARRAY in term.types and ARRAY in site.types:
                yield site.edit(cost + 0.5 + term.cost, "factor", f"{term.text} @ {site.text}")
        if term.text.isidentifier() and not isinstance(site.node, ast.Name | ast.Constant):
            yield site.edit(cost + term.cost, "variable", term.text)


def _in_sum(site: Site) -> bool:
    """Whether a term added here could as well be added to the whole sum."""
    return isinstance(site.parent, ast.BinOp) and isinstance(site.parent.op, ast.Add | ast.Sub)


def _in_product(site: Site) -> bool:
    return isinstance(site.parent, ast.BinOp) and isinstance(site.parent.op, ast.Mult | ast.Div)


def _arguments(site: Site) -> Iterator[Edit]:
    call = site.node
    keywords = ("axis=0", "axis=1", "reverse=True", "key=abs", "default=0", "keepdims=True")
    given = [text(each) for each in call.args]
    named = [ast.unparse(each) for each in call.keywords]

    def calling(arguments: Sequence[str]) -> str:
        return f"{text(call.func)}({', '.join(arguments)})"

    for keyword in keywords:
        yield site.edit(3, "argument", calling([*given, *named, keyword]))
    yield site.edit(3, "fraction", calling([*given, *named, "dtype=float"]))
    for term in [Term("0", {WHOLE}, 0.5), Term("1", {WHOLE}, -0.5), *site.variables]:
        for position in range(len(given) + 1):
            new = calling([*given[:position], term.text, *given[position:], *named])
            yield site.edit(3.5 + term.cost, "argument", new)
