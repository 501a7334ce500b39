"""What an exercise is made of. docs/exercises.md shows how to write one."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# The switches that are on in a task's implementation: mistakes ("no-floor"), the form that each
# takes if it has several ("misfire-distance:three"), and styles ("in-place").
Switches = frozenset[str]
Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

MAX_GIVEN = 600  # characters of an input that are quoted


class Runaway(BaseException):
    """Raised by a callable lent to the learner, such as `step`, when it is called without end.

    The message finishes the sentence "Your function ...". `except Exception` cannot swallow it.
    """


@dataclass(frozen=True)
class Probe:
    """One small, concrete experiment on a function.

    `run(function)` returns what was observed: numbers, text, and lists, arrays or dicts of them.
    The keys of a dict are compared one by one, so a mistake in one cannot hide one in another.
    `given` describes the input to the learner. A probe is copied, with all that it refers to, into
    the learner's process, so it must not refer to a right answer.
    """

    given: str
    run: Callable[[Function], Any]


def call(*arguments: Any, given: str = "", read: Function | None = None) -> Probe:
    """A probe that calls the function on a copy of `arguments`, and observes `read(result)`."""

    def run(function: Function) -> Any:
        result = function(*copy.deepcopy(arguments))
        return read(result) if read else result

    return Probe(given or f"the arguments {_as_typed(arguments)}", run)


def calls(name: str, inputs: Iterable[Any], read: Function | None = None) -> list[Probe]:
    """A probe for each input, which is a tuple of arguments, the only argument, or a probe."""

    def probe(each: Any) -> Probe:
        arguments = each if isinstance(each, tuple) else (each,)
        return call(*arguments, given=name + _as_typed(arguments), read=read)

    return [each if isinstance(each, Probe) else probe(each) for each in inputs]


def _as_typed(arguments: Sequence[Any]) -> str:
    listed = (each.tolist() if hasattr(each, "tolist") else each for each in arguments)
    text = ", ".join(
        getattr(each, "__name__", "a function") if callable(each) else repr(each) for each in listed
    )
    return f"({text})" if len(text) <= MAX_GIVEN else f"({text[:MAX_GIVEN]}…"


def arrays(*arguments: Any) -> tuple[Any, ...]:
    """Arguments in which each list has become a numpy array."""
    import numpy as np

    return tuple(np.array(each, float) if isinstance(each, list) else each for each in arguments)


def numbers(*names: str) -> Callable[[Any], dict[str, float]]:
    """A `read` for a result of several numbers, so that each is judged under its own name."""
    return lambda result: dict(zip(names, map(float, result), strict=True))


@dataclass(frozen=True)
class Mistake:
    """A wrong solution that people really write: a switch in the task's implementation."""

    id: str
    reason: str
    """Why the numbers came out as they did. It describes what the code does, since many texts do
    the same thing, and never gives the solution."""
    praise: str = ""
    """Said when the probes show that the learner avoided this mistake."""
    forms: tuple[str, ...] = ()
    """The ways of making it that behave differently, the commonest first."""
    sign: Callable[[Sequence[Any]], bool] | None = None
    """For a mistake with too many forms to list: whether the learner's observations, one for each
    probe, show it. It is asked only when the listed forms leave something unexplained."""
    voids_results: bool = False
    """Whether its sign makes the numbers meaningless, so that only other signs are believed."""
    slips: tuple[str, ...] = ()
    """Where other faults give the same result, such as 0 for every input: the kinds of edit that
    mend this one. If the search needs another kind, the mistake is not named. Without them, a name
    that rests on a sign gives way to any line that the search finds."""


@dataclass(frozen=True, eq=False)
class Task:
    """One function for the learner to write."""

    name: str
    implementation: Function
    """Takes `Switches`, then the function's own arguments. With no switch on, it is right."""
    probes: Sequence[Probe]
    """The simplest first: feedback quotes the first that shows a mistake."""
    mistakes: Sequence[Mistake]
    """The most important first."""
    styles: tuple[str, ...] = ()
    """Switches that change the result and leave it right, such as sweeping in place."""
    tolerance: float = 1e-6
    """Numbers agree within this, absolutely or relatively."""
    points: float = 1
    """What passing it is worth in a gradebook."""


Run = Mapping[str, Any]  # the quantities of the chapter's run
Judge = Callable[[Any, Run], tuple[bool | None, str]]


@dataclass(frozen=True)
class Prediction:
    """A question that the learner answers before running anything."""

    name: str
    question: str
    judge: Judge
    """From the answer and the run: whether the answer is right (None if it cannot be read), and
    what happened."""


def true_or_false(fact: Callable[[Run], tuple[bool, str]]) -> Judge:
    """The judge of a yes-or-no question, from `fact(run)`: the truth, and what happened."""
    words = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

    def judge(answer: Any, run: Run) -> tuple[bool | None, str]:
        said = words.get(str(answer).strip().lower())
        if said is None:
            return None, "Answer True or False."
        truth, happened = fact(run)
        return said == truth, happened

    return judge


def near(fact: Callable[[Run], tuple[float, str]], within: float) -> Judge:
    """The judge of a number, from `fact(run)`: the true one, and what happened."""

    def judge(answer: Any, run: Run) -> tuple[bool | None, str]:
        try:
            said = float(answer)
        except (TypeError, ValueError):
            return None, "Answer with a number."
        truth, happened = fact(run)
        return abs(said - truth) <= within, happened

    return judge


def least(fact: Callable[[Run], tuple[Mapping[str, float], str]], aliases: Any = ()) -> Judge:
    """The judge of a choice, from `fact(run)`: a loss for each option, and what happened.

    Case and punctuation do not count. `aliases` maps other names to options.
    """

    def spelled(name: Any) -> str:
        return "".join(filter(str.isalnum, str(name).lower()))

    def judge(answer: Any, run: Run) -> tuple[bool | None, str]:
        losses, happened = fact(run)
        for name, option in [*zip(losses, losses, strict=True), *dict(aliases).items()]:
            if isinstance(answer, str | int) and spelled(answer) == spelled(name):
                return losses[option] == min(losses.values()), happened
        return None, f"Answer with one of: {', '.join(losses)}."

    return judge


@dataclass(frozen=True, eq=False)
class Exercise:
    """A chapter's tasks and predictions. An instructor's own exercise has no chapter."""

    chapter: int | None
    title: str
    tasks: list[Task] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    run: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments to `analyze` for the run that judges predictions; none means `example`."""
    light_run: Callable[[], Run] | None = None
    """The same run without the library, where loading that would take longer than the run itself.
    A test holds its quantities to those of `analyze`."""

    def task(
        self,
        *mistakes: Mistake,
        inputs: Iterable[Any],
        read: Function | None = None,
        **options: Any,
    ) -> Decorator:
        """Decorate an implementation, to add the `Task` of its name, with `calls` as its probes."""

        def add(implementation: Function) -> Function:
            name = implementation.__name__
            probes = calls(name, inputs, read)
            self.tasks.append(Task(name, implementation, probes, mistakes, **options))
            return implementation

        return add

    def prediction(
        self, question: str, judge: Callable[..., Judge] = true_or_false, **options: Any
    ) -> Decorator:
        """Decorate a fact, to add the next of P1, P2, ..., judged by `judge(fact, **options)`."""

        def add(fact: Function) -> Function:
            name = f"P{len(self.predictions) + 1}"
            self.predictions.append(Prediction(name, question, judge(fact, **options)))
            return fact

        return add
