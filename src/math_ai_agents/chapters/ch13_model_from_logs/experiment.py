"""What the size of a log buys: narrower bounds and, scored in a known world, less optimism."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from math_ai_agents.chapters.ch13_model_from_logs.inputs import ModelInputs
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.audit import AuditedLog, audit_log
from math_ai_agents.experiments.runs import many_runs, stream
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.logs.counting import Counts, count_log
from math_ai_agents.methods.logs.plausible import weissman_radius
from math_ai_agents.methods.logs.ranges import widened
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.reachability import reachable
from math_ai_agents.solver import solve
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.playing import DEFAULT_MAX_STEPS
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.sampler import Sampler, make_sampler, play
from math_ai_agents.worlds.world import World

USUAL_PLANNED_OUTCOMES = 600_000  # runs times the world's outcomes
MAX_PLANNED_OUTCOMES = 20_000_000
LONGEST_PLANNED_LOG = 10_000
EXACT = 1e-9  # the tolerance of the true values


def restarting(world: World) -> Sampler:
    """A sampler whose episodes also end where nothing more can happen, rather than idle there."""
    return make_sampler(replace(world, terminated=world.terminated | world.spent[world.next_state]))


def played(world: World, sampler: Sampler, policy: Floats, steps: int, rng: Generator) -> Log:
    """A constructed log whose states and actions have the world's own positions."""
    experience = play(sampler, policy, rng, steps=steps, max_steps=DEFAULT_MAX_STEPS)
    return Log.from_experience(world.states, world.actions, experience, played=True)


def first_steps(log: Log, steps: int) -> Log:
    """The log as it stood after so many steps."""
    kept = {name: column[:steps] for name, column in log.steps.items()}
    kept["truncated"] = np.append(kept["truncated"][:-1], not kept["terminated"][-1])
    return replace(log, steps=kept)


def sizes_up_to(steps: int, count: int) -> Ints:
    """Up to `count` sizes, two to each factor of ten, that end at `steps`."""
    sizes = (steps / np.sqrt(10.0) ** np.arange(count)[::-1]).round().astype(np.int64)
    return sizes[sizes >= min(steps, 30)]


def weissman_radii(counts: Counts, risk: float) -> Floats:
    """[pair] -> its L1 radius, if any state might follow and the pairs share the risk evenly."""
    return weissman_radius(counts.visits, counts.seen.n_states, risk / counts.seen.n_pairs)


def weissman_bound(counts: Counts, discount: float, risk: float) -> float:
    """The simulation lemma's bound, with half the largest of those radii as its ε."""
    least, most = counts.log.reward_range
    epsilon = min(1.0, weissman_radii(counts, risk).max() / 2)
    return discount * epsilon * (max(most, 0) - min(least, 0)) / (1 - discount) ** 2


def bounds_by_size(audited: AuditedLog, sizes: Ints) -> Floats:
    """[size] -> the start's lower and upper bound, and Weissman's bound, from the first steps.

    The guarantee covers every length at once, so the whole curve holds with the same confidence.
    """
    assert audited.limits and audited.bounds, "only an audit with bounds has a curve of them"
    discount, found = audited.discount, []
    for size in sizes:
        counts, ends = audited.counts, audited.bounds.start
        if size < audited.log.n_steps:
            counts = count_log(first_steps(audited.log, size))
            plausible = replace(audited, counts=counts).plausible
            ends = plausible.bounds(discount, audited.limits).start
        classical = weissman_bound(counts, discount, audited.risk) if discount < 1 else np.nan
        found.append((*ends, classical))
    return np.array(found)


class Plans(NamedTuple):
    """[run, size] -> what the estimated model promised for its best policy, and what it earns."""

    promised: Floats
    earned: Floats


