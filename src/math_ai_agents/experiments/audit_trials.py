"""Awkward logs from known worlds, to try an audit on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from math_ai_agents.compiled import compiled
from math_ai_agents.values import Floats, Label
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.log import STEP_TYPES
from math_ai_agents.worlds.sampler import Sampler, make_sampler, reset, step
from math_ai_agents.worlds.world import World


@compiled
def _q_learning(
    sampler: Sampler,
    rng: Generator,
    exploration: float,
    max_steps: int,
    out: Experience,
    probability: Floats,
) -> None:
    first, state, left = sampler.first_pair, 0, 0
    values, visits = np.zeros(first[-1]), np.zeros(first[-1])
    for now in range(len(out.state)):
        if left == 0:
            state, left = reset(sampler, rng), max_steps
        choices = first[state + 1] - first[state]
        here = values[first[state] : first[state + 1]]
        greedy = np.flatnonzero(here == here.max())
        pair = first[state] + int(rng.random() * choices)
        if rng.random() >= exploration:
            pair = first[state] + greedy[int(rng.random() * len(greedy))]
        probability[now] = exploration / choices
        probability[now] += (1 - exploration) * (values[pair] == here.max()) / len(greedy)
        next_state, reward, terminated = step(sampler, pair, rng)
        later = 0.0 if terminated else values[first[next_state] : first[next_state + 1]].max()
        visits[pair] += 1
        values[pair] += (reward + 0.9 * later - values[pair]) / visits[pair] ** 0.7
        left = 0 if terminated else left - 1
        out.state[now], out.action[now], out.reward[now] = state, sampler.pair_action[pair], reward
        out.next_state[now], out.terminated[now] = next_state, terminated
        out.truncated[now], state = left == 0, next_state


def learning_log(
    world: World, steps: int, rng: Generator, exploration: float = 0.1, max_steps: int = 200
) -> Log:
    """The log of a Q-learner, whose counts depend on its luck. It drops what disappoints it."""
    out = Experience._make(np.empty(steps, kind) for kind in STEP_TYPES)
    probability = np.empty(steps)
    _q_learning(make_sampler(world), rng, float(exploration), max_steps, out, probability)
    return Log.from_experience(world.states, world.actions, out, probability, played=True)


def blurred(log: Log, seen_as: Mapping[Label, Label]) -> Log:
    """The log as it would be if some states were recorded under other states' names."""
    names = [seen_as.get(name, name) for name in log.states]
    kept = list(dict.fromkeys(names))
    position = np.array([kept.index(name) for name in names], np.int32)
    renamed = {name: position[log.steps[name]] for name in ("state", "next_state")}
    return replace(log, states=kept, steps=log.steps | renamed, path=None, played=False)


def one_after_another(*logs: Log) -> Log:
    """Logs with the same states and actions, as one."""
    shared = set.intersection(*(set(log.steps) for log in logs)) - {"task", "row"}
    steps = {name: np.concatenate([log.steps[name] for log in logs]) for name in shared}
    return Log(logs[0].states, logs[0].actions, steps, played=all(log.played for log in logs))


def ticket_log(
    rng: Generator,
    tickets: int,
    lean: float = 0.9,
    success: ArrayLike = ((0.9, 0.95), (0.15, 0.4)),
) -> Log:
    """A router that sends each ticket to a `small` or a `large` model, by a state that it hides.

    Half of the tickets are hard. With chance `lean`, a hard one goes to `large` and an easy one to
    `small`. `success` is [easy or hard][small or large] -> the chance that the ticket is solved.
    """
    hard, as_meant = rng.integers(2, size=tickets), rng.random(tickets) < lean
    action = np.where(as_meant, hard, 1 - hard)
    solved, ticket = rng.random(tickets) < np.array(success)[hard, action], np.zeros(tickets, int)
    steps = Experience(ticket, action, solved.astype(float), ticket + 1, ticket == 0, ticket != 0)
    probability = np.where(as_meant, lean, 1 - lean)
    return Log.from_experience(("ticket", "closed"), ("small", "large"), steps, probability)
