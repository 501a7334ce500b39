"""Results whose truth is known, for seeing how often a method is wrong.

A share `consistency` of tasks is *settled*: such a task has a difficulty, uniform from 0 to 1,
and an agent always solves it if its true score is higher, and never otherwise. On any other task
each attempt succeeds with a chance equal to the true score. Two attempts at one task then have
correlation `consistency`, and agents fail on the same tasks, as real ones do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import nbdtr

from math_ai_agents.results.results import Labels, Results
from math_ai_agents.values import Bools, Floats

_STEP_SHAPE = 3  # steps beyond the first are negative binomial, with this shape
_FAILURES_LAST = 2  # times as long as successes


@dataclass(frozen=True)
class ConstructedAgent:
    """An agent's true score, the mean steps of its successes, and its price for a step."""

    name: str
    success: float
    steps: float = 10
    price: float = 0.01


@dataclass(frozen=True)
class Benchmark:
    """Constructed agents, and how they are to be tested."""

    agents: Sequence[ConstructedAgent]
    tasks: int
    trials: int
    consistency: float

    @property
    def named(self) -> dict[str, ConstructedAgent]:
        return {agent.name: agent for agent in self.agents}

    @property
    def true_scores(self) -> Floats:
        return np.array([agent.success for agent in self.agents])

    def outcomes(self, rng: np.random.Generator) -> Bools:
        """One evaluation, on new tasks: whether each [agent, task, trial] succeeded."""
        success = self.true_scores[:, None]
        settled, difficulty = rng.random(self.tasks) < self.consistency, rng.random(self.tasks)
        chance = np.where(settled, difficulty < success, success)
        return rng.random((*chance.shape, self.trials)) < chance[..., None]

    def results(self, rng: np.random.Generator) -> Results:
        """One evaluation, with steps and costs."""
        passed = self.outcomes(rng).reshape(len(self.agents), -1)
        usual, price = np.array([(agent.steps, agent.price) for agent in self.agents]).T[..., None]
        mean = np.where(passed, usual, _FAILURES_LAST * usual)
        steps = 1.0 + rng.negative_binomial(_STEP_SHAPE, _STEP_SHAPE / (_STEP_SHAPE + mean - 1))
        agent, task, _ = np.indices((len(self.agents), self.tasks, self.trials)).reshape(3, -1)
        return Results(
            agent=Labels(tuple(self.named), agent),
            task=Labels(tuple(map(str, range(1, self.tasks + 1))), task),
            score=passed.ravel().astype(float),
            trial=np.zeros(len(task)),
            source=Labels.all("constructed", len(task)),
            cost=(price * steps).ravel(),
            steps=steps.ravel(),
        )

    def true_pass_all(self, agent: str, k: int) -> float:
        """The chance that k attempts at a new task all succeed."""
        success = self.named[agent].success
        return self.consistency * success + (1 - self.consistency) * success**k

    def true_score(self, agent: str, cap: float | None, tries: int, then: str | None) -> float:
        """The score of up to `tries` attempts under a cap on steps, and then another agent's."""
        first, backup = self.named[agent], self.named[then].success if then else 0.0
        chance = _STEP_SHAPE / (_STEP_SHAPE + first.steps - 1)
        in_time = 1.0 if cap is None else nbdtr(int(cap) - 1, _STEP_SHAPE, chance)
        unsettled = 1 - (1 - first.success * in_time) ** tries * (1 - backup)
        only_first = max(0.0, first.success - backup) * (1 - (1 - in_time) ** tries)
        return self.consistency * (backup + only_first) + (1 - self.consistency) * unsettled
