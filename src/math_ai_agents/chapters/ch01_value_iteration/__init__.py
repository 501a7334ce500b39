"""What is each state worth, and what is best to do there?

`solve` gives the values and their proof. The textbook loops run beside it, within a fixed amount
of work, to show how they get there.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from math_ai_agents.chapters.ch01_value_iteration.panels import Trace, panels, traced
from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.methods.evaluation import following, idle_loops
from math_ai_agents.methods.reachability import first_pairs, never_ending, reachable
from math_ai_agents.methods.textbook import policy_iteration
from math_ai_agents.panels import largest
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.inputs import Discount, Inputs, Menu, PolicyInput, Slider, WorldInput
from math_ai_agents.reports.wording import counted
from math_ai_agents.solver import MAX_HORIZON, Solution, solve
from math_ai_agents.solver.backups import SMALL_WORLD
from math_ai_agents.solver.end_components import end_components
from math_ai_agents.solver.policy_iteration import ending, endless
from math_ai_agents.values import Floats
from math_ai_agents.worlds.policies import read_policy

WORLDS = ("asteroid-hop", "grid-5x5", "gambler", "slippery-grid", "gymnasium:FrozenLake-v1")
REPORTED_TOLERANCE = 1e-10  # a report prints ten digits, however loose the tolerance
POLICY_ITERATION_OUTCOMES = 20_000
POLICY_ITERATION_ROUNDS = 60
NO_RUNNER_UP = "The state is terminal, or has only one action."
OPTIMAL = ("optimal_actions", "optimal_policy", "action_gap")


class ValueInputs(Inputs):
    world: Annotated[WorldInput, Menu(WORLDS)] = Field(description="The world, with its rules.")
    discount: Annotated[Discount, Slider(0, 1, 0.01)]
    tolerance: Annotated[float, Slider(1e-12, 1, log=True)] = Field(
        1e-6, gt=0, description="The largest error in any value that you will accept."
    )
    horizon: int | None = Field(
        None, ge=1, le=MAX_HORIZON, description="H: count only this many rewards."
    )
    policy: PolicyInput = Field(
        "optimal",
        description="The policy that `values` describes. Any other is set beside the optimal one.",
    )


@dataclass(frozen=True)
class Answer:
    """The values that were asked for, and the optimal ones: the same, unless a policy is given."""

    inputs: ValueInputs
    policy: Floats | None
    valued: Solution
    best: Solution | Unknown
    trace: Trace

    def name(self, state: Any) -> str:
        return f"state {shown(self.inputs.world.states[state])}"


def _answer(inputs: ValueInputs) -> Answer:
    world, discount, horizon = inputs.world, inputs.discount, inputs.horizon
    tolerance = inputs.tolerance
    if len(world.probability) <= SMALL_WORLD:  # on a large one, `sharpened` does this
        tolerance = min(tolerance, REPORTED_TOLERANCE)
    best: Solution | Unknown
    if isinstance(inputs.policy, str) and inputs.policy == "optimal":
        policy = None
        valued = best = solve(world, discount, tolerance, horizon).sharpened
    else:
        policy = read_policy(world, inputs.policy)
        if discount == 1 and horizon is None:
            idle_loops(world, policy)  # its refusal speaks of the policy, and not of the world
        valued = solve(following(world, policy), discount, tolerance, horizon).sharpened
        try:
            best = solve(world, discount, tolerance, horizon).sharpened
        except InputError as error:  # a policy that ends has values even if the best are unbounded
            best = Unknown(str(error))
    return Answer(inputs, policy, valued, best, traced(valued, inputs.tolerance, horizon))


def action_gap(best: Solution) -> Floats:
    """[state] -> the best action value less the runner-up's; 0 for a tie, NaN with no choice."""
    world, q = best.world, best.action_values
    runner_up = world.max_by_state(np.where(best.optimal_pairs, -np.inf, q))
    tied = world.sum_by_state(best.optimal_pairs.astype(float)) > 1
    gap = np.where(tied, 0.0, world.max_by_state(q) - runner_up)
    return np.where(world.action_counts > 1, gap, np.nan)


def _by_policy_iteration(answer: Answer) -> dict[str, Any] | Unknown:
    world, discount = answer.inputs.world, answer.inputs.discount
    if answer.inputs.horizon is not None or answer.policy is not None:
        return Unknown("It is run only for the optimal policy, with no horizon.")
    if len(world.probability) > POLICY_ITERATION_OUTCOMES:
        return Unknown(f"It is run only on worlds of up to {POLICY_ITERATION_OUTCOMES:,} outcomes.")
    anything = np.ones(world.n_pairs, bool)
    start = first_pairs(world, anything)
    if discount == 1:
        start = ending(world, start, anything)
    try:
        rounds = list(islice(policy_iteration(world, discount, start), POLICY_ITERATION_ROUNDS + 1))
    except InputError as error:
        return Unknown(f"The textbook loop met a policy that it could not evaluate. {error}")
    if len(rounds) > POLICY_ITERATION_ROUNDS:
        return Unknown(f"It was stopped after {POLICY_ITERATION_ROUNDS} rounds.")
    return {"rounds": len(rounds), "difference": np.abs(rounds[-1][1] - answer.valued.values).max()}


