"""`python -m benchmarks.results_statistics`: how often `score` and `compare` are wrong.

Each setting is evaluated 1,000 times (`--runs`) on constructed results with a known truth.
Of its four agents, two are equal, one is a little behind them, and one is further behind.
With `--files`, it compares the width of the interval with Student's on those results instead.
"""

import argparse
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from math_ai_agents import compare, load_results, score
from math_ai_agents.experiments.constructed_results import Benchmark, ConstructedAgent
from math_ai_agents.methods.approximate_intervals import student_interval, wilson_interval
from math_ai_agents.methods.betting import STAKES, log_wealth
from math_ai_agents.results.by_task import by_agent

TASKS, TRIALS, SCORES = (10, 50, 500), (1, 4, 20), (0.02, 0.5, 0.98)
BEHIND = {"A": 0, "B": 0, "C": 0.1, "D": 0.5}  # as a share of the way to the nearer end
COLUMNS = (
    "Score",
    "Student",
    "Wilson, attempts",
    "Wilson, tasks",
    "Difference",
    "Student, paired",
    "Ranks",
    "Wrong verdict",
    "Wrong at any look",
)


def ever_excluded(differences: np.ndarray, mean: float) -> bool:
    """Whether the sequential interval leaves out `mean` after any number of tasks."""
    higher = log_wealth((differences - mean) / (1 + mean), STAKES[STAKES > 0])
    lower = log_wealth((differences - mean) / (1 - mean), STAKES[STAKES < 0])
    return bool(np.logaddexp(higher, lower).max() >= np.log(2 * 20))


def ranks_hold(board: Iterable[Any], truth: Mapping[str, float]) -> bool:
    """Whether each agent's interval holds every rank that it truly has, or shares in a tie."""
    return all(
        line.rank.best <= 1 + sum(other > truth[line.agent] for other in truth.values())
        and line.rank.worst >= sum(other >= truth[line.agent] for other in truth.values())
        for line in board
    )


def leaderboards(runs: int) -> None:
    """Ties and near ties are where a correction for many pairs is most likely to fail."""
    places = np.arange(25)
    spreads = {"all equal": 0 * places, "0.003 apart": 0.003 * places, "five ties": places // 5 / 8}
    for name, behind in spreads.items():
        truth = {str(place): 0.75 - gap for place, gap in enumerate(behind)}
        benchmark = Benchmark([ConstructedAgent(*each) for each in truth.items()], 500, 1, 0.5)
        rng = np.random.default_rng(0)
        held = [ranks_hold(score(benchmark.results(rng)).agents, truth) for _ in range(runs)]
        print(f"25 agents on 500 tasks, {name}: all ranks hold in {np.mean(held):.1%}.", flush=True)


def one_evaluation(benchmark: Benchmark, rng: np.random.Generator) -> list[bool]:
    """Whether each of COLUMNS happened. Tasks go in as their means, which is all that these use."""
    outcomes, truth = benchmark.outcomes(rng), dict(zip(BEHIND, benchmark.true_scores, strict=True))
    means, tasks = outcomes.mean(axis=2), np.arange(benchmark.tasks)
    agents = np.repeat(list(BEHIND), len(tasks))
    results = load_results(
        {"agent": agents, "task": np.tile(tasks, len(BEHIND)), "score": means.ravel()}
    )
    board, lead = {line.agent: line for line in score(results).agents}, truth["A"] - truth["D"]

    def holds(ends: tuple, value: float) -> bool:
        return bool(ends[0] <= value <= ends[1])

    return [
        truth["A"] in board["A"].score,
        holds(student_interval(means[0], 0.95), truth["A"]),
        holds(wilson_interval(outcomes[0].ravel(), 0.95), truth["A"]),
        holds(wilson_interval(means[0], 0.95), truth["A"]),
        lead in compare(results, "D", "A").difference,
        holds(student_interval(means[0] - means[3], 0.95), lead),
        ranks_hold(board.values(), truth),
        compare(results, "A", "B").verdict != "undecided",
        ever_excluded(means[1] - means[0], 0),
        ever_excluded(means[0] - means[3], lead),
    ]


def median_to_settle(runs: int, rng: np.random.Generator) -> float:
    """63 wins, 16 losses and 421 ties in random orders, looking after every task."""
    differences = np.repeat([1.0, -1, 0], [63, 16, 421])
    rich = [log_wealth(rng.permutation(differences)) >= np.log(20) for _ in range(runs)]
    return float(np.median([path.argmax() + 1 if path.any() else np.inf for path in rich]))


def main(runs: int) -> None:
    print("| Tasks | Trials | True score |", " | ".join(COLUMNS), "|")
    print("|---" * (3 + len(COLUMNS)) + "|")
    for setting, (tasks, trials, top) in enumerate(product(TASKS, TRIALS, SCORES)):
        agents = [ConstructedAgent(a, top - gap * min(top, 1 - top)) for a, gap in BEHIND.items()]
        benchmark, rng = Benchmark(agents, tasks, trials, 0.5), np.random.default_rng(setting)
        *shares, equal, unequal = np.mean([one_evaluation(benchmark, rng) for _ in range(runs)], 0)
        cells = " | ".join(f"{share:.1%}" for share in (*shares, max(equal, unequal)))
        print(f"| {tasks} | {trials} | {top} | {cells} |", flush=True)
    median = median_to_settle(runs, np.random.default_rng(0))
    print(f"\n63 wins, 16 losses and 421 ties are settled at a median of {median:g} tasks.")
    leaderboards(runs)


def widths(paths: list[str]) -> None:
    for path in paths:
        results = load_results(path)
        ours = {line.agent: line.score for line in score(results).agents}
        for agent in by_agent(results):
            lower, upper = student_interval(agent.task_means(results.scores_within(0, 1)), 0.95)
            ratio = ours[agent.agent].width / (upper - lower)
            print(f"{agent.agent}: {ours[agent.agent]}, {ratio:.2f} times as wide as Student's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--files", nargs="+")
    options = parser.parse_args()
    if options.files:
        widths(options.files)
    else:
        main(options.runs)
