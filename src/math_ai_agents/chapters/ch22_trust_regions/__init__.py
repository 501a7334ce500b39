"""How far can one batch move a policy?

A policy's advantages are computed exactly, with the bias and variance of their estimate by GAE.
PPO then takes a step on a sampled batch, and the step's surrogate and true worth are compared.
"""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, create_model

from math_ai_agents.chapters.ch22_trust_regions import panels
from math_ai_agents.chapters.ch22_trust_regions.experiment import Batch, OldPolicy, Step, Trainer
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.interval import AtLeast, AtMost, numeral
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.panels import Panel, largest
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, Unknown
from math_ai_agents.reports.inputs import (
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    Vector,
    WorldInput,
)
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

MAX_OUTCOMES, MAX_STEPS, MAX_WORK = 200_000, 20_000_000, 2_000_000_000
NO_BATCHES = Unknown("`new_policy` was given, so PPO was not run.")


class NamedInputs(Inputs):
    made_for: ClassVar = {"world": ("policy", "new_policy", "critic")}

    world: WorldInput = Field(description="The world to act in.")
    discount: float = Field(
        ge=0, le=0.999999, description="γ. It is below 1, since the bound divides by (1 − γ)²."
    )
    policy: PolicyInput = Field("uniform", description="π: the old policy, which plays the batch.")
    new_policy: PolicyInput = Field(
        None, description="π′: a policy to compare with it. Otherwise PPO finds one."
    )
    critic: Vector | None = Field(
        None, description="A value for each state, for GAE. Otherwise half of the true values."
    )
    clip: Annotated[float, Slider(0.05, 0.5, 0.05)] = Field(
        0.2, gt=0, le=1, description="ε: PPO stops pushing a ratio that has left 1 ± ε."
    )
    step_size: Annotated[float, Slider(0.1, 100, log=True)] = Field(
        1, gt=0, le=1e6, description="PPO's step size, for advantages scaled to a mean square of 1."
    )
    epochs: int = Field(20, ge=1, le=10_000, description="PPO's gradient steps on one batch.")
    episodes: Annotated[int, Slider(2, 500, log=True)] = Field(
        50, ge=1, le=10**6, description="Episodes in a batch."
    )
    max_steps: int = Field(100, ge=1, le=10**6, description="An episode is cut after this many.")
    seed: Seed = 0
    runs: Runs = 40


# Python keeps the word `lambda` for itself, so a class statement cannot declare this input.
_LAMBDA: dict[str, Any] = {
    "lambda": (
        Annotated[float, Slider(0, 1, 0.05)],
        Field(0.95, ge=0, le=1, description="λ: GAE trusts the critic at 0, and the return at 1."),
    )
}
TrustRegionInputs = create_model("TrustRegionInputs", __base__=NamedInputs, **_LAMBDA)


def _critic(inputs: NamedInputs, old: OldPolicy) -> Floats:
    if inputs.critic is None:
        return old.values / 2
    if len(inputs.critic) != old.world.n_states:
        raise InputError(
            f"critic: found {len(inputs.critic)} values; the world has {old.world.n_states} states."
        )
    return inputs.critic


def _batches(inputs: NamedInputs, old: OldPolicy, critic: Floats, lam: float) -> list[Batch]:
    steps = inputs.runs * inputs.episodes * inputs.max_steps
    advice = "That is if every episode is cut. Ask for fewer runs, episodes, max_steps or epochs."
    check_limit("Steps over all runs", steps, MAX_STEPS, advice)
    overhead = inputs.runs * (len(old.world.probability) + 2_000)
    check_limit(
        "Arithmetic over all runs", (steps + overhead) * (inputs.epochs + 20), MAX_WORK, advice
    )
    settings = inputs.clip, inputs.step_size, inputs.epochs, inputs.episodes, inputs.max_steps
    return many_runs(Trainer(old, critic, lam, *settings).batch, inputs.runs, inputs.seed)


def _on_step(step: Step, mover: str) -> str:
    if step.distance < 1e-12:
        return f"{mover} leaves the policy as it was."
    promised, true = numeral(step.surrogate), numeral(step.true)
    least = step.surrogate - step.bound
    sure = (
        f"the gain is at least {numeral(AtLeast(least))}" if least > 0 else "a gain is not certain"
    )
    return (
        f"{mover} moves the policy by α = {step.distance:.3g}. The surrogate promises a change in "
        f"value of {promised}, and the true change is {true}. They can differ by at most "
        f"{numeral(AtMost(step.bound))}, so {sure}."
    )


def _on_batches(steps: Sequence[Step], clip: float) -> str:
    far, worse = sum(each.distance > clip for each in steps), sum(each.true < 0 for each in steps)
    return (
        f"In {far:,} of {counted(len(steps), 'run')} α passed the clip of {clip:g}, and in "
        f"{worse:,} the policy got worse."
    )