def _quantities(answer: Answer, gap: Floats | None) -> dict[str, Any]:
    valued, best, trace = answer.valued, answer.best, answer.trace
    quantities: dict[str, Any] = {
        "states": answer.inputs.world.states,
        "values": valued.values,
        **dict.fromkeys(OPTIMAL, best),
        "start_value": valued.start_value,
        "error_bound": Gaps(valued.error_bound, valued.reason or ""),
    }
    if isinstance(best, Solution):
        quantities["optimal_actions"] = best.optimal_actions
        quantities["optimal_policy"] = best.policy
        quantities["action_gap"] = Gaps(gap, NO_RUNNER_UP)
    if answer.policy is not None:
        quantities |= dict.fromkeys(("optimal_values", "optimal_start_value", "policy_loss"), best)
        if isinstance(best, Solution):
            quantities["optimal_values"] = best.values
            quantities["optimal_start_value"] = best.start_value
            quantities["policy_loss"] = _loss(valued, best)
    if answer.inputs.horizon is None:
        quantities["value_iteration"] = (
            {"sweeps": trace.sweeps, "residual": trace.residuals[-1], "error": trace.errors[-1]}
            if trace.finished
            else Unknown(f"The textbook loop was stopped after {trace.sweeps:,} sweeps.")
        )
    return quantities | {"policy_iteration": _by_policy_iteration(answer)}


def _loss(valued: Solution, best: Solution) -> Floats:
    """[state] -> what the policy gives up there; 0 where the two bounds cannot tell."""
    loss = best.values - valued.values
    return np.where(loss > (best.error_bound or 0) + (valued.error_bound or 0), loss, 0.0)


def _verdict(answer: Answer) -> str:
    inputs, valued = answer.inputs, answer.valued
    play = "Under an optimal policy" if answer.policy is None else "Under this policy"
    steps = "" if inputs.horizon is None else f" of at most {inputs.horizon:,} steps"
    text = f"{play}, an episode{steps} is worth {valued.start_value + 0.0:.6g} at the start."
    if valued.error_bound is None:
        return f"{text} {valued.reason}"
    text += (
        f" Before rounding, every value is proven to be within "
        f"{numeral(AtMost(valued.error_bound), digits=2)} of the truth."
    )
    if valued.error_bound > inputs.tolerance:
        text += (
            f" That misses the tolerance of {inputs.tolerance:g}, which is finer than double "
            "precision can prove for values of this size and episodes this long."
        )
    return text


def _on_the_actions(answer: Answer, best: Solution, gap: Floats) -> str:
    world, horizon = best.world, answer.inputs.horizon
    gap = np.where(world.spent, np.nan, gap)
    if np.isnan(gap).all():
        return "No state offers a choice of action that could matter."
    tied, sentences = np.flatnonzero(gap == 0), []
    if horizon is not None:
        sentences.append(
            f"The actions are the best with {horizon:,} to go, and may change as time runs out."
        )
    if len(tied):
        sentences.append(
            f"Actions tie at {len(tied):,} of the {np.count_nonzero(~np.isnan(gap)):,} states with "
            f"a choice, such as {listed(best.optimal_actions[tied[0]], 4)} at "
            f"{answer.name(tied[0])}."
        )
    if (gap > 0).any():
        close = int(np.where(gap > 0, gap, np.inf).argmin())
        sentences.append(
            f"The closest call{' elsewhere' * bool(len(tied))} is at {answer.name(close)}, where "
            f"{shown(best.optimal_actions[close][0])} wins by {gap[close]:.3g}."
        )
    if best.discount == 1 and horizon is None and len(tied) and _ties_can_stall(best):
        sentences.append(
            "Some tied actions only put things off, and a policy that keeps taking them never "
            "ends. `optimal_policy` is a choice among the ties that earns these values."
        )
    if horizon is None and answer.policy is None and world.terminated.any():
        stuck = np.flatnonzero(endless(world, best.pairs) & (world.start > 0))
        if len(stuck):
            sentences.append(f"This best policy never ends from {answer.name(stuck[0])}.")
    return " ".join(sentences)


def _ties_can_stall(best: Solution) -> bool:
    """Whether best actions can go round for ever among states that are worth something."""
    _, inside = end_components(best.world, best.optimal_pairs)
    return bool(best.values[best.world.pair_state[inside]].any())


