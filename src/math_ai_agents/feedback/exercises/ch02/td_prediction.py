"""`td_prediction(step, policy, episodes, alpha, gamma)`: TD(0), fed recorded transitions.

The recordings are not episodes of Asteroid Hop. Their rewards are large and uneven, and they end in
states that already have a value, so a learner can be right only by listening to `step`.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from math_ai_agents.feedback.exercise import Function, Mistake, Probe, Runaway, Switches

Transition = tuple[int, float, bool]
Step = Callable[[int, str], Transition]

STATES, GOAL = 11, 10
POLICY = ["JUMP", "THRUST", "JUMP", "JUMP", "THRUST", "JUMP", "JUMP", "JUMP"] + ["THRUST"] * 3
SPARE_STEPS = 200  # answered after a recording has run out, before giving up on the learner


def td_prediction(
    on: Switches, step: Step, policy: Sequence[str], episodes: int, alpha: float, gamma: float
) -> list[float]:
    if "peeks-at-model:never-samples" in on:
        return [gamma ** (GOAL - 1 - state) for state in range(GOAL)] + [0.0]
    values = [0.5 if "nonzero-start:half" in on else float("nonzero-start" in on)] * STATES
    if "nonzero-start:goal" in on:
        values = [0.0] * GOAL + [1.0]
    if "never-learns:never-plays" in on:
        episodes = 0
    state = finished = steps = 0
    fresh, over = list(values), True
    while (steps if "steps-not-episodes" in on else finished) < episodes or (
        "steps-not-episodes:ends-the-episode" in on and not over
    ):
        action = policy[0] if "ignores-policy" in on else policy[state]
        next_state, reward, done = step(state, action)
        if "steps-again" in on:
            reward, done = step(state, action)[1], step(state, action)[2]
        if "result-order" in on:
            reward, done = done, bool(reward)
        if done and "erases-next-state:before-update" in on:
            values[next_state] = 0.0
        _update(on, values, state, (next_state, reward, done), alpha, gamma)
        if done and "erases-next-state:after-update" in on:
            values[next_state] = 0.0
        steps += 1
        over = next_state == GOAL if "ignores-done" in on else done
        finished += over
        if over and ("steps-not-episodes:stops" in on or "one-game-only" in on):
            break
        if over and "table-reset" in on and finished < episodes:
            values = list(fresh)
        if "steps-not-episodes:always-from-start" in on or "never-moves" in on:
            continue
        state = 0 if over and "no-restart" not in on else next_state
    return values


def _update(
    on: Switches, values: list[float], state: int, seen: Transition, alpha: float, gamma: float
) -> None:
    next_state, reward, done = seen
    if "never-learns" in on or (done and "skips-last-step:no-update" in on):
        return
    if "peeks-at-model:own-reward" in on:
        reward = float(next_state == GOAL)
    if done and "skips-last-step:target-zero" in on:
        reward = 0.0
    if "ignores-arguments:gamma" in on or "ignores-arguments:both" in on:
        gamma = 0.9
    if "ignores-arguments:alpha" in on or "ignores-arguments:both" in on:
        alpha = 0.1
    if "discounts-reward:always" in on or ("discounts-reward" in on and not done):
        reward *= gamma
    if "missing-discount" in on:
        gamma = 1.0
    if "missing-step-size:always" in on or (done and "missing-step-size" in on):
        alpha = 1.0

    if "updates-next-state:swapped" in on:
        state, next_state = next_state, state
    ahead = state if "bootstraps-from-itself" in on else next_state
    future = 0.0 if done or "no-bootstrap" in on else gamma * values[ahead]
    if done and "terminal-bootstrap:next-state" in on:
        future = gamma * values[next_state]
    elif done and "terminal-bootstrap:undiscounted" in on:
        future = values[next_state]
    elif done and "terminal-bootstrap:new-episode" in on:
        future = gamma * values[0]
    elif done and "terminal-bootstrap:same-state" in on:
        future = gamma * values[state]
    target = reward + future

    written = read = state
    if "updates-next-state" in on and "updates-next-state:swapped" not in on:
        if done and "updates-next-state:not-at-end" in on:
            next_state = state
        written = next_state
        read = state if "updates-next-state:error-of-state" in on else next_state
        if "updates-next-state:copied" in on:
            read = state
            values[written] = values[state]
    change = alpha * (target - values[read])
    if "not-an-error:adds-target" in on:
        change = alpha * target
    elif "not-an-error:drops-old-value" in on:
        change -= values[read]
    elif "not-an-error:unscaled-old-value" in on:
        change = alpha * target - values[read]
    elif "not-an-error:discounted" in on or (
        "not-an-error:discounted-until-the-end" in on and not done
    ):
        change = alpha * (target - gamma * values[state])
    values[written] += -change if "update-sign" in on else change
    if "integer-table" in on:
        rounding = round if "integer-table:rounded" in on else int
        values[written] = rounding(values[written])


def _replay(recording: Sequence[Transition], alpha: float, gamma: float) -> Probe:
    """A probe whose `step` plays back the recording, and notes what it was asked."""
    episodes = sum(done for _, _, done in recording)

    def attempt(learner: Function, policy: Any) -> dict[str, Any]:
        calls: list[str] = []

        def step(state: int, action: str) -> Transition:
            if len(calls) >= len(recording) + SPARE_STEPS:
                raise Runaway("went on calling step long after the last episode had ended")
            calls.append(f"{state} {action}")
            return recording[len(calls) - 1] if len(calls) <= len(recording) else (GOAL, 0.0, True)

        values = learner(step, policy, episodes, alpha, gamma)
        if isinstance(values, Mapping) and set(values) <= set(range(STATES)):
            values = [values.get(state, 0.0) for state in range(STATES)]
        return {"steps asked for": calls, "values": list(values)}

    def run(learner: Function) -> dict[str, Any]:
        # The contract promises only policy[state]. A learner may take it for a list or a dict,
        # with or without an entry for the goal, so each is offered until one suits.
        for policy in (POLICY, POLICY[:GOAL]):
            for table in (list(policy), dict(enumerate(policy))):
                with suppress(AttributeError, LookupError, TypeError, ValueError):
                    seen = attempt(learner, table)
                    if seen["steps asked for"] and len(seen["values"]) == STATES:
                        return seen
        try:
            return attempt(learner, list(POLICY))
        except AttributeError:  # it wanted a dict, so its real fault shows only with one
            return attempt(learner, dict(enumerate(POLICY)))

    played = ", ".join(f"({state}, {reward:g}, {done})" for state, reward, done in recording)
    return Probe(
        f"episodes={episodes}, alpha={alpha}, gamma={gamma}, and a step that returns {played}", run
    )


def _episode(*moves: tuple[int, float]) -> list[Transition]:
    """One episode from state 0, as (next state, reward) for each step; the last step ends it."""
    return [(state, float(pay), n == len(moves)) for n, (state, pay) in enumerate(moves, 1)]


ONE_STEP = _replay(_episode((10, 1)), 0.5, 0.9)
TWO_STEPS = _replay(_episode((3, 0), (10, 8)), 0.5, 0.5)
UNPAID = _replay(_episode((3, 0), (7, 0), (10, 0)) * 3, 0.5, 0.9)
FROZEN = _replay(_episode((3, 0), (7, 0), (10, 1)) * 3, 0.0, 0.9)
PAID = _replay(_episode((3, 0), (7, 0), (10, 1)) * 3, 0.5, 0.9)
PROBES = [
    ONE_STEP,
    TWO_STEPS,
    _replay(_episode((3, 0), (10, 8)) * 2, 0.5, 0.5),
    _replay(_episode((10, 8)) + _episode((0, 8)), 0.5, 0.5),
    _replay(_episode((4, 16), (10, 8)) + _episode((4, 0)), 0.5, 0.5),
    _replay(_episode((4, 0), (0, 16), (4, 0), (10, 8)), 0.5, 0.5),
    UNPAID,
    FROZEN,
    PAID,
    # A whole step to the goal, which even a table of integers records.
    _replay(_episode((3, 0), (10, 1)) * 2, 1.0, 0.5),
    # The last episode returns to its own states, so it shows a target even if the others are lost.
    _replay(_episode((10, 8)) + _episode((4, 160), (7, 320), (4, 80), (7, 240), (4, 40)), 0.5, 0.5),
    # Many short episodes, so that a learner who counts steps still meets every kind of step.
    _replay(
        _episode((0, 70.5)) * 2 + _episode((2, 31), (0, 53)) * 2 + _episode((2, -90)) * 4, 0.75, 0.8
    ),
    _replay(
        _episode((1, 37), (1, 59), (0, -23), (1, 41))
        + _episode((5, 83), (1, 17), (5, 61))
        + _episode((1, 29), (9, 97), (10, 13))
        + _episode((5, 47)) * 6,
        0.3,
        0.7,
    ),
]


def _values(seen: Sequence[Any], probe: Probe) -> list[float]:
    return [float(value) for value in seen[PROBES.index(probe)]["values"]]


def _ignores_samples(seen: Sequence[Any]) -> bool:
    """It finds value without asking for a step, or in episodes that paid nothing."""
    unpaid, frozen, paid = (_values(seen, each) for each in (UNPAID, FROZEN, PAID))
    if not any(each["steps asked for"] for each in seen):
        return any(paid)
    # Values that were merely started above zero would still answer to the rewards.
    return any(unpaid) and (unpaid == paid or not any(frozen))


def _counts_steps(seen: Sequence[Any]) -> bool:
    """Asked for three episodes of three steps, it takes three steps; for one of two, one."""
    taken = [len(seen[PROBES.index(each)]["steps asked for"]) for each in (TWO_STEPS, PAID)]
    return taken == [1, 3]


MISTAKES = [
    Mistake(
        "peeks-at-model",
        "Your result does not come from the samples. This step samples a different world from "
        "Asteroid Hop, and your values did not follow it. A model-free learner knows only what "
        "step tells it: not the rules, the odds or the rewards.",
        praise="You respect the model-free wall: your values come from the samples alone.",
        forms=("never-samples", "own-reward"),
        sign=_ignores_samples,
        voids_results=True,
    ),
    Mistake(
        "never-learns",
        "Your table comes back just as it started: no update reaches it.",
        forms=("not-stored", "never-plays"),
    ),
    Mistake(
        "terminal-bootstrap",
        "Nothing follows the step that ends an episode, and its next_state means nothing. Your "
        "target there still counts on a future, so value leaks in from an episode that is over. In "
        "Asteroid Hop this hides, because state 10 happens to stay at 0.",
        praise="You handle the terminal step: nothing is added after an episode has ended.",
        forms=("next-state", "undiscounted", "new-episode", "same-state"),
    ),
    Mistake(
        "updates-next-state",
        "A step is evidence about the state that it left. You credit the state where it landed, so "
        "the values sit one step too late and the start never learns from its own moves.",
        praise="Each step updates the state that it left.",
        forms=("itself", "error-of-state", "copied", "not-at-end", "swapped"),
    ),
    Mistake(
        "missing-discount",
        "The next state's value reaches your target at full strength. A reward one step later "
        "should be worth less; without that, every state that reaches the goal in the end drifts "
        "to 1, however far away it is.",
        praise="You discount the next state's value.",
    ),
    Mistake(
        "steps-not-episodes",
        "`episodes` counts whole episodes, each from state 0 until step says done. You counted "
        "steps instead, which in Asteroid Hop is about an eighth of the experience.",
        praise="You play whole episodes, as many as were asked for.",
        forms=("restarts", "stops", "always-from-start", "ends-the-episode"),
        sign=_counts_steps,
    ),
    Mistake("one-game-only", "You learn from one episode and stop, however many were asked for."),
    Mistake(
        "table-reset",
        "Each episode starts from an empty table, so only the last one counts. What one episode "
        "learns must be there for the next to build on.",
    ),
    Mistake(
        "integer-table",
        "Your values are always whole numbers. Every update loses its fraction, so small updates "
        "vanish and the values stay at 0.",
        forms=("truncated", "rounded"),
    ),
    Mistake(
        "skips-last-step",
        "The reward of the step that ends an episode is never learned from. In Asteroid Hop it is "
        "the only one that pays, so every value would stay at 0.",
        forms=("no-update", "target-zero"),
    ),
    Mistake(
        "erases-next-state",
        "When an episode ends you set its next_state's value to 0. That can be any state, so you "
        "wipe out what had been learned about it.",
        forms=("before-update", "after-update"),
    ),
    Mistake(
        "no-bootstrap",
        "While an episode goes on, your target is the reward alone, so a state never hears about "
        "what comes after it, and value cannot travel back from the goal.",
    ),
    Mistake(
        "bootstraps-from-itself",
        "Your target uses the value of the state that you left. What comes later is told by the "
        "state where you landed.",
    ),
    Mistake(
        "not-an-error",
        "An update keeps the old value and moves it part of the way to the target. Yours does not "
        "settle when the value already equals the target.",
        forms=(
            "adds-target",
            "drops-old-value",
            "unscaled-old-value",
            "discounted",
            "discounted-until-the-end",
        ),
    ),
    Mistake("update-sign", "Each update moves the value away from its target, so errors grow."),
    Mistake(
        "missing-step-size",
        "A sample replaces the value outright, so only the latest luck is remembered. The step "
        "size is what averages over many samples, at an episode's last step too.",
        forms=("always", "at-the-end"),
    ),
    Mistake(
        "discounts-reward",
        "The reward of this step arrives now, at full worth; only what comes later is discounted.",
        forms=("always", "before-the-end"),
    ),
    Mistake(
        "ignores-done",
        "Only `done` says that an episode is over. You wait for state 10, but the last next_state "
        "can be any state, so you played on into the next episode.",
    ),
    Mistake(
        "steps-again",
        "You call step afresh for each part of its result. Every call is a new move with its own "
        "luck, so the parts do not belong together.",
    ),
    Mistake(
        "result-order",
        "step returns next_state, reward, done. You take the reward for `done`, and `done` for the "
        "reward.",
    ),
    Mistake(
        "never-moves",
        "You ask for every step from state 0. The next step starts where the last one landed.",
    ),
    Mistake(
        "no-restart",
        "Every episode starts at state 0. Yours start wherever the last one ended.",
    ),
    Mistake(
        "ignores-policy",
        "You keep to one action. The values wanted are the policy's, and it chooses afresh in "
        "every state.",
    ),
    Mistake(
        "nonzero-start",
        "Your values are not 0 before any reward is paid. Every one starts at 0, the goal's too, "
        "and afresh on every call.",
        forms=("goal", "one", "half"),
        sign=lambda seen: any(_values(seen, UNPAID)) and not _ignores_samples(seen),
    ),
    Mistake(
        "ignores-arguments",
        "You use the chapter's 0.1 or 0.9 whatever alpha and gamma are passed in.",
        forms=("gamma", "alpha", "both"),
    ),
]
