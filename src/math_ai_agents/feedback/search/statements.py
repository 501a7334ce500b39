"""Edits of whole lines: how they assign, where they stand, and whether they are there at all."""

import ast
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

from math_ai_agents.feedback.program import names_in
from math_ai_agents.feedback.search.expressions import is_value, operators
from math_ai_agents.feedback.search.sites import (
    CALLABLE,
    FLAG,
    NUMERIC,
    WHOLE,
    Change,
    Edit,
    Site,
    Source,
    sites,
    text,
)

Block = tuple[ast.AST, str]  # a node, and its field that holds statements


def is_line(site: Site) -> bool:
    """Whether the site is a statement inside a function."""
    is_top_level = isinstance(site.parent, ast.Module | ast.ClassDef)
    return isinstance(site.node, ast.stmt) and not is_top_level


def _line(source: str) -> ast.stmt:
    return ast.parse(source).body[0]


def _block(block: Block) -> list[ast.stmt]:
    return getattr(*block)


def _set(block: Block, body: Sequence[ast.stmt]) -> Change:
    return Change(*block, None, list(body) or ([] if block[1] == "orelse" else [_line("pass")]))


def _inner_blocks(node: ast.AST) -> list[Block]:
    return [(node, field) for field in ("body", "orelse") if getattr(node, field, None)]


def alterations(site: Site) -> Iterator[Edit]:
    """A line assigns in the wrong way, has the wrong keyword or indentation, or should go."""
    node = site.node
    match node:
        case ast.AugAssign(target, _, value):
            yield from operators(site, node.lineno)
            yield site.edit(1, "assignment", ast.copy_location(ast.Assign([target], value), node))
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as target], value):
            for cost, op in ((1, ast.Add), (1.5, ast.Sub), (1.5, ast.Mult), (2, ast.Div)):
                new = ast.copy_location(ast.AugAssign(target, op(), value), node)
                yield site.edit(cost, "assignment", new)
        case ast.Expr(value):
            yield site.edit(1, "return", _line(f"return {text(value)}"))
            for name in names_in(value):
                yield site.edit(2, "assignment", _line(f"{name} = {text(value)}"))
            match value:
                case ast.Compare(ast.Name() | ast.Subscript() as target, [ast.Eq()], [right]):
                    yield site.edit(1, "assignment", _line(f"{text(target)} = {text(right)}"))
                case ast.BinOp(ast.Name() | ast.Subscript() as target):
                    yield site.edit(1, "assignment", _line(f"{text(target)} = {text(value)}"))
        case ast.Break() | ast.Continue() | ast.Return() | ast.Pass():
            for keyword in ("break", "continue"):
                yield site.edit(1.5, "keyword", _line(keyword))
        case ast.If(test, body, orelse) | ast.While(test, body, orelse):
            other = ast.While if isinstance(node, ast.If) else ast.If
            yield site.edit(2, "keyword", ast.copy_location(other(test, body, orelse), node))
    yield from _indentations(site)
    here = site.parent, site.field
    rest = [each for each in _block(here) if each is not node]
    yield Edit(2.5, "extra-line", node.lineno, [_set(here, rest)])


def _indentations(site: Site) -> Iterator[Edit]:
    """The end of this statement's last block moves out of it, or what follows it moves in."""
    here, position = (site.parent, site.field), site.position or 0
    before, after = _block(here)[: position + 1], _block(here)[position + 1 :]
    last = site.node
    while blocks := _inner_blocks(last):
        inner = _block(blocks[-1])
        for count in range(1, len(inner)):
            changes = [
                _set(blocks[-1], inner[:-count]),
                _set(here, before + inner[-count:] + after),
            ]
            yield Edit(1 + (count > 1), "indentation", inner[-count].lineno, changes)
        for count in range(1, len(after) + 1):
            changes = [_set(blocks[-1], inner + after[:count]), _set(here, before + after[count:])]
            yield Edit(1 + (count > 1), "indentation", after[0].lineno, changes)
        last = inner[-1]
    if isinstance(site.node, ast.If) and site.node.orelse:  # `elif` or `else` where none belongs
        tail = site.node.orelse
        changes = [_set((site.node, "orelse"), []), _set(here, before + tail + after)]
        yield Edit(2, "keyword", tail[0].lineno, changes)


