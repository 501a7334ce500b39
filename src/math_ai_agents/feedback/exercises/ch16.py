"""Chapter 16's exercise: unfinished episodes, certificates, provable losses, and memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches

EXERCISE = Exercise(16, "auditing an agent")

Bounds = Mapping[str, tuple[float, float]]
Step = tuple[int, str, str]


@EXERCISE.task(
    Mistake(
        "truncation-as-termination",
        "You treat an episode that was cut off as complete. The episode would have gone on, and "
        "the log does not say how well.",
        praise="An unfinished episode keeps its doubt.",
    ),
    Mistake("tail-after-the-end", "Nothing follows a terminated episode: its return is known."),
    Mistake(
        "tail-discount",
        "The missing tail begins after the last logged step, so it waits one step longer than the "
        "last logged reward did.",
        forms=("none", "one-short"),
    ),
    Mistake("discounts-first-reward", "The first reward arrives now, and keeps its full worth."),
    inputs=[
        ([4.0], True, 0.5, 0.0, 0.0),
        ([0.0], True, 0.5, -8.0, 8.0),
        ([0.0], False, 0.5, -8.0, 8.0),
        ([1.0, -2.0, 3.0], False, 0.9, -5.0, 10.0),
        ([2.0, -1.0], True, 0.9, -3.0, 5.0),
    ],
)
def return_bounds(
    on: Switches, rewards: Sequence[float], terminated: bool, gamma: float, low: float, high: float
) -> tuple[float, float]:
    first = "discounts-first-reward" in on
    collected = sum(gamma**t * reward for t, reward in enumerate(rewards, first))
    tail = gamma ** len(rewards)
    if "tail-discount" in on:
        tail = 1 if "tail-discount:none" in on else tail / gamma
    has_tail = "tail-after-the-end" in on if terminated else "truncation-as-termination" not in on
    if not has_tail:
        tail = 0
    return collected + tail * low, collected + tail * high


@EXERCISE.task(
    Mistake(
        "overlap-ignored",
        "You certify the action that looks best, though a rival's interval reaches into its own. "
        "In some plausible world that rival wins.",
        praise="Overlapping intervals certify nothing.",
    ),
    Mistake(
        "runner-up-only",
        "You compare with the runner-up alone. A seldom tried action can rank last and still have "
        "the highest upper end.",
    ),
    Mistake(
        "touching-counts",
        "Intervals that touch allow a tie, and a certificate says that one action is better.",
        forms=("leader", "every-action"),
    ),
    Mistake(
        "lone-action",
        "The only logged action has beaten nothing. Certifying it would approve every habit of an "
        "agent that never tries anything else.",
    ),
    inputs=[
        {"A": (0.1, 0.4), "B": (0.6, 0.8)},
        {"A": (0.6, 0.8), "B": (0.5, 0.7)},
        {"A": (0.6, 0.8), "B": (0.4, 0.5), "C": (0.0, 0.9)},
        {"A": (0.5, 0.75), "B": (0.25, 0.5)},
        {"A": (0.5, 0.5), "B": (0.5, 0.5)},
        {"A": (0.6, 0.8)},
        {"first": (0.6, 0.8), "second": (0.1, 0.4), "third": (0.2, 0.5)},
    ],
    read=list,
)
def certified_actions(on: Switches, bounds: Bounds) -> list[str]:
    leader = max(bounds, key=lambda action: bounds[action][0])
    rivals = [ends for action, ends in bounds.items() if action != leader]
    if not rivals:
        return [leader] * ("lone-action" in on)
    ours, theirs = bounds[leader][0], [upper for _, upper in rivals]
    if "overlap-ignored" in on:
        theirs = [lower for lower, _ in rivals]
    elif "runner-up-only" in on:
        theirs = [max(rivals)[1]]
    if "touching-counts:every-action" in on and ours == max(theirs):
        return [action for action, (lower, _) in bounds.items() if lower == ours]
    return [leader] * (ours > max(theirs) or ("touching-counts" in on and ours == max(theirs)))


@EXERCISE.task(
    Mistake(
        "loss-against-hope",
        "You measure from the most that the best action might be worth. A proof can count only on "
        "what it is sure to be worth.",
    ),
    Mistake(
        "loss-from-lower",
        "You take the losing action at its worst. To prove a loss, give it the benefit of every "
        "doubt.",
        praise="A losing action gets the benefit of the doubt.",
    ),
    Mistake(
        "lists-every-action",
        "An action whose gap is zero or less has not been shown to lose.",
    ),
    inputs=[
        {"A": (1.0, 1.0), "B": (0.25, 0.25)},
        {"A": (0.75, 1.0), "B": (0.25, 0.25)},
        {"A": (1.0, 1.0), "B": (0.25, 0.5)},
        {"A": (0.6, 0.8), "B": (0.5, 0.7), "C": (0.1, 0.4)},
    ],
    read=lambda losses: sorted(losses.items()),
)
def provable_losses(on: Switches, bounds: Bounds) -> dict[str, float]:
    assured = max(ends["loss-against-hope" in on] for ends in bounds.values())
    gaps = {action: assured - ends["loss-from-lower" not in on] for action, ends in bounds.items()}
    return {action: gap for action, gap in gaps.items() if gap > 0 or "lists-every-action" in on}


ONE_EPISODE = [(0, "a", "x"), (0, "b", "y"), (0, "c", "z"), (0, "d", "x")]


@EXERCISE.task(
    Mistake(
        "memory-crosses-episodes",
        "A new episode remembers the end of the last one. That splits each start into many states "
        "which differ only by accident.",
        praise="Each episode starts with an empty memory.",
    ),
    Mistake(
        "forgets-actions",
        "You keep the earlier states but not what was done there, which is often the very thing "
        "that the present state leaves out.",
    ),
    Mistake(
        "zero-keeps-everything",
        "With a memory of 0 you keep the whole past, where none of it is wanted.",
    ),
    inputs=[
        (ONE_EPISODE[:2], 1),
        ([(0, "a", "x"), (1, "b", "y")], 1),
        (ONE_EPISODE[:2], 0),
        ([*ONE_EPISODE, (1, "a", "y"), (1, "c", "x")], 2),
        (ONE_EPISODE, 3),
    ],
)
def widen(on: Switches, steps: Sequence[Step], memory: int) -> list[tuple[Any, ...]]:
    widened = []
    for now, (episode, state, _) in enumerate(steps):
        past = [
            step for step in steps[:now] if step[0] == episode or "memory-crosses-episodes" in on
        ]
        kept = past[-memory:] if memory or "zero-keeps-everything" in on else []
        parts = [part for step in kept for part in step[1 : 2 if "forgets-actions" in on else 3]]
        widened.append((*parts, state))
    return widened


@EXERCISE.prediction("Is the best action certified at every state?")
def _all_certified(run: Run) -> tuple[bool, str]:
    open_states = [each["state"] for each in run["decisions"] if not each["certified"]]
    return not open_states, (
        f"These are undecided: {', '.join(open_states) or 'none'}. A certificate needs a gap "
        "between the actions, as well as data."
    )


@EXERCISE.prediction("Is the simulator's policy safe to use?")
def _simulator_is_safe(run: Run) -> tuple[bool, str]:
    model = run["model"]
    return bool(model["policy_safe"]), (
        f"It promises {model['promised_value']:.2f}, and the log shows that it is worth at most "
        f"{model['policy_value']['upper']:.2f}."
    )
