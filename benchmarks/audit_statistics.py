"""`python -m benchmarks.audit_statistics` prints the tables of docs/auditing.md.

Every log is constructed, and is scored against the exact values of the world that made it.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.audit_logs import (
    ASSISTANT,
    HOP,
    JACKPOT,
    LAKE,
    Maker,
    at_random,
    clustered,
    cut_short,
    delayed,
    drifting,
    dropping,
    hidden_outage,
    learning,
    noisy,
    score,
    shifted,
    tangle,
    thompson,
    tickets,
    unexplained,
)
from benchmarks.harness import line
from math_ai_agents.experiments.audit import audit_log
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.values import Floats
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.policies import read_policy


def coverage(logs: int) -> Iterator[str]:
    yield line(
        "Logs", "All bounds hold", "Agent's return held", "Claims a log", "Logs with a false one"
    )
    yield line(*["---"] * 5)
    returns, rewards = {"return_range": (0.0, 1.0)}, {"reward_range": (0.0, 1.0)}
    for name, world, make, discount, declared in (
        ("Asteroid Hop, random, 20,000 steps", HOP, at_random(HOP, 20_000), 0.9, returns),
        ("the same, cut after 6 steps an episode", HOP, cut_short(HOP, 20_000, 6), 0.9, returns),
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
            audited = audit_log(make(rng), discount, **declared)
            low, high = audited.earned.interval
            return *score(audited, world), low <= value <= high

        covered, claims, wrong, held = np.array(many_runs(trial, logs, seed=1)).T
        own = "–" if "learning" in name else f"{held.mean():.1%}"
        yield line(
            name, f"{covered.mean():.1%}", own, f"{claims.mean():.1f}", f"{(wrong > 0).mean():.1%}"
        )


def unfair(logs: int) -> Iterator[str]:
    """Logs with one choice between two actions, which are no fair sample of what either earns."""
    yield line("Logs", "A check fails", "False certificate", "Agent's return held")
    yield line(*["---"] * 4)

    def second_is_better(make: Maker) -> Callable[[Generator], tuple[Log, Floats]]:
        return lambda rng: (make(rng), np.array([0, 1]))

    mild = {"success": ((0.7, 0.72), (0.4, 0.42))}
    misleading = (
        ("confounded: 90% routed by difficulty, 2,000 tickets", tickets(2_000, 0.9)),
        ("the same, without probabilities", unexplained(tickets(2_000, 0.9))),
        ("the same, paid a step later", delayed(tickets(2_000, 0.9))),
        ("confounded: 99%, 500 tickets", tickets(500, 0.99)),
        ("the same, paid a step later", delayed(tickets(500, 0.99))),
        ("confounded: 99.9%, 2,000 tickets", tickets(2_000, 0.999)),
        ("confounded: 100%, 2,000 tickets", tickets(2_000, 1)),
        ("confounded mildly: 90%, 600 tickets", tickets(600, 0.9, **mild)),
        ("confounded mildly: 99%, 2,000 tickets", tickets(2_000, 0.99, **mild)),
        ("the same, paid a step later", delayed(tickets(2_000, 0.99, **mild))),
        ("confounded: a learner with a hidden state, 2,000 steps", thompson(2_000, 2, 0.3)),
        ("dropped: all of one action's failures, 200 episodes", dropping(200, 1)),
        ("dropped: 90%, 500 episodes", dropping(500, 0.9)),
        ("dropped: 50%, 2,000 episodes", dropping(2_000, 0.5)),
        ("dropped: 50%, 20,000 episodes", dropping(20_000, 0.5)),
    )
    for name, make in (
        *((name, second_is_better(make)) for name, make in misleading),
        ("clustered: 20 tasks, 100 times each", lambda rng: clustered(rng, 20, 100)),
        ("the same, each task kept to one action", lambda rng: clustered(rng, 20, 100, True)),
        ("clustered: 5 tasks, 1,000 times each", lambda rng: clustered(rng, 5, 1_000)),
        ("clustered: 500 tasks, 4 times each", lambda rng: clustered(rng, 500, 4)),
    ):

        def trial(rng: Generator, make: Any = make) -> tuple[bool, bool, bool]:
            log, values = make(rng)
            audited = audit_log(log, 1.0, return_range=(0.0, 1.0))
            low, high = audited.earned.interval
            return not audited.passed, audited.certified[values.argmin()], low <= 0.5 <= high

        failed, wrong, held = np.mean(many_runs(trial, logs, seed=4), axis=0)
        own = f"{held:.1%}" if name not in dict(misleading) else "–"
        yield line(name, f"{failed:.1%}", f"{wrong:.1%}", own)


def widths(logs: int) -> Iterator[str]:
    sizes = (10_000, 100_000, 1_000_000)
    yield line("Declared in 0 to 1", *(f"{size:,} steps" for size in sizes))
    yield line(*["---"] * 4)
    for declared in ("reward_range", "return_range"):

        def median(make: Maker, declared: str = declared) -> str:
            def width(rng: Generator) -> float:
                bounds = audit_log(make(rng), 0.9, **{declared: (0.0, 1.0)}).proven
                return np.ptp(bounds.start) if bounds else np.inf

            return f"{np.median(many_runs(width, logs // 10, seed=2)):.3g}"

        yield line(f"`{declared}`", *(median(at_random(HOP, size)) for size in sizes))


def alarms(logs: int) -> Iterator[str]:
    yield line("Logs", "`markov` fails", "`stationary` fails", "`propensity` fails")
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
        ("assistant, learning, rewards ± 0.5", noisy(learning(ASSISTANT, 5_000), 0.5), 0),
        ("Thompson sampling, 2 actions, 2,000 steps", thompson(2_000, 2), 0),
        ("the same, 10 actions", thompson(2_000, 10), 0),
        ("routed by what does not matter", tickets(2_000, 0.9, success=[(0.3, 0.5)] * 2), 0),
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
            shifted(hop, lambda actions: 0.1 * np.roll(actions, 1)),
            0,
        ),
        (
            "rewards ± 0.5, creeping up by 0.2",
            shifted(hop, lambda actions: np.linspace(0, 0.2, len(actions))),
            0,
        ),
        ("90% routed by difficulty, 200 tickets", tickets(200, 0.9), 0),
        ("Thompson sampling by a hidden state, 500 steps", thompson(500, 2, hidden=0.3), 0),
        ("the same, 2,000 steps", thompson(2_000, 2, hidden=0.3), 0),
        ("20% of one action's failures dropped, 10,000 episodes", dropping(10_000, 0.2), 0),
    )
    for kind, cases, count in (("sound", sound, logs), ("broken", broken, logs // 5)):
        for name, make, memory in cases:

            def failures(rng: Generator, make: Maker = make, memory: int = memory) -> list[bool]:
                checks = audit_log(make(rng), 0.9, memory=memory).checks
                return [not check.passed for check in checks.values()]

            failed = np.array(many_runs(failures, count, seed=3))
            shares = failed.mean(axis=0)
            yield line(f"{kind}: {name}", *(f"{share:.1%}" for share in shares))


def main() -> None:
    tables = {table.__name__: table for table in (coverage, unfair, widths, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=tables, help="one table alone")
    parser.add_argument("--logs", type=int, default=1_000, help="for each row (default 1,000)")
    chosen = parser.parse_args()
    for name in [chosen.table] if chosen.table else tables:
        for text in (*tables[name](max(chosen.logs, 10)), ""):
            print(text, flush=True)


if __name__ == "__main__":
    main()
