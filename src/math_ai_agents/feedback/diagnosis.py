"""Explaining what was observed by the fewest known mistakes.

A *theory* is a set of switches for the task's implementation. Run on the probes, it says what a
learner who made those mistakes would show. The simplest theory that fits everything is the
diagnosis; if several are equally simple, only the mistakes that they share are certain, and named.
If none fits, only mistakes that are well borne out are named, and the rest is `unrecognised`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import combinations, product
from typing import Any, NamedTuple

from math_ai_agents.feedback.advice import advice
from math_ai_agents.feedback.comparing import SHORT, agree, departure, numbers_in, written
from math_ai_agents.feedback.exercise import Mistake, Switches, Task
from math_ai_agents.feedback.observing import UNLOADED, Failure, observe

MOST_MISTAKES = 3  # in one function
BORNE_OUT = 0.75  # the share of the places where a mistake would show that must show it
RIGHT: Switches = frozenset()

# A probe's index and, if it observes a dict, one of its keys.
Part = tuple[int, str | None]

IN_PART = " (This fits only some of your results. The other fault could be its real cause.)"


class Place(NamedTuple):
    """A line of the learner's where a small change removes a mistake, and the kind of change."""

    cell: int | None
    line: int
    code: str
    slip: str


@dataclass(frozen=True)
class Finding:
    """One mistake, with the evidence for it."""

    id: str
    reason: str
    given: str = ""
    yours: str = ""
    right: str = ""
    places: Sequence[Place] = ()
    """The faulty line, or several if a change to any of them would do as well."""


@dataclass(frozen=True)
class Diagnosis:
    """A task's mistakes, the most important first, and what it did well."""

    findings: list[Finding]
    strengths: dict[str, str]  # by the mistake that was avoided
    unnamed: Finding | None = None
    """The first wrong result, as it would be put if no mistake were known."""
    without: dict[str, Switches] = field(default_factory=dict)
    """If known mistakes explain everything: for each, the theory that is left once it is mended."""

    @property
    def status(self) -> str:
        if not self.findings:
            return "passed"
        first = self.findings[0].id
        return first if first in ("not-attempted", "crash", "timeout") else "failed"


def forms(mistake: Mistake) -> list[Switches]:
    """The switches for each way of making a mistake."""
    listed = [frozenset({mistake.id, f"{mistake.id}:{form}"}) for form in mistake.forms]
    return listed or [frozenset({mistake.id})]


@cache
def theories(task: Task, count: int) -> Sequence[Switches]:
    """Every theory with `count` mistakes, in every style."""
    styles = [
        frozenset(chosen)
        for size in range(len(task.styles) + 1)
        for chosen in combinations(task.styles, size)
    ]
    return [
        RIGHT.union(*switches)
        for mistakes in combinations(map(forms, task.mistakes), count)
        for switches in product(*mistakes, styles)
    ]


@cache
def expected(task: Task, theory: Switches, index: int) -> Any:
    """What a probe observes if the theory is true."""
    return observe(task.probes[index], partial(task.implementation, theory))


def behaviour(task: Task, theory: Switches) -> list[Any]:
    """What every probe observes if the theory is true."""
    return [expected(task, theory, index) for index in range(len(task.probes))]