def surroundings(site: Site, lines: Sequence[Site]) -> Iterator[Edit]:
    """A line is in the wrong place, lacks its condition, or mixes up a variable throughout."""
    node, here = site.node, (site.parent, site.field)
    rest = [each for each in _block(here) if each is not node]
    inside = set(ast.walk(node))
    for there in dict.fromkeys((each.parent, each.field) for each in lines):
        if there[0] in inside:
            continue
        body = rest if there == here else _block(there)
        for position in range(len(body) + 1):
            moved = _set(there, [*body[:position], node, *body[position:]])
            # Of two lines that changed places, the first is where the reading goes wrong.
            cost = 2.5 if there != here else 3 + 0.5 * (position < (site.position or 0))
            yield Edit(cost, "place", node.lineno, [_set(here, rest), moved])
    for term in site.variables:
        for test in (term.text, f"not {term.text}") if FLAG in term.types else ():
            guarded = ast.If(ast.parse(test, mode="eval").body, [node], [])
            yield site.edit(4 + term.cost, "condition", ast.copy_location(guarded, node))
    if isinstance(node, ast.If) and not node.orelse:
        yield site.alter(3, "condition", test=Source("True"))
    if not _inner_blocks(node):
        yield from _renamings(site)
        yield from _exchanges(site)


def _renamings(site: Site) -> Iterator[Edit]:
    names = [each for each in ast.walk(site.node) if isinstance(each, ast.Name)]
    used = names_in(site.node)

    def renaming(cost: float, new: dict[str, str]) -> Edit:
        changes = [Change(each, "id", None, new[each.id]) for each in names if each.id in new]
        return Edit(cost, "variable", site.node.lineno, changes)

    for a, b in combinations(used, 2):
        yield renaming(3, {a: b, b: a})
    for name, term in product(used, site.variables):
        if sum(each.id == name for each in names) > 1:
            yield renaming(3.5 + term.cost, {name: term.text})


def _exchanges(site: Site) -> Iterator[Edit]:
    """Any two parts of a line have changed places."""
    parts = [each for each in sites(site.node, site.words) if is_value(each)]
    within = {each: set(ast.walk(each.node)) for each in parts}
    for a, b in combinations(parts, 2):
        if b.node not in within[a] and a.text != b.text and a.types & b.types:
            changes = [*a.edit(0, "", b.node).changes, *b.edit(0, "", a.node).changes]
            yield Edit(4, "order", a.node.lineno, changes)


def omissions(site: Site, lines: Sequence[Site]) -> Iterator[Edit]:
    """A simple line is missing after this one."""
    here, position = (site.parent, site.field), (site.position or 0) + 1
    body = _block(here)
    variables = [each for each in site.variables if CALLABLE not in each.types]
    assigned = names_in(site.words.node, ast.Store)
    added: list[tuple[float, str, str]] = []
    if isinstance(site.parent, ast.FunctionDef) and position == len(body):
        added += [(1, "return", f"return {each.text}") for each in variables]
    for term in variables:
        if WHOLE in term.types:
            added += [(5, "missing-line", f"{term.text} {step}= 1") for step in "+-"]
        if FLAG in term.types:
            added.append((5 + term.cost, "missing-line", f"if {term.text}: break"))
    for a, b in permutations(variables, 2):
        if a.types & b.types and a.text in assigned:
            added.append((5.5 + b.cost, "missing-line", f"{a.text} = {b.text}"))
        if a.types & NUMERIC and b.types & NUMERIC and a.text not in site.words.global_names:
            added += [(6.5 + b.cost, "missing-line", f"{a.text} {op}= {b.text}") for op in "*-+"]
    for each in lines:
        if isinstance(each.node, ast.Assign):
            added.append((5, "missing-line", ast.unparse(each.node)))
    for cost, kind, source in added:
        changes = [_set(here, [*body[:position], _line(source), *body[position:]])]
        yield Edit(cost, kind, site.node.end_lineno, changes)
