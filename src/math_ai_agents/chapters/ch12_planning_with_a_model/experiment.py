"""Runs of a planning agent, in a world that may change once, scored in the real world."""

from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from math_ai_agents.chapters.common.world_inputs import MaxSteps, WorldInputs
from math_ai_agents.compiled import compiled
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.bands import log_checkpoints
from math_ai_agents.experiments.limits import MAX_TOTAL_STEPS, check_reward_scale
from math_ai_agents.experiments.policy_scores import (
    MAX_SCORED,
    believed_values,
    median_value,
    score_tables,
    typical_length,
)
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.methods.control import Settings
from math_ai_agents.methods.dyna import DYNA_Q_PLUS, Agent, look_ahead, play_and_plan
from math_ai_agents.methods.dyna.priority_queue import empty_queue
from math_ai_agents.methods.learned_model import ENDED, Model, empty_model
from math_ai_agents.methods.reachability import reachable
from math_ai_agents.reports.inputs import ONE_OR_MORE, Menu, Runs, Seed, Slider, WorldInput
from math_ai_agents.solver import solve
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.matching import in_order_of
from math_ai_agents.worlds.sampler import Sampler, make_sampler
from math_ai_agents.worlds.world import World

Planner = Literal["dyna-q", "dyna-q-plus", "prioritised-sweeping"]
NAMES = {"dyna-q": "Dyna-Q", "dyna-q-plus": "Dyna-Q+", "prioritised-sweeping": "Sweeping"}
MAX_AGENTS = 8
CHECKPOINTS = 8  # spaced evenly, and as many again on a log scale, in each phase
LARGE_WORLD = 10_000  # outcomes; past this, valuing plans costs most, so there are half as many
PlanningSteps = list[Annotated[int, Field(ge=0, le=10_000)]]


class PlanningInputs(WorldInputs):
    made_for: ClassVar = {"world": ("later_world", "later_episodes")}

    planners: Annotated[list[Planner], ONE_OR_MORE] = Field(
        ["dyna-q"], min_length=1, max_length=3, description="How imagined steps are chosen."
    )
    planning_steps: Annotated[PlanningSteps, ONE_OR_MORE, Menu((0, 1, 2, 5, 10, 20, 50))] = Field(
        [0, 5, 50],
        min_length=1,
        max_length=MAX_AGENTS,
        description="n: updates from the model for each real step. Each planner tries each n.",
    )
    memory: Literal["counts", "latest"] = Field(
        "counts", description="What the model keeps of a pair: every outcome, or only the latest."
    )
    episodes: Annotated[int, Slider(2, 200, log=True)] = Field(
        50, ge=1, le=10**6, description="Episodes to play in `world`."
    )
    later_world: WorldInput | None = Field(
        None, description="What the world then becomes, with the same states and actions."
    )
    later_episodes: int = Field(150, ge=1, le=10**6, description="Episodes in `later_world`.")
    alpha: float = Field(0.1, gt=0, le=1, description="α: Dyna's step size. Sweeping has none.")
    epsilon: float = Field(0.1, ge=0, le=1, description="ε: the share of random actions.")
    bonus: float = Field(
        0.001, ge=0, le=1e12, description="κ: Dyna-Q+ imagines κ√τ extra after τ untried steps."
    )
    depth: int = Field(
        32, ge=0, le=10_000, description="The deepest look-ahead tried with the final model."
    )
    max_steps: MaxSteps = 5_000
    runs: Runs = 30
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_experiment(self) -> Self:
        agents = len(self.planners) * len(self.planning_steps)
        check_limit("planners × planning_steps", agents, MAX_AGENTS)
        if self.later_world is None and "later_episodes" in self.model_fields_set:
            raise InputError("later_episodes: this needs a `later_world` to play them in.")
        return self


class Design:
    """What the agents have in common: a phase in `world`, and perhaps one in `later_world`."""

    def __init__(self, inputs: PlanningInputs) -> None:
        self.inputs, self.worlds, self.episodes = inputs, [inputs.world], [inputs.episodes]
        if inputs.later_world is not None:
            sides = "world", "later_world"
            self.worlds.append(in_order_of(inputs.world, inputs.later_world, sides))
            self.episodes.append(inputs.later_episodes)
        for world in self.worlds:
            check_reward_scale(world)
        self.solutions = [solve(world, inputs.discount).sharpened for world in self.worlds]
        self.agents = list(product(inputs.planners, inputs.planning_steps))
        count = CHECKPOINTS // (2 if len(inputs.world.reward) > LARGE_WORLD else 1)
        self.checkpoints = [  # [phase] -> the episodes of it after which the policy is valued
            np.union1d(log_checkpoints(n, count), np.linspace(1, n, count).round().astype(np.int64))
            for n in self.episodes
        ]
        powers = 2 ** np.arange(inputs.depth.bit_length() + 1)
        self.depths = np.unique(np.minimum([0, *powers], inputs.depth))
        self._check_work()

    def _check_work(self) -> None:
        inputs, world, episodes = self.inputs, self.inputs.world, self.episodes
        kept = world.n_pairs * sum(map(len, (*self.checkpoints, self.depths))) + 4 * sum(episodes)
        kept *= inputs.runs * len(self.agents)
        check_limit("Values to keep over all runs", kept, MAX_SCORED, "Lower runs or episodes.")
        lengths = [typical_length(solution, inputs.max_steps) for solution in self.solutions]
        # A sweep's update revalues each pair that leads into a state, over all of its outcomes.
        landings = np.minimum(np.diff(world.first_outcome), world.n_states).astype(float)
        cost = {"prioritised-sweeping": landings @ landings / world.n_states}
        updates = sum((1 + n) * cost.get(planner, 1) for planner, n in self.agents)
        searching = len(self.agents) * inputs.depth * landings.sum()
        work = np.dot(episodes, lengths) * updates + searching
        advice = (
            f"An episode here may last about {max(lengths):,.0f} steps. Lower planning_steps, "
            "episodes, runs, depth or max_steps."
        )
        check_limit("Updates over all runs", inputs.runs * work, MAX_TOTAL_STEPS, advice)

    def new_agent(self, planner: Planner, planning_steps: int) -> Agent:
        """An agent that knows which actions there are, and nothing else."""
        inputs, world, number = self.inputs, self.inputs.world, list(NAMES).index(planner)
        room, q = sum(len(each.probability) for each in self.worlds), np.zeros(world.n_pairs)
        return Agent(
            planner=number,
            planning_steps=planning_steps,
            bonus=inputs.bonus,
            first_pair=world.first_pair,
            pair_state=world.pair_state,
            model=empty_model(world.n_states, world.n_pairs, room, inputs.memory == "latest"),
            q=q,
            acting=q.copy() if number == DYNA_Q_PLUS else q,
            queue=empty_queue(world.n_pairs),
        )