def diagnose(task: Task, seen: Sequence[Any]) -> Diagnosis:
    """Explain one observation for each probe, or for the first few if the task was stopped."""
    failures = [each for each in seen if isinstance(each, Failure)]
    if unwritten := [each for each in failures if each.kind == "not-attempted"]:
        reason = f"`{task.name}` {unwritten[0].text}. Take your time, and check again when ready."
        return Diagnosis([Finding("not-attempted", reason)], {})
    if sum(each.error == UNLOADED for each in failures) == len(seen):
        return Diagnosis([Finding(failures[0].kind, f"`{task.name}` {failures[0].text}.")], {})
    evidence = _Evidence(task, seen)
    if len(failures) == len(seen):
        findings = evidence.leftovers(evidence.parts, RIGHT)
        return Diagnosis(findings, {}, findings[0])

    exact = evidence.exact_theories()
    best = exact or [evidence.closest_theory()]
    theory, certain = best[0], frozenset.intersection(*best)
    unnamed = next(iter(evidence.leftovers(evidence.parts, theory)), None)
    unexplained = evidence.unexplained(theory)
    well_formed = not failures and all(map(math.isfinite, numbers_in(list(seen))))
    signed = [
        mistake
        for mistake in task.mistakes
        if unexplained and well_formed and _shows_sign(mistake, seen)
    ]
    if any(mistake.voids_results for mistake in signed):
        return Diagnosis([evidence.finding(mistake, RIGHT) for mistake in signed], {}, unnamed)
    named = [each for each in task.mistakes if each.id in certain or each in signed]
    if not named:  # a wrong result must not pass because its explanations share no mistake
        unexplained = evidence.unexplained(evidence.style(theory))
    findings = [evidence.finding(mistake, theory) for mistake in named]
    if not signed and (leftovers := evidence.leftovers(unexplained, theory)):
        findings = leftovers + [replace(each, reason=each.reason + IN_PART) for each in findings]
        findings.sort(key=lambda finding: finding.id == "unrecognised")
    strengths = {
        mistake.id: mistake.praise
        for mistake in task.mistakes
        if mistake.praise
        and mistake not in named
        and all(evidence.rules_out(mistake, each) for each in best)
    }
    explained = exact and named == [each for each in task.mistakes if each.id in theory]
    without = {each.id: theory - _switches_of(each, theory) for each in named if explained}
    return Diagnosis(findings, strengths, unnamed, without)


def _shows_sign(mistake: Mistake, seen: Sequence[Any]) -> bool:
    try:
        return mistake.sign is not None and mistake.sign(seen)
    except (TypeError, ValueError, LookupError):  # a result of the wrong shape shows no sign
        return False


def _switches_of(mistake: Mistake, theory: Switches) -> Switches:
    return frozenset(each for each in theory if each.partition(":")[0] == mistake.id)


def _pick(observation: Any, key: str | None) -> Any:
    return observation.get(key) if key and isinstance(observation, dict) else observation


