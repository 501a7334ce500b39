"""A leaderboard beside `evalstats.compare`, and a million attempts beside pandas."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_of, require
from math_ai_agents import budget, compare, score


def attempts(agents: int, tasks: int, trials: int, spread: float, seed: int) -> pd.DataFrame:
    """Success has the log-odds ability less difficulty, as in item response theory."""
    rng = np.random.default_rng(seed)
    agent, task, trial = np.indices((agents, tasks, trials)).reshape(3, -1)
    odds = np.exp(np.linspace(-spread, spread, agents)[agent] - rng.normal(0, 2, tasks)[task])
    steps = rng.geometric(0.1, len(task))
    return pd.DataFrame(
        {
            "agent": [f"agent-{number}" for number in agent],
            "task": [f"task-{number}" for number in task],
            "trial": trial,
            "score": (rng.random(len(task)) < odds / (1 + odds)).astype(float),
            "steps": steps,
            "cost": steps * 0.01 * (1 + agent),
        }
    )


def leaderboards() -> Iterator[Row]:
    import evalstats

    def peer(frame: pd.DataFrame) -> dict:
        named = frame.rename(columns={"agent": "model", "task": "item", "trial": "run"})
        with warnings.catch_warnings(action="ignore"):
            return evalstats.compare(evalstats.load_from(named), factors="model").to_dict()

    for seed, (trials, spread) in enumerate([(1, 0.7), (1, 1.5), (1, 2.5), (4, 1.5)]):
        frame = attempts(25, 500, trials, spread, seed).drop(columns=["steps", "cost"])
        ours, theirs = best_of(partial(score, frame)), best_of(partial(peer, frame))
        means = frame.groupby("agent")["score"].mean()
        agree = all(np.isclose(a.score.estimate, means[a.agent]) for a in ours.result.agents)
        require(agree, "the scores are not the means")
        found, pairs = sum(pair.separated for pair in ours.result.pairs), theirs.result["pairwise"]
        declared = sum(pair["significant"] for pair in pairs)
        require(found >= declared, f"we separate {found} pairs, and evalstats {declared}")
        yield Row(
            f"Leaderboard: 25 agents, 500 tasks × {trials}, abilities ±{spread}",
            f"evalstats {evalstats.__version__}",
            ours.seconds,
            theirs.seconds,
            10,
            f"pairs separated of 300: {found} and {declared} "
            f"({sum(pair['p_value'] < 0.05 for pair in pairs)} by its p-values)",
        )


SHAPES = {  # agents, tasks and trials; and what each task's name starts with
    "10 agents, 25,000 tasks × 4": (10, 25_000, 4, ""),
    "100 agents, 2,500 tasks × 4": (100, 2_500, 4, ""),
    "4 agents, 2,500 tasks × 100": (4, 2_500, 100, ""),
    "2 agents, 500,000 long names": (2, 500_000, 1, "organisation__repository-main/"),
}


def a_million(shape: str) -> Iterator[Row]:
    def standard_errors(path: Path) -> pd.DataFrame:
        means = pd.read_csv(path).groupby(["agent", "task"])["score"].mean()
        return means.groupby("agent").agg(["mean", "sem"])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "attempts.csv")
        agents, tasks, trials, prefix = SHAPES[shape]
        frame = attempts(agents, tasks, trials, 1, 0)
        frame.assign(task=prefix + frame.task).to_csv(path, index=False)
        theirs = best_of(partial(standard_errors, path))
        for name, work in {
            "score": partial(score, path),
            "compare": partial(compare, path, "agent-0", "agent-1"),
            "budget": partial(budget, path, failure_visible=True),
        }.items():
            yield Row(
                f"`{name}`: a CSV file of {shape}",
                "pandas",
                best_of(work).seconds,
                theirs.seconds,
                None,
                "pandas gives only means and standard errors",
            )


def rows() -> Iterator[Row]:
    for shape in SHAPES:
        yield from a_million(shape)
    yield from leaderboards()