@compiled
def _play(
    sampler: Sampler, agent: Agent, settings: Settings, checkpoints: Ints, rng: Generator
) -> tuple[Floats, Floats]:
    """[episode] -> its steps, return, updates and cut; and [checkpoint] -> the table."""
    record, tables = np.empty((checkpoints[-1], 4)), np.empty((len(checkpoints), len(agent.q)))
    reached = 0
    for index in range(checkpoints[-1]):
        episode, updates = play_and_plan(sampler, agent, settings, rng)
        record[index, 0], record[index, 1] = episode.steps, episode.earned
        record[index, 2], record[index, 3] = updates, not episode.terminated
        if index + 1 == checkpoints[reached]:
            for pair, value in enumerate(agent.q):
                tables[reached, pair] = value
            reached += 1
    return record, tables


def largest_row_error(model: Model, world: World) -> float:
    """The largest total variation between a tried pair's next states in the model and the world."""
    seen, width = model.outcomes[: model.totals[0]["outcomes"]], world.n_states + 1
    pairs = np.append(seen["pair"], world.outcome_pair)
    landings = np.append(seen["next_state"], np.where(world.terminated, ENDED, world.next_state))
    chances = np.append(seen["count"] / model.pairs["visits"][seen["pair"]], -world.probability)
    cells, cell = np.unique(pairs * width + landings - ENDED, return_inverse=True)
    distance = np.bincount(cells // width, np.abs(np.bincount(cell, chances))) / 2
    return float(distance[model.pairs["visits"] > 0].max())


class AgentRuns:
    """One kind of agent. A value is of an episode from the start, in the world as it then is."""

    def __init__(self, design: Design, planner: Planner, planning_steps: int) -> None:
        inputs, last, discount = design.inputs, design.worlds[-1], design.inputs.discount
        settings = Settings(inputs.alpha, inputs.epsilon, discount, inputs.max_steps)
        phases = list(zip(map(make_sampler, design.worlds), design.checkpoints, strict=True))
        within_reach = reachable(last)[last.pair_state]

        def run(rng: Generator) -> tuple[Any, ...]:
            agent = design.new_agent(planner, planning_steps)
            played = [_play(sampler, agent, settings, stops, rng) for sampler, stops in phases]
            records, tables = zip(*played, strict=True)
            model, searched = agent.model, [agent.q]
            for further in np.diff(design.depths):
                searched.append(look_ahead(model, searched[-1], last.first_pair, further, discount))
            untried = np.mean(model.pairs["visits"][within_reach] == 0)
            error = largest_row_error(model, last)
            return np.concatenate(records), searched, error, untried, *tables

        runs = many_runs(run, inputs.runs, inputs.seed)
        record, searched, row_errors, untried, *tables = stacked(runs)
        self.name, self.q = f"{NAMES[planner]} (n = {planning_steps})", searched[:, 0]
        self.steps, self.earned, updates, cut = np.moveaxis(record, -1, 0)  # [run, episode]
        self.real_steps, self.updates = self.steps.sum(axis=1).mean(), updates.sum(axis=1).mean()
        self.cut_share, self.untried_share = cut.mean(), untried.mean()
        self.row_error = median_value(row_errors)
        # [run, checkpoint] -> the greedy policy's exact value, and what the table says
        staged = list(zip(design.worlds, tables, strict=True))
        self.real = np.hstack([score_tables(world, q, discount).value for world, q in staged])
        self.believed = np.hstack([believed_values(world, q) for world, q in staged])
        # [run, depth] -> the same, for looking ahead with the last model
        self.real_by_depth, loops = score_tables(last, searched, discount)
        self.believed_by_depth = believed_values(last, searched)
        self.loop_share = loops[:, 0].mean()
        # The median run's values, after the last episode
        self.value = median_value(self.real[:, -1])
        self.promise = median_value(self.believed[:, -1])
        self.searched = median_value(self.real_by_depth[:, -1])