def plan_on_estimates(
    world: World, logger: Floats, discount: float, sizes: Ints, runs: int, seed: int
) -> Plans:
    """Plan on many logs, and score each plan in the world. It plays at random off the log."""
    sampler, uniform = restarting(world), read_policy(world, "uniform")

    def score(log: Log) -> tuple[Floats, Floats]:
        audited = audit_log(log, discount)
        seen, estimate = audited.counts.seen, audited.plug_in
        acted = np.flatnonzero(~seen.terminal)
        policy = uniform * seen.terminal[world.pair_state]
        policy[world.pairs_of(acted, seen.pair_action[estimate.pairs[acted]])] = 1
        return seen.start @ estimate.values, world.start @ policy_values(world, policy, discount)

    def run(rng: Generator) -> list[tuple[Floats, Floats]]:
        log = played(world, sampler, logger, int(sizes[-1]), rng)
        return [score(first_steps(log, size)) for size in sizes]

    scores = np.array(many_runs(run, runs, seed))
    return Plans(scores[..., 0], scores[..., 1])


@dataclass(frozen=True)
class Truth:
    """What only the world can say."""

    value: float
    untried: int  # reachable pairs that the log lacks
    sizes: Ints
    plans: Plans | None  # None if some plan has no finite value


def _check_ranges(inputs: ModelInputs, world: World, values: Floats) -> None:
    """Refuse a declared range that the world leaves, though its log might never show that."""
    live = reachable(world)[world.outcome_state]
    onwards = world.reward + inputs.discount * world.value_ahead(values)
    for name, paid, verb in (
        ("reward_range", world.reward, "can pay"),
        ("return_range", onwards, "can lead to a return of"),
    ):
        if (declared := getattr(inputs, name)) is None:
            continue
        low, high = widened(declared)
        slack = EXACT * (name == "return_range")
        for outcome in np.flatnonzero(live & ((paid < low - slack) | (paid > high + slack)))[:1]:
            raise InputError(
                f"{name}: in this world {world.describe_pair(world.outcome_pair[outcome])} {verb} "
                f"{paid[outcome]:.6g}, outside the declared {declared[0]:g} to {declared[1]:g}. "
                "Declare a range that holds all that could happen."
            )


def audit_in_world(inputs: ModelInputs, world: World) -> tuple[AuditedLog, Truth]:
    """The audit of a constructed log, and what the world itself says."""
    runs, size = inputs.runs, len(world.probability)
    if "runs" not in inputs.model_fields_set:
        runs = int(np.clip(USUAL_PLANNED_OUTCOMES // size, 1, runs))
    check_limit("runs × the world's outcomes", runs * size, MAX_PLANNED_OUTCOMES, "Lower `runs`.")
    exact = solve(world, inputs.discount, tolerance=EXACT)
    _check_ranges(inputs, world, exact.values)
    logger = resolve_policy(world, inputs.policy, inputs.discount)
    log = played(world, restarting(world), logger, inputs.steps, stream(inputs.seed))
    notes = [f"The log is constructed: the world was played with seed {inputs.seed}.", *world.notes]
    if (world.spent[world.next_state] & ~world.terminated).any():
        notes.append("An episode is logged as ended once nothing more can happen in it.")
    rewards = inputs.reward_range
    if rewards is None and inputs.return_range is None and inputs.discount < 1:
        rewards = float(world.reward.min()), float(world.reward.max())
        notes.append(f"The reward range is the world's own, {rewards[0]:g} to {rewards[1]:g}.")
    log = replace(log, notes=tuple(notes))
    audited = audit_log(log, inputs.discount, inputs.confidence, rewards, inputs.return_range)
    audited = replace(audited, simulated=True)
    sizes = sizes_up_to(min(inputs.steps, LONGEST_PLANNED_LOG), 5)
    try:
        plans = plan_on_estimates(world, logger, inputs.discount, sizes, runs, inputs.seed)
    except InputError:  # at discount 1, a plan may walk into a loop that costs for ever
        plans = None
    if plans and np.isnan(plans.promised).any():
        plans = None
    seen = audited.counts.seen
    needed = reachable(world) & ~world.spent
    untried = needed[world.pair_state].sum() - needed[seen.pair_state].sum()
    return audited, Truth(exact.start_value, int(untried), sizes, plans)