class _Evidence:
    """A learner's observations of one task, and how theories fare against them."""

    def __init__(self, task: Task, seen: Sequence[Any]) -> None:
        self.task, self.seen = task, seen
        self.parts: list[Part] = []
        for index in range(len(seen)):
            right = expected(task, RIGHT, index)
            keys = list(right) if isinstance(right, dict) else [None]
            self.parts += [(index, key) for key in keys]

    def predicted(self, theory: Switches, part: Part) -> Any:
        return _pick(expected(self.task, theory, part[0]), part[1])

    def fits(self, theory: Switches, part: Part) -> bool:
        seen = _pick(self.seen[part[0]], part[1])
        return agree(seen, self.predicted(theory, part), self.task.tolerance)

    def style(self, theory: Switches) -> Switches:
        """The right solution in the same style as the theory."""
        return theory.intersection(self.task.styles)

    def exact_theories(self) -> list[Switches]:
        """The theories with the fewest mistakes that fit every part."""
        order, found = list(self.parts), []
        for count in range(MOST_MISTAKES + 1):
            for theory in theories(self.task, count):
                misfit = next((part for part in order if not self.fits(theory, part)), None)
                if misfit is None:
                    found.append(theory)
                elif misfit != order[0]:
                    # What refuted this theory will probably refute the next, so it is tried first.
                    order.remove(misfit)
                    order.insert(0, misfit)
            if found:
                break
        return found

    def closest_theory(self) -> Switches:
        """The simplest of the theories that fit most, among those whose every mistake is borne out.

        Some known mistake will always match a few parts by luck, most often where both give 0.
        """

        def fitted(theory: Switches) -> int:
            return sum(self.fits(theory, part) for part in self.parts)

        candidates = [each for count in range(3) for each in theories(self.task, count)]
        ranked = sorted(candidates, key=fitted, reverse=True)
        return next(
            theory
            for theory in ranked
            if all(self.bears_out(each, theory) for each in self.task.mistakes if each.id in theory)
        )

    def telling(self, theory: Switches, rival: Switches) -> list[Part]:
        """The parts on which two theories differ."""
        return [
            part
            for part in self.parts
            if not agree(
                self.predicted(theory, part), self.predicted(rival, part), self.task.tolerance
            )
        ]

    def bears_out(self, mistake: Mistake, theory: Switches) -> bool:
        """Whether the mistake is never plainly absent, and there is good evidence for it.

        It may show nearly everywhere that it would, and explain at least half of what is wrong.
        Or an unknown mistake may cover up to half of those places: then two results that only
        this one gives will do.
        """
        without = theory - _switches_of(mistake, theory)
        telling = self.telling(theory, without)
        if any(self.fits(without, part) for part in telling):
            return False
        shown = [part for part in telling if self.fits(theory, part)]
        wrong = [part for part in self.parts if not self.fits(without, part)]
        if shown and len(shown) >= BORNE_OUT * len(telling) and len(shown) >= len(wrong) / 2:
            return True
        rivals = [each for each in theories(self.task, 1) if mistake.id not in each]
        marks = [
            part
            for part in shown
            if any(numbers_in(self.predicted(theory, part)))
            and not any(self.fits(rival, part) for rival in rivals)
        ]
        return len(marks) >= 2 and len(shown) >= len(telling) / 2

    def unexplained(self, theory: Switches) -> list[Part]:
        """The parts that fit neither the theory nor its mistakes in any other form."""
        named = [mistake for mistake in self.task.mistakes if mistake.id in theory]
        kin = [theory]
        kin += [self.style(theory).union(*each) for each in product(*map(forms, named))]
        return [part for part in self.parts if not any(self.fits(each, part) for each in kin)]

    def rules_out(self, mistake: Mistake, theory: Switches) -> bool:
        """Whether the learner follows the theory wherever adding the mistake would show.

        The other mistakes must leave each of its forms somewhere to show.
        """
        commonest, *rarer = (self.telling(theory, theory | form) for form in forms(mistake))
        return all([commonest, *rarer]) and all(self.fits(theory, part) for part in commonest)

    def finding(self, mistake: Mistake, theory: Switches) -> Finding:
        """The mistake, with the first input that shows it, apart from the others if one does."""
        style = self.style(theory)
        own = _switches_of(mistake, theory)
        part = min(
            self.parts,
            key=lambda part: (
                self.fits(style, part),
                not self.fits(style | own, part),
                not self.fits(theory, part),
                self.fits(theory - own, part),
            ),
        )
        return self.quote(mistake.id, mistake.reason, part, style)

    def leftovers(self, parts: list[Part], theory: Switches) -> list[Finding]:
        """One finding for each kind of trouble among the parts that no mistake explains."""
        first: dict[str, Part] = {}
        style = self.style(theory)
        for part in (each for each in parts if not self.fits(style, each)):
            seen = self.seen[part[0]]
            first.setdefault(seen.kind if isinstance(seen, Failure) else "unrecognised", part)
        return [
            self.quote(kind, self.advice(part, style), part, style) for kind, part in first.items()
        ]

    def advice(self, part: Part, style: Switches) -> str:
        seen = _pick(self.seen[part[0]], part[1])
        return advice(seen, self.predicted(style, part), self.task.tolerance)

    def quote(self, name: str, reason: str, part: Part, style: Switches) -> Finding:
        index, key = part
        seen, right = _pick(self.seen[index], key), self.predicted(style, part)
        given = self.task.probes[index].given
        if isinstance(seen, Failure):
            should = written(expected(self.task, style, index))[: 4 * SHORT]
            return Finding(name, reason, given, f"your function {seen.text}", should)
        return Finding(name, reason, given, *departure(seen, right, self.task.tolerance, key or ""))
