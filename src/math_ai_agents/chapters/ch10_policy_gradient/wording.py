"""What chapter 10 says about learning, bias and variance."""

from collections import defaultdict

import numpy as np

from math_ai_agents.chapters.ch10_policy_gradient.experiment import METHODS, Comparison, Learning
from math_ai_agents.interval import numeral
from math_ai_agents.reports.wording import counted, in_words
from math_ai_agents.values import Floats


def on_learning(found: Comparison, learning: Learning, episodes: int) -> str:
    task, limit = found.task, counted(found.task.max_steps, "step")
    start, final = task.episodes.value, learning.values[:, :, -1]
    ends = (
        f"{v:.4g} with {name}" for name, v in zip(METHODS, np.median(final, axis=0), strict=True)
    )
    rounding = 1e-12 * np.abs(task.world.expected_reward).max()
    cut_matters = (
        found.truth is None or abs(start - found.truth[0]) > 0.01 * abs(found.truth[0]) + rounding
    )
    opening = f"In an episode cut at {limit}, the" if cut_matters else "The"
    verdict = (
        f"{opening} starting policy is worth {start:.4g}. After {counted(episodes, 'episode')} the "
        f"median run's is worth {', '.join(ends)}."
    )
    stuck, worse = learning.stuck, np.mean(final < start - 0.01 * abs(start) - rounding, axis=0)
    fate = "still have" if task.episodes.cut_chance > 0.5 else "drifted to"
    troubles = defaultdict(list)  # what went wrong -> the learners that it happened to
    for index, name in enumerate(METHODS):
        if share := learning.diverged[:, index, -1].mean():
            troubles[f"the critic diverged in {share:.0%} of runs, which stopped"].append(name)
        if stuck[index] and task.world.terminated.any():
            failing = f"a policy that usually fails to finish in {limit}"
            troubles[f"{stuck[index]:.0%} of runs {fate} {failing}"].append(name)
        elif worse[index]:
            troubles[f"{worse[index]:.0%} of runs ended worse than they began"].append(name)
    return " ".join(
        [verdict, *(f"With {in_words(who)}, {what}." for what, who in troubles.items())]
    )


def on_bias(found: Comparison) -> str:
    task, size = found.task, found.length(found.gradient)
    plain, _, critic, *undiscounted = found.estimators

    def gap(a: Floats, b: Floats) -> float:
        distance = found.length(a - b)
        return distance if distance > 1e-6 * size else 0.0

    text = [f"At the start the true gradient has length {size:.4g}."]
    if found.truth is None:
        text = [
            f"Uncut episodes have no gradient here. That of a cut episode has length {size:.4g}, "
            "and bias is measured against it."
        ]
    if cut := gap(plain.exact_mean, found.gradient):
        text.append(
            f"An episode is cut at {counted(task.max_steps, 'step')} with chance "
            f"{task.episodes.cut_chance:.2g}, which biases REINFORCE and the baseline alike, by "
            f"{numeral(cut)}."
        )
    else:
        text.append("REINFORCE and the baseline are unbiased.")
    if bias := gap(critic.exact_mean, found.gradient):
        downhill = ", and points downhill" * (found.cosine(critic) < -1e-9)
        text.append(f"Actor–critic, with its critic settled, is off by {numeral(bias)}{downhill}.")
    else:
        text.append("Actor–critic is unbiased, once its critic has settled.")
    for each in undiscounted:
        if shift := gap(each.exact_mean, plain.exact_mean):
            text.append(f"Leaving out the factor γ^t moves the mean by {numeral(shift)}.")
    return " ".join(text)


def on_variance(found: Comparison) -> str:
    variances = {each.name: each.variance.centre for each in found.estimators[:3]}
    if not any(variances.values()):
        return "Every sampled episode gave the same estimate, so the measured variances are 0."
    ends = ", ".join(f"{numeral(variance)} with {name}" for name, variance in variances.items())
    text = f"One episode's estimate has a measured variance of {ends}."
    if size := found.length(found.gradient):
        episodes = np.ceil((variances["REINFORCE"] ** 0.5 / size) ** 2)
        if episodes > 1:
            mean = f"a mean of {numeral(episodes)} episodes"
            text += f" REINFORCE's noise matches the gradient in {mean}."
    return text
