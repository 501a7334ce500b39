"""How far can one batch move a policy?

A policy's advantages are computed exactly, with the bias and variance of their estimate by GAE.
PPO then takes a step on a sampled batch, and the step's surrogate and true worth are compared.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch22_trust_regions.experiment import (
    NamedInputs,
    OldPolicy,
    Step,
    TrustRegionInputs,
)
from math_ai_agents.experiments.bands import spread_band
from math_ai_agents.interval import AtLeast, AtMost, numeral
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.panels import Plot, Rule, Series, estimate, largest, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

COLUMNS = ("states", "actions", "advantages", "policy", "new_policy")
NO_BATCHES = Unknown("`new_policy` was given, so PPO was not run.")


def _on_step(step: Step, mover: str) -> str:
    if step.distance < 1e-12:
        return f"{mover} leaves the policy as it was."
    least = AtLeast(step.surrogate - step.bound)
    sure = f"the gain is at least {numeral(least)}" if least > 0 else "a gain is not certain"
    return (
        f"{mover} moves the policy by α = {numeral(step.distance)}. The surrogate promises a "
        f"change in value of {numeral(step.surrogate)}, and the true change is "
        f"{numeral(step.true)}. They can differ by at most {numeral(AtMost(step.bound))}, so "
        f"{sure}."
    )


def _on_gae(rows: Sequence[dict[str, float]], lam: float) -> str:
    errors = "; ".join(
        f"{numeral(row['bias'])} and {numeral(row['standard_deviation'])} at λ = {row['lambda']:g}"
        for row in rows
        if row["lambda"] in (0, lam, 1)
    )
    return (
        f"GAE's bias and standard deviation at one step are {errors}. A larger batch averages "
        "away the second, and none of the first."
    )


def _step_panel(old: OldPolicy, step: Step) -> Plot:
    """Along the line from the old policy to the new one."""
    shares, fine = np.linspace(0, 1, 11), np.linspace(0, 1, 201) ** 2
    true = [old.step_to(old.policy + f * (step.policy - old.policy)).true for f in shares]
    least = fine * step.surrogate - fine**2 * step.bound
    series = [
        Series("true improvement", shares, true, "exact"),
        Series("surrogate", shares, shares * step.surrogate, "exact"),
        Series("surrogate less the bound", fine, least, "bound"),
    ]
    size = max(np.abs(true).max(), abs(step.surrogate)) or 1
    return Plot(
        "The surrogate and the truth",
        "share of the move taken",
        "change in value (reward units)",
        series,
        y_range=(min(*true, step.surrogate) - size / 2, max(*true, step.surrogate) + size / 10),
    )


def _gae_panel(rows: Sequence[Mapping[str, float]], lam: float) -> Plot:
    lambdas = [row["lambda"] for row in rows]
    series = [
        Series(name.replace("_", " "), lambdas, [row[name] for row in rows], "exact")
        for name in ("bias", "standard_deviation")
    ]
    rules = [Rule(f"λ = {lam:g}", lam, "x")]
    return Plot("GAE's error at one step", "λ", "reward units", series, rules, y_range=(0, None))


def _ppo_panels(paths: Floats, gains: Floats, clip: float) -> list[Plot]:
    at, alpha, label = thinned(paths.shape[-1]), "α (largest total variation)", f"clip = {clip:g}"
    moves = [
        estimate("clipped", at, spread_band(paths[:, 1, at])),
        estimate("with no clip", at, spread_band(paths[:, 0, at])),
    ]
    ends = [Series("one batch", paths[:, 1, -1], gains, "measured", "points")]
    rules = [Rule(label, clip, "x"), Rule("", 0)]
    return [
        Plot("How far PPO moves", "epochs on one batch", alpha, moves, [Rule(label, clip)]),
        Plot("Where each batch ends", alpha, "true improvement (reward units)", ends, rules),
    ]


def evaluate(inputs: NamedInputs) -> Findings:
    old, world, discount, clip = OldPolicy(inputs), inputs.world, inputs.discount, inputs.clip
    gae_rows = [old.gae_error(lam) for lam in sorted({old.lam, *(np.arange(11) / 10).tolist()})]
    summary: Any = NO_BATCHES
    drawn = [_gae_panel(gae_rows, old.lam)]
    if inputs.new_policy is None:
        steps, paths = old.batches()
        step, (distances, gains) = steps[0], np.transpose([(s.distance, s.true) for s in steps])
        verdict = (
            f"{_on_step(step, 'PPO on the first batch')} In {np.sum(distances > clip):,} of "
            f"{counted(len(steps), 'run')} α passed the clip of {clip:g}, and in "
            f"{np.sum(gains < 0):,} the policy got worse."
        )
        summary = {
            "median_distance": np.median(distances),
            "largest_distance": distances.max(),
            "share_past_clip": np.mean(distances > clip),
            "share_worse": np.mean(gains < 0),
            "mean_improvement": gains.mean(),
        }
        drawn += _ppo_panels(paths, gains, clip)
    else:
        step = old.step_to(resolve_policy(world, inputs.new_policy, discount, "new_policy"))
        verdict = _on_step(step, "The step to `new_policy`")

    share, moved_most = step.safe_share, largest(np.abs(step.policy - old.policy), 16).tolist()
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
            f"Taking only {numeral(share, percent=True)} of that move guarantees a gain of "
            f"{numeral(safe_gain)}." * (0 < share < 1),
            _on_gae(gae_rows, old.lam),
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
        panels=[_step_panel(old, step), *drawn],
        tables=[Table(COLUMNS, 4, moved_most), Table(["gae"], 4)],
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
