"""The winner's curse: a chosen rule's score where it was chosen, on other tasks, and in truth."""

from dataclasses import dataclass

import numpy as np

from math_ai_agents.chapters.ch19_budgets_and_retries.budgeting import (
    BudgetInputs,
    recommend,
    records_of,
)
from math_ai_agents.experiments.constructed_results import Benchmark
from math_ai_agents.results.by_task import by_agent


@dataclass(frozen=True)
class Curse:
    """Means over the runs in which some rule was affordable."""

    runs: int
    chosen_score: float
    held_out_score: float
    true_score: float
    coverage: float  # of the held-out interval


def winners_curse(
    inputs: BudgetInputs, benchmark: Benchmark, rng: np.random.Generator
) -> Curse | None:
    """Recommend a rule afresh for each of many constructed evaluations."""
    found = []
    for _ in range(inputs.runs):
        results = benchmark.results(rng)
        if rule := recommend(inputs, records_of(inputs, results.score, by_agent(results))[0]):
            truth = benchmark.true_score(rule.agent, rule.cap, rule.tries, rule.then)
            found.append((rule.chosen_score, rule.score.estimate, truth, truth in rule.score))
    return Curse(len(found), *np.mean(found, axis=0)) if found else None
