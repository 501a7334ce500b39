"""One hidden world, valued for agents that see and remember more or less of it."""

from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from math_ai_agents.errors import InputError, check_limit, listed, shown
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.experiments.runs import stream
from math_ai_agents.methods.beliefs import (
    Plans,
    Pruner,
    bayes_filter,
    belief_action_values,
    blindfolded,
    plans_by_horizon,
    value_error_bound,
    values_when_seen,
)
from math_ai_agents.methods.memoryless import MemorylessProblem, best_deterministic, best_found
from math_ai_agents.reports.inputs import Discount, Inputs, Runs, Seed, Slider, reader
from math_ai_agents.values import Floats, Ints, NameIndex
from math_ai_agents.worlds.hidden import HiddenWorld, load_hidden_world, read_belief

MAX_WORK = 1e10  # multiplications, for the plans; the blind ones and the episodes get a fifth each
MAX_HISTORY = 100_000
MAX_FILTER_WORK = 200_000_000  # steps × states²
BATCH = 500  # episodes that are played side by side

ModelInput = Annotated[
    HiddenWorld, *reader(lambda source, where: load_hidden_world(source), "hidden-state model")
]


class BeliefInputs(Inputs):
    made_for: ClassVar = {"model": ("belief", "history")}

    model: ModelInput = Field(description="The hidden states, the actions, and what is observed.")
    discount: Annotated[Discount, Slider(0.5, 1, 0.05)]
    horizon: Annotated[int, Slider(1, 30)] = Field(
        ge=1, le=2_000, description="H: the steps still to go, after any history."
    )
    belief: Annotated[Any, *reader(lambda value, where: value, "state, list or mapping")] = Field(
        None,
        description="The chance of each state before the history. Left out, the model's start.",
    )
    history: Annotated[Any, *reader(lambda value, where: value, "list of pairs")] = Field(
        None, description=f"Each [action, observation] so far, in order; up to {MAX_HISTORY:,}."
    )
    tolerance: float = Field(
        1e-10,
        ge=1e-11,
        le=0.1,
        description="A plan is dropped if it never wins by this share of the rewards' span. Raise "
        f"it if the planning passes its limit of {MAX_WORK:,.0f} multiplications.",
    )
    runs: Runs = 2_000
    seed: Seed = 0


def _read_history(world: HiddenWorld, history: Any) -> list[tuple[int, int]]:
    history = history.tolist() if isinstance(history, np.ndarray) else history
    if not isinstance(history, list | tuple):
        raise InputError(f"history: found {shown(history)}; expected a list of pairs.")
    check_limit("history", len(history), MAX_HISTORY)
    check_limit("history × states²", len(history) * len(world.states) ** 2, MAX_FILTER_WORK)
    actions = NameIndex(world.actions, "action")
    observations, steps = NameIndex(world.observations, "observation"), []
    for index, step in enumerate(history):
        where = f"history[{index}]"
        if isinstance(step, dict) and set(step) == {"action", "observation"}:
            step = step["action"], step["observation"]
        if not isinstance(step, list | tuple) or len(step) != 2:
            raise InputError(f"{where}: found {shown(step)}; expected [action, observation].")
        steps.append((actions.position(step[0], where), observations.position(step[1], where)))
    return steps


def _filtered(world: HiddenWorld, prior: Floats, steps: list[tuple[int, int]]) -> tuple[Any, Any]:
    """The beliefs from the prior on, and each observation's chance. Refuses an impossible one."""
    updates = list(bayes_filter(world, prior, steps))
    beliefs = np.array([prior, *(belief for belief, _ in updates)])
    if len(updates) < len(steps):
        action, seen = steps[len(updates)]
        chances = beliefs[-1] @ world.transition[action] @ world.observation[action]
        possible = [name for name, p in zip(world.observations, chances, strict=True) if p > 0]
        raise InputError(
            f"history[{len(updates)}]: the observation {shown(world.observations[seen])} is "
            f"impossible after action {shown(world.actions[action])}, given what came before. The "
            f"model allows {listed(possible)}. "
            "Either the record is wrong, or the model or the belief has a 0 that should not be."
        )
    return beliefs, [chance for _, chance in updates]


def _draw(chances: Floats, rng: Generator) -> Ints:
    """One entry from each row."""
    cumulative = chances.cumsum(axis=1)
    return (cumulative <= rng.random((len(chances), 1)) * cumulative[:, -1:]).sum(axis=1)


def _play_work(world: HiddenWorld, stages: list[Plans]) -> int:
    """About how many multiplications one episode takes."""
    size = len(world.states)
    return sum(
        plans.vectors.size + size * (size + 30) + 10 * len(world.observations) for plans in stages
    )


