"""What does tuning on preferences converge to?

The KL-regularised optimum is computed in closed form. Beside it stand a Bradley–Terry fit and DPO
on sampled comparisons, and what is lost by optimising a reward model that is wrong.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch21_learning_from_preferences.experiment import (
    MAX_COMPARED,
    Learning,
    PreferenceInputs,
    Prompt,
)
from math_ai_agents.errors import shown
from math_ai_agents.methods.preferences import loss_bound, optimal_objective, overstatement_bound
from math_ai_agents.panels import Plot, Rule, Series, estimate, largest
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

COLUMNS = ("answers", "reference", "rewards", "optimal_policy", "model_policy", "dpo_policy")
NO_MODEL = Unknown("No `model_rewards` were given, so there is no wrong model to lose by.")
NOT_COMPARED = Unknown(f"Comparisons are simulated for 2 to {MAX_COMPARED} possible answers.")
NO_FIT = Unknown("Some answers never lost to the others, so raising them always fits better.")
NEVER_GIVEN = "The reference never gives this answer, so it is never compared."


def _on_optimum(prompt: Prompt, names: Sequence[str]) -> str:
    reference, best, top = prompt.reference, prompt.best, int(prompt.best.policy.argmax())
    return (
        f"At β = {best.beta:g} the optimal policy gives {shown(names[top])} a probability of "
        f"{best.policy[top]:.3g}, where the reference gave {reference[top]:.3g}. The mean reward "
        f"goes from {reference @ prompt.rewards:.3g} to {best.true_reward:.3g}, for a KL of "
        f"{best.kl:.3g} nats."
    )


def _on_model(prompt: Prompt) -> str:
    tuned, peak, last = prompt.tuned, prompt.peak, prompt.frontier[-1]
    text = (
        f"Tuned on the reward model at β = {tuned.beta:g}, the policy earns a true reward of "
        f"{tuned.true_reward:.3g}, and the model says {tuned.model_reward:.3g}. It loses "
        f"{tuned.loss:.3g} of the objective; errors that span {prompt.error_span:.3g} can lose at "
        f"most {prompt.loss_bound:.3g}."
    )
    if peak.true_reward - last.true_reward > 1e-3 * np.ptp(prompt.rewards):
        text += (
            f" Of the values tried, β = {peak.beta:.2g} gives the most true reward, "
            f"{peak.true_reward:.3g}. With a smaller β it falls, to {last.true_reward:.3g}."
        )
    return text


def _on_learning(learning: Learning, inputs: PreferenceInputs) -> str:
    sampled, steps = learning.sampled, counted(inputs.steps, "step")
    data = f"{counted(inputs.comparisons, 'comparison')} of each pair"
    if learning.fit is None:
        return (
            f"On {data}, some answers never lost to the others, so DPO's loss has no minimum, "
            f"whatever β is. After {steps} its implicit rewards span {sampled.margin[-1]:.3g} and "
            f"are still growing; its policy is {sampled.distance[-1]:.3f} from the optimum in "
            "total variation."
        )
    return (
        f"After {steps} on {data}, DPO's policy is {sampled.distance[-1]:.3f} from the optimum in "
        f"total variation. On endless comparisons it is {learning.endless.distance[-1]:.3f} away."
    )


def _policy_panel(names: Sequence[str], policies: dict[str, Floats]) -> Plot:
    shown = largest(np.max(list(policies.values()), axis=0), 8)
    series = [
        Series(label, np.arange(len(shown)), policy[shown], "exact", "bars")
        for label, policy in policies.items()
    ]
    axis = "answer" if len(shown) == len(names) else "answer (the likeliest)"
    return Plot("The policies", axis, "probability", series, x_names=[names[i] for i in shown])


def _frontier_panel(prompt: Prompt) -> Plot:
    reference, frontier, here = prompt.reference, prompt.frontier, prompt.tuned
    kl = np.array([each.kl for each in frontier])
    true = np.array([each.true_reward for each in frontier]) - reference @ prompt.rewards
    series = [Series("true reward", kl, true, "exact", colour=0)]
    if prompt.error_span:
        claimed = np.array([each.model_reward for each in frontier]) - reference @ prompt.model
        least = claimed - overstatement_bound(prompt.error_span, kl)
        series.append(Series("the model's reward", kl, claimed, "exact", colour=1))
        series.append(Series("the least that the truth can be", kl, least, "bound", colour=2))
    return Plot(
        "Reward as β falls",
        "KL from the reference (nats)",
        "reward gained over the reference",
        series,
        [Rule(f"β = {here.beta:g}", here.kl, "x")],
    )


def _loss_panel(prompt: Prompt) -> Plot:
    betas, losses = np.transpose([(each.beta, each.loss) for each in prompt.frontier])
    bounds = [loss_bound(prompt.error_span, beta) for beta in betas]
    series = [
        Series("loss", betas, losses, "exact", colour=0),
        Series("min(S, S²/8β)", betas, bounds, "bound", colour=2),
    ]
    return Plot("What the wrong model costs", "β", "loss of J (reward units)", series, (), "log")


def _fit_panel(prompt: Prompt, learning: Learning) -> Plot:
    """The fitted rewards or, where no rewards fit best, how DPO's run away."""
    if learning.fit is None:
        return Plot(
            "No rewards fit best",
            "DPO's gradient steps",
            "spread (reward units)",
            [Series("implicit rewards", learning.steps, learning.sampled.margin, "measured")],
            [Rule("spread of the true rewards", float(np.ptp(prompt.rewards)))],
            x_scale="log",
        )
    true = prompt.rewards - prompt.rewards.mean()
    series = [
        Series("a perfect fit", np.sort(true), np.sort(true), "exact", colour=-1),
        estimate("Bradley–Terry fit", true, learning.fit, mark="points"),
    ]
    return Plot("Rewards from comparisons", "true reward (mean 0)", "fitted reward", series)


