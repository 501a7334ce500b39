"""Constructed logs, sound and broken, and scoring an audit against exact values."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from math_ai_agents import World, load_world, solve
from math_ai_agents.chapters.ch13_model_from_logs.experiment import played
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.experiments.audit_trials import (
    blurred,
    learning_log,
    one_after_another,
    ticket_log,
)
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.building import from_columns, from_outcomes
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.sampler import joined, make_sampler, play

SLACK = 1e-8  # the exact values are only this exact
Maker = Callable[[Generator], Log]
HOP, ASSISTANT = load_world("asteroid-hop"), load_world("tool-assistant")
LAKE = load_world("gymnasium:FrozenLake-v1")
JACKPOT = from_outcomes(
    [
        ("s", "sure", "end", 1.0, 0.5, True),
        ("s", "gamble", "end", 0.999, 0.0, True),
        ("s", "gamble", "end", 0.001, 1000.0, True),
    ]
)


@cache
def tangle(states: int, actions: int, branches: int) -> World:
    """Random successors and chances, rewards in 0 to 1, and a step in twenty that ends the game."""
    rng = np.random.default_rng(states)
    return from_outcomes(
        (state, action, int(arrival), chance, rng.random(), rng.random() < 0.05)
        for state in range(states)
        for action in range(actions)
        for arrival, chance in zip(
            rng.choice(states, branches, replace=False), rng.dirichlet([1] * branches), strict=True
        )
    )


def at_random(world: World, steps: int) -> Maker:
    sampler, policy = make_sampler(world), read_policy(world, "uniform")
    chance = 1 / np.diff(world.first_pair).clip(1)

    def log(rng: Generator) -> Log:
        taken = joined(played(world, sampler, policy, steps, rng).experience())
        return Log.from_experience(world.states, world.actions, taken, chance[taken.state])

    return log


def cut_short(world: World, steps: int, max_steps: int) -> Maker:
    sampler, policy = make_sampler(world), read_policy(world, "uniform")
    return lambda rng: Log.from_experience(
        world.states,
        world.actions,
        play(sampler, policy, rng, steps=steps, max_steps=max_steps),
        played=True,
    )


def learning(world: World, steps: int, exploration: float = 0.1) -> Maker:
    """As a file would bring it: only its probabilities vouch for it."""
    return lambda rng: replace(learning_log(world, steps, rng, exploration), played=False)


def noisy(make: Maker, size: float) -> Maker:
    return lambda rng: with_noise(make(rng), size, rng)


def with_noise(log: Log, size: float, rng: Generator) -> Log:
    """Each reward moved by a uniform number within ± `size`, which leaves every value as it was."""
    reward = log.steps["reward"] + rng.uniform(-size, size, log.n_steps)
    return replace(log, steps=log.steps | {"reward": reward})


def without_probabilities(log: Log) -> Log:
    return replace(log, steps={k: v for k, v in log.steps.items() if k != "action_probability"})


def pulls(action: Ints, reward: Floats, probability: Floats, task: Ints | None = None) -> Log:
    """A log of one-step episodes from one state."""
    state = np.zeros(len(action), int)
    steps = Experience(state, action, reward, state + 1, state == 0, state != 0)
    return Log.from_experience(("s", "end"), range(action.max() + 1), steps, probability, task=task)


def tickets(count: int, lean: float, **options: Any) -> Maker:
    return lambda rng: ticket_log(rng, count, lean, **options)


def unexplained(make: Maker) -> Maker:
    return lambda rng: without_probabilities(make(rng))


def delayed(make: Maker) -> Maker:
    """The reward comes a step after the choice, from a state that only names the action."""

    def log(rng: Generator) -> Log:
        made = make(rng)
        steps, probability = joined(made.experience()), made.steps["action_probability"]
        zero, waiting = 0 * steps.action, 2 + steps.action
        first = zero, steps.action, zero, waiting, zero, zero, probability
        second = waiting, zero, steps.reward, zero + 1, zero + 1, zero, zero + 1
        *columns, probability = (
            np.column_stack(two).ravel() for two in zip(first, second, strict=True)
        )
        steps = Experience(*columns[:4], columns[4] > 0, columns[5] > 0)
        return Log.from_experience(range(4), range(2), steps, probability)

    return log


def dropping(count: int, lost: float) -> Maker:
    """Action 0 pays 0.5 and action 1 pays 0.6, but some of action 0's failures go unlogged."""

    def log(rng: Generator) -> Log:
        action = rng.integers(2, size=count)
        reward = rng.random(count) < 0.5 + 0.1 * action
        kept = reward | (action == 1) | (rng.random(count) >= lost)
        return pulls(action[kept], reward[kept] * 1.0, np.full(kept.sum(), 0.5))

    return log