def _on_the_policy(answer: Answer, policy: Floats) -> str:
    world, best, sentences = answer.inputs.world, answer.best, []
    if isinstance(best, Solution) and (loss := _loss(answer.valued, best)).any():
        sentences.append(
            f"An optimal policy is worth {best.start_value + 0.0:.6g} at the start. The policy "
            f"gives up most at {answer.name(loss.argmax())}: {loss.max():.4g}."
        )
    elif isinstance(best, Solution):
        sentences.append("No policy does better at any state, to within the bounds.")
    stuck = np.flatnonzero(never_ending(world, policy) & reachable(world, policy))
    if len(stuck) and world.terminated.any():
        sentences.append(f"The policy never ends from {answer.name(stuck[0])}, which it can reach.")
    return " ".join(sentences)


def _on_the_textbook(answer: Answer, by_policies: dict[str, Any] | Unknown) -> str:
    inputs, trace = answer.inputs, answer.trace
    if inputs.horizon is not None:
        return ""
    sweeps = counted(trace.sweeps, "sweep")
    text = (
        f"The textbook loop {'stops after' if trace.finished else 'has not stopped after'} "
        f"{sweeps}, with a residual of {trace.residuals[-1]:.2g} and a measured error of "
        f"{trace.errors[-1]:.2g}."
    )
    if trace.finished and inputs.discount == 1 and trace.errors[-1] > inputs.tolerance:
        text += " That is past the tolerance: at discount 1 a small residual proves nothing."
    if not isinstance(by_policies, Unknown):
        rounds, difference = by_policies["rounds"], by_policies["difference"]
        agrees = difference <= max(inputs.tolerance, 1e-9 * np.abs(answer.valued.values).max())
        outcome = "on the same values" if agrees else f"with a measured error of {difference:.2g}"
        text += f" Policy iteration stops after {counted(rounds, 'round')}, {outcome}."
    return text


def evaluate(inputs: ValueInputs) -> Findings:
    answer, world = _answer(inputs), inputs.world
    best = answer.best if isinstance(answer.best, Solution) else None
    gap = None if best is None else action_gap(best)
    quantities = _quantities(answer, gap)
    which = "Every reward counts" if inputs.horizon is None else "The first H rewards count"
    columns = ("values", "optimal_values", "policy_loss", "optimal_actions", "action_gap")
    return Findings(
        quantities=quantities,
        interpretation=[
            _verdict(answer),
            "" if answer.policy is None else _on_the_policy(answer, answer.policy),
            "" if best is None or gap is None else _on_the_actions(answer, best, gap),
            _on_the_textbook(answer, quantities["policy_iteration"]),
        ],
        assumptions=[
            "The world's probabilities and rewards are exactly right, and the state is all that "
            "matters for what happens next.",
            f"{which}, discounted by γ = {inputs.discount!r} for each step that it waits. "
            "Nothing follows a terminated outcome, so a terminal state is worth 0.",
            *world.notes,
        ],
        limitations=[
            "The bound covers the calculation, and not the world. Chapters 14 and 15 ask how far "
            "wrong probabilities can move the values and the actions.",
            "A value is an average over episodes. It does not say how much they vary.",
        ],
        panels=panels(answer.valued, best, gap, answer.trace, inputs.horizon),
        tables=[
            Table(
                ("states", *(name for name in columns if name in quantities)),
                digits=8,
                rows=largest(np.where(world.start > 0, world.start, np.nan), 4).tolist(),
            )
        ],
    )


EXAMPLE = {"world": "asteroid-hop", "discount": 0.9}

CHAPTER = Chapter(
    title="Value iteration",
    inputs=ValueInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE
        | {"world": {"name": "asteroid-hop", "options": {"jump_probability": 0.5}}},
        "transfer": {"world": "grid-5x5", "discount": 0.9, "tolerance": 1e-6},
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Solves a finite Markov decision process whose rules are known: optimal values with a "
            "proven error bound, every tied best action, or the exact value of a given policy. "
            "Use when asked what a state is worth, or what is best to do there."
        ),
        use_when=[
            "The user has a transition table or a Gymnasium toy-text world, and wants its values "
            "or its best actions.",
            "The user wants to know what a given policy is worth, or how much it gives up.",
        ],
        reporting=[
            "Give `start_value` with `error_bound`. If the bound is null, say why.",
            "With a `policy`, `values` and `start_value` are that policy's; the best are in "
            "`optimal_values` and `optimal_start_value`.",
            "Name every action in `optimal_actions` at a state. To act, follow `optimal_policy`.",
            "The bound assumes that the world is right. Do not present it as covering the world.",
        ],
    ),
    headline="start_value",
)