def _dpo_panel(learning: Learning) -> Plot:
    series = [
        Series("on endless comparisons", learning.steps, learning.endless.distance, "exact"),
        Series("on the sample", learning.steps, learning.sampled.distance, "measured"),
    ]
    axis = "distance from π* (total variation)"
    return Plot("Where DPO goes", "gradient steps", axis, series, x_scale="log", y_range=(0, None))


def evaluate(inputs: PreferenceInputs) -> Findings:
    prompt, has_model = Prompt(inputs), inputs.model_rewards is not None
    best, tuned, for_all = prompt.best, prompt.tuned, prompt.for_all
    all_names = inputs.answers or [f"answer {number}" for number in range(len(inputs.rewards))]
    names = [all_names[number] for number in np.flatnonzero(prompt.possible)]
    policies = {"reference": prompt.reference, "optimal": best.policy}
    paragraphs, drawn = [_on_optimum(prompt, names)], [_frontier_panel(prompt)]
    of_model: dict[str, Any] = {
        "model_policy": for_all(tuned.policy),
        "model_policy_reward": tuned.true_reward,
        "model_policy_kl": tuned.kl,
        "error_span": prompt.error_span,
        "loss": tuned.loss,
        "loss_bound": prompt.loss_bound,
        "best_beta": prompt.peak.beta,
    }
    if has_model:
        policies["tuned on the model"] = tuned.policy
        paragraphs.insert(0, _on_model(prompt))
        drawn.append(_loss_panel(prompt))

    learned: dict[str, Any] = dict.fromkeys(
        ("fitted_rewards", "dpo_policy", "dpo_distance", "dpo_has_minimum"), NOT_COMPARED
    )
    if 2 <= len(names) <= MAX_COMPARED:
        learning = Learning(inputs, prompt)
        fit = learning.fit
        learned = {
            "fitted_rewards": Gaps(for_all(fit.centre, np.nan), NEVER_GIVEN) if fit else NO_FIT,
            "dpo_policy": for_all(learning.sampled.policy),
            "dpo_distance": learning.sampled.distance[-1],
            "dpo_has_minimum": fit is not None,
        }
        if has_model:
            paragraphs.append(_on_learning(learning, inputs))
        else:
            paragraphs[0] += " " + _on_learning(learning, inputs)
            policies["DPO on the sample"] = learning.sampled.policy
            drawn += [_fit_panel(prompt, learning), _dpo_panel(learning)]

    return Findings(
        quantities={
            "answers": all_names,
            "reference": for_all(prompt.reference),
            "rewards": inputs.rewards,
            "optimal_policy": for_all(best.policy),
            "optimal_objective": optimal_objective(prompt.log_reference, prompt.rewards, best.beta),
            "optimal_reward": best.true_reward,
            "optimal_kl": best.kl,
            **(of_model if has_model else dict.fromkeys(of_model, NO_MODEL)),
            **learned,
        },
        interpretation=paragraphs,
        assumptions=[
            "There is one prompt, its answers are all listed, and the policy can give them any "
            "probabilities. The objective is the mean reward less β times KL from the reference.",
            "Comparisons are simulated from the true rewards, independently, and cover every pair "
            "of answers that the reference can give, however unlikely.",
        ],
        limitations=[
            "A real model shares its parameters between prompts and sees few of the pairs. "
            "Comparisons say nothing of an answer that is in none of them.",
            "`loss_bound` needs the span of the model's errors over every possible answer. An "
            "average error, or one measured on the reference's usual answers, gives no bound.",
            "`fitted_rewards` and `dpo_policy` come from one sample of comparisons. Where rewards "
            "lie far apart, DPO needs many steps to settle.",
        ],
        panels=[_policy_panel(names, policies), *drawn],
        tables=[Table(COLUMNS, 4)],
    )


EXAMPLE = {
    "answers": ["vague", "correct", "explained"],
    "reference": [0.5, 0.3, 0.2],
    "rewards": [0, 1, 2],
    "beta": 1,
}

CHAPTER = Chapter(
    title="Learning from preferences",
    inputs=PreferenceInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"preferences": "unanimous"},
        "transfer": {
            "answers": ["vague", "correct", "explained", "flattering"],
            "reference": [0.5, 0.3, 0.199, 0.001],
            "rewards": [0, 1, 2, -1],
            "model_rewards": [0, 1, 2, 2.5],
            "beta": 0.1,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Computes the exact policy that KL-regularised RLHF or DPO converges to on a listed "
            "set of answers, and what a wrong reward model costs, with a bound. Use to choose "
            "beta, or to explain reward over-optimisation or a DPO run that drifts without end."
        ),
        use_when=[
            "The user asks what β does, or what RLHF or DPO will converge to.",
            "A reward model's score rises while real quality falls.",
        ],
        reporting=[
            "`optimal_policy`, `optimal_objective` and `loss` are exact for the given rewards. "
            "`loss` is in the objective, which includes the KL term, and not in reward alone.",
            "Give `loss_bound` with `error_span`. Do not invent true rewards: if the user has only "
            "a model's, say that the loss cannot be known.",
            "If `dpo_has_minimum` is false, say that `dpo_policy` depends on when training stops.",
        ],
    ),
    playground={"steps": 500},
    headline="optimal_objective",
)