def thompson(count: int, arms: int, hidden: float = 0.0) -> Maker:
    """A learner whose probabilities are its estimated chances that each action is the best.

    With `hidden`, it learns two unlogged kinds of case apart. The second pays that much more, and
    favours the first action, though by less: on average the last is still the best.
    """

    def log(rng: Generator) -> Log:
        pays = np.array([np.linspace(0.2, 0.5, arms), np.linspace(0.5, 0.3, arms) + hidden])
        tally, batches = np.ones((2, 2, arms)), []
        for _ in range(count // 50):
            best = rng.beta(*tally[::-1], size=(200, 2, arms)).argmax(axis=2)
            chances = (np.eye(arms)[best].sum(axis=0) + 0.01) / (200 + 0.01 * arms)
            kind = rng.integers(1 + (hidden > 0), size=50)
            action = (rng.random((50, 1)) > chances.cumsum(axis=1)[kind, :-1]).sum(axis=1)
            reward = (rng.random(50) < pays[kind, action]).astype(int)
            np.add.at(tally, (reward, kind, action), 1)
            batches.append((action, reward * 1.0, chances[kind, action]))
        return pulls(*map(np.concatenate, zip(*batches, strict=True)))

    return log


def clustered(
    rng: Generator, tasks: int, repeats: int, by_task: bool = False
) -> tuple[Log, Floats]:
    """A log sorted by task, and each action's value on its tasks. On new ones, both have 0.5.

    With `by_task`, half of the tasks always get one action, and half the other.
    """
    pays, task = rng.beta(0.7, 0.7, (tasks, 2)), np.repeat(np.arange(tasks), repeats)
    action = task % 2 if by_task else rng.integers(2, size=len(task))
    reward = (rng.random(len(task)) < pays[task, action]) * 1.0
    return pulls(action, reward, np.full(len(task), 0.5), task), pays.mean(axis=0)


def drifting(steps: int, later: float, share: float = 0.5) -> Maker:
    changed = load_world({"name": "asteroid-hop", "options": {"jump_probability": later}})
    parts = at_random(HOP, round(steps * (1 - share))), at_random(changed, round(steps * share))
    return lambda rng: one_after_another(*(make(rng) for make in parts))


def hidden_outage(steps: int) -> Maker:
    make = at_random(ASSISTANT, steps)
    return lambda rng: blurred(make(rng), {"outage": "error"})


def shifted(make: Maker, shift: Callable[[Ints], Floats]) -> Maker:
    """Noisy rewards, moved by a function of the column of actions."""

    def log(rng: Generator) -> Log:
        plain = with_noise(make(rng), 0.5, rng)
        reward = plain.steps["reward"] + shift(plain.steps["action"])
        return replace(plain, steps=plain.steps | {"reward": reward})

    return log


class Score(NamedTuple):
    covered: bool  # every bound on a state, an action and the start holds
    certificates: int  # certified actions and proved losses
    wrong: int  # those of them that are false


def score(audited: AuditedLog, world: World) -> Score:
    """Judge an audit of a log that has the world's own positions, whatever its checks said."""
    assert audited.limits, "there is nothing to score without a range"
    seen = audited.counts.seen
    logged = world.pairs_of(seen.pair_state, seen.pair_action)
    allowed = np.isin(np.arange(world.n_pairs), logged) | seen.terminal[world.pair_state]
    kept = allowed[world.outcome_pair]
    pair = world.outcome_pair[kept]
    outcomes = (world.next_state, world.probability, world.reward, world.terminated)
    columns = (world.pair_state[pair], world.pair_action[pair], *(each[kept] for each in outcomes))
    restricted = from_columns(world.states, world.actions, *columns, world.start)  # type: ignore
    exact = solve(restricted, audited.discount, tolerance=SLACK / 10)
    action_values = exact.action_values[restricted.pairs_of(seen.pair_state, seen.pair_action)]
    bounds = audited.bounds or audited.plausible.bounds(audited.discount, audited.limits)
    acted = ~seen.terminal
    covered = all(
        np.all((lower - SLACK <= value) & (value <= upper + SLACK))
        for lower, value, upper in (
            (bounds.start[0], exact.start_value, bounds.start[1]),
            (bounds.lower[acted], exact.values[acted], bounds.upper[acted]),
            (bounds.action_lower, action_values, bounds.action_upper),
        )
    )
    loss = exact.values[seen.pair_state] - action_values
    wrong = (audited.certified & (loss > SLACK)) | (audited.loss > loss + SLACK)
    return Score(covered, int((audited.certified | (audited.loss > 0)).sum()), int(wrong.sum()))