def play_plans(
    world: HiddenWorld,
    stages: list[Plans],
    belief: Floats,
    discount: float,
    episodes: int,
    rng: Generator,
) -> Floats:
    """[episode] -> its return. The agent filters, and starts the best plan afresh at every step."""
    returns = np.zeros(episodes)
    for batch in np.split(returns, range(BATCH, episodes, BATCH)):
        beliefs = np.tile(belief, (len(batch), 1))
        state = _draw(beliefs, rng)
        for time, plans in enumerate(stages[:0:-1]):
            action = plans.first_action[(beliefs @ plans.vectors.T).argmax(axis=1)]
            batch += discount**time * world.reward[action, state]
            state = _draw(world.transition[action, state], rng)
            seen = _draw(world.observation[action, state], rng)
            for each in np.unique(action):
                beliefs[action == each] = beliefs[action == each] @ world.transition[each]
            # The floor keeps a state possible when a long run of evidence would round it to 0.
            beliefs = np.maximum(beliefs * world.observation[action, :, seen], 1e-290)
            beliefs /= beliefs.sum(axis=1, keepdims=True)
    return returns


def _refusal(stages: list[Plans], horizon: int, tolerance: float) -> InputError:
    done = len(stages) - 1
    return InputError(
        f"horizon: planning {horizon:,} steps passes the limit of {MAX_WORK:,.0f} multiplications, "
        f"or the memory set aside for it. {done:,} steps fit, and need {len(stages[-1].vectors):,} "
        f"vectors. Shorten the horizon, or raise `tolerance` from {tolerance:g} (try "
        f"{min(0.1, max(1e-3, 10 * tolerance)):g}) and accept the error bound that comes with it."
    )


class Study:
    """Curves run over the horizons from 1. None marks what would have taken too much work."""

    def __init__(self, inputs: BeliefInputs) -> None:
        world, discount, horizon = inputs.model, inputs.discount, inputs.horizon
        prior = world.start
        if inputs.belief is not None:
            prior = read_belief(world.states, inputs.belief, "belief")
        steps = [] if inputs.history is None else _read_history(world, inputs.history)
        self.beliefs, self.chances = _filtered(world, prior, steps)
        self.world, self.belief, self.horizon = world, self.beliefs[-1].copy(), horizon

        # The second term keeps the margin above rounding when rewards are large and nearly equal.
        margin = inputs.tolerance * np.ptp(world.reward) + 1e-14 * np.abs(world.reward).max()
        self.stages = stages = plans_by_horizon(world, discount, horizon, Pruner(margin, MAX_WORK))
        if len(stages) <= horizon:
            raise _refusal(stages, horizon, inputs.tolerance)
        self.values = np.array([plans.value(self.belief) for plans in stages[1:]])
        self.value = float(self.values[-1])
        self.error_bound = value_error_bound(world, discount, horizon, margin)
        self.action_values = belief_action_values(world, stages[-2], discount, self.belief)
        # The best actions are those that the error bound cannot separate from the best.
        best = self.action_values >= self.action_values.max() - self.error_bound
        self.best_actions = list(compress(world.actions, best))

        self.seen = values_when_seen(world, discount, horizon)[1:] @ self.belief
        pruner = Pruner(margin, MAX_WORK / 5)
        blind = plans_by_horizon(blindfolded(world), discount, horizon, pruner)
        self.blind = np.array([plans.value(self.belief) for plans in blind[1:]])  # may stop short
        self.blind_value = float(self.blind[-1]) if len(self.blind) == horizon else None

        showing = steps[-1][1] if steps else world.showing
        self.problem = MemorylessProblem(world, self.belief, showing, discount, horizon)
        plain = best_deterministic(self.problem)
        tossing = best_found(self.problem, np.random.default_rng(0))
        better = plain is None or (tossing and tossing[0] > plain[0] + 1e-9 * abs(plain[0]))
        self.memoryless = tossing if better else plain  # the best value found, and its rule
        self.deterministic = None if plain is None else plain[0]

        self.played = None
        if inputs.runs * _play_work(world, stages) <= MAX_WORK / 5:
            plan = world, stages, self.belief, discount
            self.played = mean_band(play_plans(*plan, inputs.runs, stream(inputs.seed)))

    def gap(self, better: float, worse: float) -> float:
        """A difference that cannot be negative. One that is only rounding or pruning is 0."""
        return float(better - worse) if better - worse > 1e-9 * abs(better) else 0.0
