"""What exploring cost, over many runs.

Each choice is charged its exact gap: how much less it was worth, on average, than the best choice.
The sum is the regret, without the luck of the rewards. A world whose episode never ends has no
episodes to compare, so there the regret is the best expected total less the mean rewards of the
steps taken.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from math_ai_agents.compiled import compiled, read_only, stop_if_interrupted
from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.experiments.policy_scores import action_gaps
from math_ai_agents.experiments.runs import interruptibly, many_runs, stacked
from math_ai_agents.interval import AtMost
from math_ai_agents.methods.bandits import arm_gaps, play_bandit
from math_ai_agents.methods.learned_model import empty_model
from math_ai_agents.methods.mean_bounds import gaffke_upper
from math_ai_agents.methods.optimism import BACKUPS, lifelong_q_learning, r_max
from math_ai_agents.reports.inputs import Inputs, Runs, Seed, Slider, WorldInput, reader
from math_ai_agents.solver import Solution
from math_ai_agents.values import Floats, Ints, Label, as_array, as_label, as_number
from math_ai_agents.worlds.sampler import make_sampler
from math_ai_agents.worlds.world import World

TESTBED_ARMS = 10
MAX_ARMS = 10_000
MAX_WORLD_WORK = 5e9
MAX_EXACT_WORK = 1e10  # steps × outcomes
ARM_SETTINGS = ("arms", "noise", "ucb_c")
WORLD_SETTINGS = ("world", "discount", "alpha", "tries", "optimistic_value")
WORLD_METHODS = ("epsilon-greedy", "optimistic-start", "r-max")


@dataclass(frozen=True)
class Arms:
    """The testbed has no `means`: each run draws its own."""

    names: list[Label]
    means: Floats | None


def _read_arms(value: Any, where: str) -> Arms:
    if isinstance(value, str):
        if value != "testbed":
            raise InputError(
                f"{where}: found {shown(value)}; expected a list of means such as [0.9, 0.8], a "
                f"mapping from names to means, or 'testbed'. {nearest(value, ['testbed'])}"
            )
        return Arms(list(range(TESTBED_ARMS)), None)
    names: list[Label] = []
    if isinstance(value, Mapping):
        names = [as_label(name, where) for name in value]
        value = [as_number(mean, f"{where}[{shown(name)}]") for name, mean in value.items()]
    means = np.array(as_array(value, where, [1]))
    check_limit(where, len(means), MAX_ARMS)
    return Arms(names or list(range(len(means))), means)


ArmsInput = Annotated[Arms, *reader(_read_arms, 'list or mapping of means, or "testbed"')]


class ExplorationInputs(Inputs):
    displaces: ClassVar = {"world": ARM_SETTINGS, "arms": WORLD_SETTINGS}

    arms: ArmsInput | None = Field(
        None,
        description="Each arm's mean reward. The testbed draws ten from N(0, 1) for each run. "
        "Give this or `world`.",
    )
    noise: float | None = Field(
        None,
        gt=0,
        description="The standard deviation of Gaussian rewards. Left out, arms pay 1 or 0; the "
        "testbed's is 1.",
    )
    world: WorldInput | None = Field(None, description="A world with states, in place of arms.")
    steps: Annotated[int, Slider(100, 20_000, log=True)] = Field(
        1_000, ge=1, le=10**7, description="T: the pulls, or the steps, in one run."
    )
    epsilon: Annotated[float, Slider(0, 0.5, 0.01)] = Field(
        0.1, ge=0, le=1, description="ε: the chance that ε-greedy chooses at random."
    )
    ucb_c: Annotated[float | None, Slider(0, 3, 0.1)] = Field(
        None,
        ge=0,
        description="c: the size of UCB's bonus. Left out, it is twice `noise`, or 1 for arms "
        "that pay 1 or 0.",
    )
    discount: float = Field(
        0.95, ge=0, le=0.9999, description="γ: how far ahead the learners in a world look."
    )
    alpha: float = Field(0.1, gt=0, le=1, description="α: Q-learning's step size in a world.")
    tries: int = Field(
        10, ge=1, le=10**7, description="m: the tries of an action before R-max trusts its counts."
    )
    optimistic_value: float | None = Field(
        None,
        description="What the optimists take an untried action to be worth. Left out, it is the "
        "most that the world's rewards allow.",
    )
    runs: Runs = 200
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_problem(self) -> Self:
        self.require_one_of("arms", "world")
        given, others = ("world", ARM_SETTINGS) if self.arms is None else ("arms", WORLD_SETTINGS)
        for name in others:
            if name in self.model_fields_set and getattr(self, name) is not None:
                raise InputError(f"{name}: this has no use with `{given}`, so leave it out.")
        if self.arms is not None and self.arms.means is not None and self.noise is None:
            for arm, mean in zip(self.arms.names, self.arms.means, strict=True):
                if not 0 <= mean <= 1:
                    raise InputError(
                        f"arms[{shown(arm)}]: found {mean:g}; an arm that pays 1 or 0 has a mean "
                        "from 0 to 1. For Gaussian rewards, give `noise`."
                    )
        return self


@dataclass(frozen=True)
class Ledger:
    """One method's running totals, each [run, mark]."""

    marks: Ints  # the steps after which the totals were read; the first is 0
    regret: Floats
    best_choices: Floats
    reward: Floats  # each choice is booked at its mean reward
    largest_gap: float  # the most that one step can cost; infinite where that is not known

    def regret_bound(self) -> AtMost:
        """A 95% upper bound on the expected regret, which allows for runs too rare to be seen."""
        most = self.largest_gap * float(self.marks[-1])
        return gaffke_upper(np.minimum(self.regret[:, -1], most), most, 0.05)

    def late(self, totals: Floats) -> Floats:
        """[run] -> the mean for each step of the last tenth."""
        first = self.marks.searchsorted(self.marks[-1] * 9 // 10)
        return (totals[:, -1] - totals[:, first]) / (self.marks[-1] - self.marks[first])


Ledgers = dict[str, Ledger]


def step_marks(steps: int) -> Ints:
    """Each of the first dozen steps, so that the opening shows, and later each twentieth."""
    early = np.append(np.arange(13), 25 * 2 ** np.arange(15))
    return np.union1d(early[early < steps // 20], np.arange(21) * steps // 20)


@compiled
def _totals(taken: Ints, means: Floats, gaps: Floats, marks: Ints) -> Floats:
    totals = np.zeros((3, len(marks)))
    regret = best_choices = reward = 0.0
    for index in range(1, len(marks)):
        for time in range(marks[index - 1], marks[index]):
            regret += gaps[taken[time]]
            best_choices += gaps[taken[time]] == 0
            reward += means[taken[time]]
        totals[0, index], totals[1, index], totals[2, index] = regret, best_choices, reward
    return totals


def _ledgers(names: Iterable[str], marks: Ints, runs: ArrayLike, largest_gap: float) -> Ledgers:
    by_method = np.array(runs).transpose(1, 2, 0, 3)
    return {
        name: Ledger(marks, regret, best, reward, largest_gap)
        for name, (regret, best, reward) in zip(names, by_method, strict=True)
    }


def bandit_runs(
    means: Floats | None,
    noise: float,
    rules: Mapping[str, tuple[int, float]],
    steps: int,
    runs: int,
    seed: int,
) -> Ledgers:
    """Each (rule, setting) on the same arms. Without `means`, each run draws a testbed's."""
    marks, fixed_gaps = step_marks(steps), None if means is None else arm_gaps(means)

    def run(rng: Generator) -> list[Floats]:
        arms = rng.standard_normal(TESTBED_ARMS) if means is None else means
        gaps = arm_gaps(arms) if fixed_gaps is None else fixed_gaps
        plays = (play_bandit(arms, noise, *rule, steps, rng) for rule in rules.values())
        return [_totals(pulled, arms, gaps, marks) for pulled in plays]

    largest_gap = np.inf if fixed_gaps is None else fixed_gaps.max()
    return _ledgers(rules, marks, many_runs(run, runs, seed), largest_gap)


def check_world_work(inputs: ExplorationInputs, world: World) -> None:
    """A backup reads every action of each next state, and each run makes fresh tables."""
    actions, outcomes = world.action_counts.max(), np.diff(world.first_outcome).max()
    step_work = BACKUPS * max(int(actions) * min(int(outcomes), inputs.steps), 8)
    work = inputs.runs * (inputs.steps * step_work + 10 * world.n_pairs) / 10
    what = "Work (runs × steps × the size of a planning update)"
    check_limit(what, work, MAX_WORLD_WORK, "Ask for fewer runs or steps.")
    exact_work = inputs.steps * len(world.probability)
    check_limit("steps × outcomes in the world", exact_work, MAX_EXACT_WORK, "Ask for fewer steps.")


def world_runs(
    inputs: ExplorationInputs, solution: Solution, ceiling: float
) -> tuple[Ledgers, Floats]:
    """The ledgers, and [run] -> the share of R-max's late steps on pairs still being tried out."""
    world, steps, alpha, discount = solution.world, inputs.steps, inputs.alpha, inputs.discount
    sampler, marks = make_sampler(world), step_marks(steps)
    means, gaps = world.expected_reward.copy(), action_gaps(solution)

    def run(rng: Generator) -> tuple[list[Floats], float]:
        taken, totals = np.empty(steps, np.int32), []
        for start, epsilon in ((0.0, inputs.epsilon), (ceiling, 0.0)):
            q = np.full(world.n_pairs, start)
            lifelong_q_learning(sampler, q, alpha, epsilon, discount, taken, rng)
            totals.append(_totals(taken, means, gaps, marks))
        room = min(steps, len(world.probability))
        model = empty_model(world.n_states, world.n_pairs, room, latest_only=False)
        q = np.full(world.n_pairs, ceiling)
        r_max(sampler, q, model, inputs.tries, discount, taken, rng)
        visits = model.pairs["visits"]
        earlier = visits - np.bincount(taken[steps * 9 // 10 :], minlength=world.n_pairs)
        trying = np.minimum(visits, inputs.tries) - np.minimum(earlier, inputs.tries)
        totals.append(_totals(taken, means, gaps, marks))
        return totals, trying.sum() / (visits - earlier).sum()

    totals, trying = stacked(many_runs(run, inputs.runs, inputs.seed))
    return _ledgers(WORLD_METHODS, marks, totals, gaps.max()), trying


def against_totals(ledger: Ledger, most: Floats) -> Ledger:
    """The ledger with its regret measured from `most[mark]`. A lucky run's may be negative."""
    shortfall = most - ledger.reward
    rounding = np.finfo(float).eps * (ledger.marks + 4) * np.abs(most)
    regret = np.where(np.abs(shortfall) > rounding, shortfall, 0)
    return replace(ledger, regret=regret, largest_gap=np.inf)


def best_totals(world: World, marks: Ints) -> Floats:
    """[mark] -> the most reward that any agent can expect by then, undiscounted, with restarts."""
    outcomes = world.first_outcome, world.probability, world.next_state, world.terminated
    arrays = read_only(world.first_pair, *outcomes, world.expected_reward, world.start)
    return interruptibly(_best_totals, tuple(arrays), int(marks[-1]))[marks]


@compiled
def _best_totals(world: tuple[Any, ...], steps: int) -> Floats:
    first_pair, first_outcome, probability, next_state, terminated, expected_reward, start = world
    values, later, totals = np.zeros(len(start)), np.zeros(len(start)), np.zeros(steps + 1)
    for left in range(1, steps + 1):
        stop_if_interrupted()
        values, later, restart = later, values, totals[left - 1]
        for state in range(len(start)):
            for pair in range(first_pair[state], first_pair[state + 1]):
                worth = expected_reward[pair]
                for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                    future = restart if terminated[outcome] else later[next_state[outcome]]
                    worth += probability[outcome] * future
                if pair == first_pair[state] or worth > values[state]:
                    values[state] = worth
            totals[left] += start[state] * values[state]
    return totals
