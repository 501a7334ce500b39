"""What `compare` finds: in plain words, on one page, and as a figure."""

from collections.abc import Iterator, Sequence

import numpy as np

from math_ai_agents.chapters.ch18_comparing_agents.comparing import (
    Change,
    CompareInputs,
    Comparison,
    Side,
    difference_interval,
    shuffled_differences,
)
from math_ai_agents.chapters.ch18_comparing_agents.experiment import Stopping
from math_ai_agents.chapters.common.result_wording import (
    gap_badges,
    interval_series,
    quoted,
    sampling_assumptions,
)
from math_ai_agents.errors import listed
from math_ai_agents.panels import Plot, Rule, Series, thinned
from math_ai_agents.reports.page import Badge, Figure, Listing, Page, listing
from math_ai_agents.reports.wording import counted, in_words

LIMITATIONS = (
    "The verdict is about the mean. A better agent may still be worse on tasks that matter to you.",
    "It holds for one comparison. The best of many candidates, or one tuned on these tasks, looks "
    "better than it is.",
    "A task that changed may have changed by luck. The number of tasks needed is a projection.",
)
_DECISIONS = {
    "better": ["On score, prefer the candidate."],
    "worse": ["On score, prefer the baseline."],
    "equivalent": ["Choose between them on cost or speed."],
    "undecided": [],
}
_LOOKS = 25
_DIFFERENCE = "candidate less baseline (score)"


def assumptions(inputs: CompareInputs) -> list[str]:
    looking = "The number of tasks was fixed before any result was seen."
    if inputs.sequential:
        looking = "The tasks were run in a random order. Benchmarks are usually sorted by source."
    return [*sampling_assumptions(inputs), looking]


def headline(inputs: CompareInputs, found: Comparison) -> str:
    new, old = quoted(found.candidate.agent), quoted(found.baseline.agent)
    if found.in_sorted_order:
        return f"Nothing is shown about {new} and {old}: the tasks were not run in a random order."
    if found.verdict == "equivalent":
        return f"{new} and {old} are equivalent: they differ by less than {inputs.margin:g}."
    if found.verdict == "undecided":
        text = f"Undecided: {new} is not shown to be better or worse than {old}."
    else:
        text = f"{new} is {found.verdict} than {old}."
    if found.not_worse and found.verdict != "better":
        text += f" Any loss is less than your margin of {inputs.margin:g}."
    elif found.verdict == "better" and found.difference.upper < (inputs.margin or 0):
        text += f" The gain is less than your margin of {inputs.margin:g}."
    return text


def on_the_difference(inputs: CompareInputs, found: Comparison) -> str:
    spec = inputs.score_format
    text = (
        f"On the {counted(found.tasks, 'task')} that both ran, the candidate wins {found.wins:,}, "
        f"loses {found.losses:,} and ties {found.ties:,}. It scores {found.candidate.score:{spec}} "
        f"against {found.baseline.score:{spec}}, on a scale of {inputs.scale}. On new tasks like "
        f"these the difference is {found.difference:+{spec}}, with {inputs.sureness} confidence."
    )
    if found.unshared_tasks:
        text += f" Left out: {counted(len(found.unshared_tasks), 'task')} that only one ran."
    return text


def on_looking(inputs: CompareInputs) -> str:
    if inputs.sequential:
        return "This stays valid however often you look, if the tasks are run in a random order."
    return (
        "This holds only if the number of tasks was fixed in advance. To look as results come in, "
        "use `--sequential`."
    )


def on_the_gate(inputs: CompareInputs, found: Comparison) -> str:
    if found.passed is None:
        return ""
    needed = "better"
    if inputs.require == "not-worse":
        needed = f"less than {inputs.margin:g} behind" if inputs.margin else "at least as good"
    if found.passed:
        return f"The gate passes: the candidate is shown to be {needed}."
    text = f"The gate fails: the candidate is not shown to be {needed}."
    if inputs.require == "not-worse" and not inputs.margin:
        text += " Without `--margin`, only a better candidate can pass."
    return text


def advice(inputs: CompareInputs, found: Comparison) -> Iterator[str]:
    """What to do next, the most useful first."""
    unit = inputs.unit_noun
    if found.in_sorted_order:
        yield "Run all the tasks and compare once, or start again in a random order."
        return
    if found.tasks_needed:
        text = (
            f"About {counted(found.tasks_needed, f'more {unit}')} would settle it four times in "
            "five, if the difference seen so far is the true one."
        )
        yield text if inputs.sequential else f"{text} Fix that total now, and judge a fresh run."
    elif found.tasks_needed is None:
        yield f"No number of {unit}s is likely to settle a difference this small."
    if found.verdict == "undecided" and not inputs.margin:
        yield "To show that the two are alike, give the difference that matters as `--margin`."
    gate_open = found.passed is False and found.difference.upper > inputs.bar(inputs.require)
    if inputs.sequential and (found.passed or (found.verdict != "undecided" and not gate_open)):
        yield "You can stop testing."
    elif found.next_tasks:
        yield f"Run the rest in this order (`--json` lists all): {listed(found.next_tasks, 5)}."
    elif inputs.sequential:
        yield "Give the benchmark's task names with `--tasks FILE`, for a random order to run them."
    if found.losses:
        worst = listed((change.task for change in found.changed_tasks[: found.losses]), 5)
        yield f"Read the {counted(found.losses, 'task')} that got worse: {worst}."