def _on_gae(rows: Sequence[dict[str, float]], lam: float) -> str:
    errors = "; ".join(
        f"{row['bias']:.3g} and {row['standard_deviation']:.3g} at λ = {row['lambda']:g}"
        for row in rows
        if row["lambda"] in (0, lam, 1)
    )
    return (
        f"GAE's bias and standard deviation at one step are {errors}. A larger batch averages "
        "away the second, and none of the first."
    )


def evaluate(inputs: NamedInputs) -> Findings:
    world, discount, lam = inputs.world, inputs.discount, getattr(inputs, "lambda")
    check_reward_scale(world)
    check_limit("world: its outcomes", len(world.probability), MAX_OUTCOMES)
    old = OldPolicy(world, resolve_policy(world, inputs.policy, discount), discount)
    critic, gae_rows = _critic(inputs, old), []
    for each in sorted({lam, *(np.arange(11) / 10).tolist()}):
        bias, deviation = old.gae_error(critic, each)
        gae_rows.append({"lambda": each, "bias": bias, "standard_deviation": deviation})

    summary: Any = NO_BATCHES
    drawn: list[Panel] = [panels.gae_panel(gae_rows, lam)]
    if inputs.new_policy is None:
        batches = _batches(inputs, old, critic, lam)
        steps = [each.step for each in batches]
        step = steps[0]
        verdict = f"{_on_step(step, 'PPO on the first batch')} {_on_batches(steps, inputs.clip)}"
        summary = {
            "median_distance": np.median([each.distance for each in steps]),
            "largest_distance": max(each.distance for each in steps),
            "share_past_clip": np.mean([each.distance > inputs.clip for each in steps]),
            "share_worse": np.mean([each.true < 0 for each in steps]),
            "mean_improvement": np.mean([each.true for each in steps]),
        }
        drawn += panels.ppo_panels(batches, inputs.clip)
    else:
        step = old.step_to(resolve_policy(world, inputs.new_policy, discount, "new_policy"))
        verdict = _on_step(step, "The step to `new_policy`")

    share = step.safe_share
    safe_gain = AtLeast(share * step.surrogate - share**2 * step.bound)
    return Findings(
        quantities={
            "start_value": world.start @ old.values,
            "states": [world.states[state] for state in world.pair_state],
            "actions": [world.actions[action] for action in world.pair_action],
            "advantages": old.advantage,
            "policy": old.policy,
            "new_policy": step.policy,
            "surrogate_improvement": step.surrogate,
            "true_improvement": step.true,
            "distance": step.distance,
            "bound": AtMost(step.bound),
            "safe_share": share,
            "safe_improvement": safe_gain,
            "gae": gae_rows,
            "batches": summary,
        },
        interpretation=[
            verdict,
            f"Taking only a share {share:.2g} of that move guarantees a gain of {safe_gain:.2g}."
            * (0 < share < 1),
            _on_gae(gae_rows, lam),
        ],
        assumptions=[
            "The surrogate, the true change and the bound use the world's exact advantages. Only "
            "PPO's choice of step uses a batch.",
            "PPO has a logit for each state–action pair, and takes plain gradient steps on the "
            f"whole batch. Its episodes are cut after {counted(inputs.max_steps, 'step')}.",
            "The critic is "
            + ("half of the true values" if inputs.critic is None else "as given")
            + ". GAE's errors are exact for episodes that are never cut, as root mean squares over "
            "the discounted visits. An error that a state's actions share is not counted as bias.",
            *world.notes,
        ],
        limitations=[
            "The bound is a worst case, and is usually far wider than the true error. It does not "
            "cover the error of a surrogate that is estimated from a batch.",
            "PPO never tries an action to which the old policy gives no chance.",
            "A network shares parameters between states, so a real step also moves the policy at "
            "states that the batch never saw.",
        ],
        panels=[panels.step_panel(old, step), *drawn],
        tables=[
            Table(
                ["states", "actions", "advantages", "policy", "new_policy"],
                4,
                rows=largest(np.abs(step.policy - old.policy), 16).tolist(),
            ),
            Table(["gae"], 4),
        ],
    )


EXAMPLE = {"world": "tool-assistant", "discount": 0.9, "clip": 0.2, "lambda": 0.95}

CHAPTER = Chapter(
    title="Trust regions",
    inputs=TrustRegionInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"episodes": 10, "step_size": 10},
        "transfer": {"world": "riverswim", "discount": 0.95, "new_policy": "optimal"},
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Computes a policy's exact advantages in a finite world, GAE's bias and variance, and "
            "the surrogate and true improvement of a PPO step, with the trust-region bound. Use to "
            "choose clip or lambda, or to explain why a clipped update made a policy worse."
        ),
        use_when=[
            "The user asks whether PPO's clipping keeps an update small or safe.",
            "The user asks what GAE's λ trades, or how far to trust a surrogate objective.",
        ],
        reporting=[
            "Give `surrogate_improvement` beside `true_improvement` and `bound`. A gain is "
            "guaranteed only if the surrogate exceeds the bound.",
            "Without `new_policy` those describe one batch; `batches` says how typical it is.",
            "Never say that the clip bounds the step. Quote `distance`.",
        ],
    ),
    playground={"runs": 20},
    headline="true_improvement",
)
