"""`python -m benchmarks.audit_statistics` prints the tables of docs/auditing.md.

Every log is constructed, and is scored against the exact values of the world that made it.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from benchmarks.__main__ import line
from math_ai_agents import World, load_world
from math_ai_agents.experiments.audit import audit
from math_ai_agents.experiments.audit_trials import (
    blurred,
    learning_log,
    one_after_another,
    score,
    with_noise,
)
from math_ai_agents.experiments.log_size import played
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.sampler import joined, make_sampler, play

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
    return lambda rng: played(world, sampler, policy, steps, rng)


def cut_short(world: World, steps: int, max_steps: int) -> Maker:
    sampler, policy = make_sampler(world), read_policy(world, "uniform")
    return lambda rng: Log.from_experience(
        world.states, world.actions, play(sampler, policy, rng, steps=steps, max_steps=max_steps)
    )


def learning(world: World, steps: int, exploration: float = 0.1) -> Maker:
    return lambda rng: learning_log(world, steps, rng, exploration)


def noisy(make: Maker, size: float) -> Maker:
    return lambda rng: with_noise(make(rng), size, rng)


def coverage(logs: int) -> Iterator[str]:
    yield line(
        "Logs", "All bounds hold", "Agent's return held", "Claims a log", "Logs with a false one"
    )
    yield line(*["---"] * 5)
    returns, rewards = {"return_range": (0.0, 1.0)}, {"reward_range": (0.0, 1.0)}
    for name, world, make, discount, declared in (
        ("Asteroid Hop, random, 20,000 steps", HOP, at_random(HOP, 20_000), 0.9, returns),
        ("the same, cut after 6 steps a game", HOP, cut_short(HOP, 20_000, 6), 0.9, returns),
        (
            "assistant, learning, 5,000 steps",
            ASSISTANT,
            learning(ASSISTANT, 5_000, 0.3),
            0.95,
            {"return_range": (-1.0, 1.0)},
        ),
        (
            "assistant, random, rewards ± 0.5",
            ASSISTANT,
            noisy(at_random(ASSISTANT, 20_000), 0.5),
            0.5,
            {"reward_range": (-1.5, 1.5)},
        ),
        (
            "1,000 paid once in 1,000, random, 1,000 steps",
            JACKPOT,
            at_random(JACKPOT, 1_000),
            0.9,
            {"return_range": (0.0, 1000.0)},
        ),
        (
            "30 random states, learning, 5,000 steps",
            tangle(30, 3, 4),
            learning(tangle(30, 3, 4), 5_000),
            0.5,
            rewards,
        ),
        ("FrozenLake, random, discount 1", LAKE, at_random(LAKE, 10_000), 1.0, returns),
    ):
        value = world.start @ policy_values(world, read_policy(world, "uniform"), discount)

        def trial(rng, world=world, make=make, discount=discount, declared=declared, value=value):
            audited = audit(make(rng), discount, **declared)
            low, high = audited.earned.interval
            return *score(audited, world), low <= value <= high

        covered, claims, wrong, held = np.array(many_runs(trial, logs, seed=1)).T
        own = "–" if "learning" in name else f"{held.mean():.1%}"
        yield line(
            name, f"{covered.mean():.1%}", own, f"{claims.mean():.1f}", f"{(wrong > 0).mean():.1%}"
        )


def widths(logs: int) -> Iterator[str]:
    sizes = (10_000, 100_000, 1_000_000)
    yield line("Declared in 0 to 1", *(f"{size:,} steps" for size in sizes))
    yield line(*["---"] * 4)
    for declared in ("reward_range", "return_range"):

        def median(make: Maker, declared: str = declared) -> str:
            def width(rng: Generator) -> float:
                bounds = audit(make(rng), 0.9, **{declared: (0.0, 1.0)}).proven
                return np.ptp(bounds.start) if bounds else np.inf

            return f"{np.median(many_runs(width, logs // 10, seed=2)):.3g}"

        yield line(f"`{declared}`", *(median(at_random(HOP, size)) for size in sizes))


def drifting(steps: int, later: float, share: float = 0.5) -> Maker:
    changed = load_world({"name": "asteroid-hop", "options": {"jump_probability": later}})
    parts = at_random(HOP, round(steps * (1 - share))), at_random(changed, round(steps * share))
    return lambda rng: one_after_another(*(make(rng) for make in parts))


def hidden_outage(steps: int) -> Maker:
    make = at_random(ASSISTANT, steps)
    return lambda rng: blurred(make(rng), {"outage": "error"})


def shifted(make: Maker, shift: Callable[..., np.ndarray]) -> Maker:
    def log(rng: Generator) -> Log:
        plain = with_noise(make(rng), 0.5, rng)
        steps = joined(plain.experience())
        return replace(
            plain, batches=[steps._replace(reward=steps.reward + shift(steps))._asdict()]
        )

    return log


def alarms(logs: int) -> Iterator[str]:
    yield line("Logs", "`markov` fails", "`stationary` fails", "Either")
    yield line(*["---"] * 4)
    hop, big = at_random(HOP, 10_000), tangle(500, 4, 3)
    sound = (
        ("Asteroid Hop, random, 200 steps", at_random(HOP, 200), 0),
        ("Asteroid Hop, random, 10,000 steps", hop, 0),
        ("the same, rewards ± 0.5", noisy(hop, 0.5), 0),
        ("the same, `memory` 2", noisy(hop, 0.5), 2),
        ("Asteroid Hop, learning", learning(HOP, 10_000), 0),
        ("FrozenLake, learning", learning(LAKE, 10_000, 0.3), 0),
        ("500 random states, random, 20,000 steps", at_random(big, 20_000), 0),
        ("the same, learning", learning(big, 20_000, 0.02), 0),
        ("outage logged as error, `memory` 1", hidden_outage(2_000), 1),
    )
    broken = (
        ("outage logged as error, 500 steps", hidden_outage(500), 0),
        ("the same, 2,000 steps", hidden_outage(2_000), 0),
        ("JUMP falls to 0.5 half-way, 10,000 steps", drifting(10_000, 0.5), 0),
        ("the same, 20,000 steps", drifting(20_000, 0.5), 0),
        ("JUMP falls to 0.4 in the last tenth, 10,000 steps", drifting(10_000, 0.4, 0.1), 0),
        (
            "rewards ± 0.5, 0.1 more after a JUMP",
            shifted(hop, lambda s: 0.1 * np.roll(s.action, 1)),
            0,
        ),
        (
            "rewards ± 0.5, creeping up by 0.2",
            shifted(hop, lambda s: np.linspace(0, 0.2, len(s.state))),
            0,
        ),
    )
    for kind, cases, count in (("sound", sound, logs), ("broken", broken, logs // 5)):
        for name, make, memory in cases:

            def failures(rng: Generator, make: Maker = make, memory: int = memory) -> list[bool]:
                checks = audit(make(rng), 0.9, memory=memory).checks
                return [not check.passed for check in checks.values()]

            failed = np.array(many_runs(failures, count, seed=3))
            shares = (*failed.mean(axis=0), failed.any(axis=1).mean())
            yield line(f"{kind}: {name}", *(f"{share:.1%}" for share in shares))


def main() -> None:
    tables = {table.__name__: table for table in (coverage, widths, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=tables, help="one table alone")
    parser.add_argument("--logs", type=int, default=1_000, help="for each row (default 1,000)")
    chosen = parser.parse_args()
    for name in [chosen.table] if chosen.table else tables:
        for text in (*tables[name](max(chosen.logs, 10)), ""):
            print(text, flush=True)


if __name__ == "__main__":
    main()