def on_stopping(inputs: CompareInputs, methods: Sequence[Stopping], gain: float) -> str:
    shares = [f"{each.method} in {np.isfinite(each.stops).mean():.1%}" for each in methods]
    return (
        f"The true difference is {gain:.3g}. Over {counted(inputs.runs, 'evaluation')} like this "
        f"one, a difference was declared by {in_words(shares)}."
    )


def _badges(inputs: CompareInputs, found: Comparison) -> Iterator[Badge]:
    if found.passed is not None:
        label = f"Gate ({str(inputs.require).replace('-', ' ')})"
        yield Badge(label, "passes", "good") if found.passed else Badge(label, "fails", "bad")
    looks = "any number of looks" if inputs.sequential else "one look, at a size fixed in advance"
    yield Badge("Valid for", looks)
    unscored = found.baseline.unscored + found.candidate.unscored
    yield from gap_badges(unscored, len(found.unshared_tasks))


def _listings(inputs: CompareInputs, found: Comparison) -> list[Listing]:
    spec, changed = inputs.score_format, found.changed_tasks

    def side(each: Side) -> dict[str, object]:
        return {
            "role": "baseline" if each is found.baseline else "candidate",
            "agent": each.agent,
            "score": f"{each.score:{spec}}",
            "attempts": f"{each.attempts:,}",
            "unscored": f"{each.unscored:,}",
            f"mean {inputs.attempts.cost_unit or 'cost'}": each.mean_cost,
        }

    def change(each: Change) -> dict[str, object]:
        scores = {"baseline": f"{each.baseline:{spec}}", "candidate": f"{each.candidate:{spec}}"}
        return {"task": each.task, **scores}

    both = found.baseline, found.candidate
    caption = "The largest change first. Any one of them may be luck."
    return [
        listing("The two agents", "On the tasks that both ran.", both, side),
        listing("Tasks that got worse", caption, changed[: found.losses], change),
        listing("Tasks that got better", caption, changed[found.losses :][::-1], change),
    ]


def page(inputs: CompareInputs, found: Comparison) -> Page:
    difference = found.difference
    reach = 1.25 * max(-difference.lower, difference.upper, inputs.margin or 0)
    reach = min(float(f"{reach:.2g}"), inputs.span)
    note = (
        f"With {inputs.sureness} confidence. Scores run from {inputs.scale}. The candidate wins "
        f"{counted(found.wins, 'task')}, loses {found.losses:,} and ties {found.ties:,}."
    )
    decision = [] if found.in_sorted_order else _DECISIONS[found.verdict]
    return Page(
        "Comparison",
        headline(inputs, found),
        [Figure("Candidate less baseline", difference, (-reach, reach), note, mark=0)],
        [*decision, *advice(inputs, found)][:3],
        list(_badges(inputs, found)),
        _listings(inputs, found),
        f"{counted(found.tasks, 'task')} that both ran",
    )


def _reference_lines(inputs: CompareInputs) -> list[Rule]:
    rules = [Rule("no difference", 0)]
    if margin := inputs.margin:
        rules += [Rule("margin", margin, "y", "bound", 1), Rule("", -margin, "y", "bound", 1)]
    if inputs.benchmark:
        rules.append(Rule("truth", np.diff(inputs.benchmark.true_scores)[0], "y", "exact", 2))
    return rules


def _difference(inputs: CompareInputs, found: Comparison) -> Plot:
    point = interval_series(inputs, "", [0], [found.difference], "points")
    names = [found.candidate.agent]
    return Plot("The difference", "", _DIFFERENCE, [point], _reference_lines(inputs), x_names=names)


def _sequence(inputs: CompareInputs) -> Plot:
    differences = shuffled_differences(inputs)
    looks = thinned(len(differences) + 1, _LOOKS + 1)[1:]
    intervals = [difference_interval(inputs, differences[:look]) for look in looks]
    path = interval_series(inputs, "mean so far", looks, intervals, "line")
    seen = f"{inputs.unit_noun}s, in a random order"
    return Plot("The difference, look by look", seen, _DIFFERENCE, [path], _reference_lines(inputs))


def panels(inputs: CompareInputs, found: Comparison) -> Iterator[Plot]:
    yield _sequence(inputs) if inputs.sequential else _difference(inputs, found)
    counts = Series("", range(3), [found.losses, found.ties, found.wins], "measured", "bars")
    names = ["worse", "the same", "better"]
    yield Plot("Task by task", "the candidate did", "tasks", [counts], x_names=names)


def stopping_panel(inputs: CompareInputs, methods: Sequence[Stopping], equal: bool) -> Plot:
    seen = thinned(inputs.tasks, 100) + 1
    shares = [100 * np.searchsorted(np.sort(m.stops), seen, "right") / inputs.runs for m in methods]
    series = [
        Series(methods[0].method, seen[-1:], shares[0][-1:], "measured", "points"),
        *(Series(methods[later].method, seen, shares[later], "measured") for later in (1, 2)),
    ]
    promised = Rule("the most that was promised", 100 * (1 - inputs.confidence), kind="bound")
    return Plot(
        f"Evaluations that have declared a {'false ' * equal}difference",
        "tasks run",
        f"% of {inputs.runs:,} evaluations",
        series,
        [promised] * equal,
    )
