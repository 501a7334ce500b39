"""Best of n estimated from recorded attempts, each with a judge's score and a true one."""

import numpy as np

from math_ai_agents.chapters.ch20_best_of_n.listed import best_count, doublings
from math_ai_agents.chapters.common.result_inputs import ScoredInputs
from math_ai_agents.chapters.common.result_wording import (
    data_notes,
    interval_series,
    quoted,
    sampling_assumptions,
)
from math_ai_agents.errors import InputError, check_limit, listed
from math_ai_agents.interval import AtMost
from math_ai_agents.methods.best_of_n import kl_bound, unbiased_curve
from math_ai_agents.methods.mean_bounds import gaffke_interval
from math_ai_agents.panels import Plot
from math_ai_agents.reports.findings import Findings, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.results.by_task import ByTask, by_agent, means_by
from math_ai_agents.results.results import Results
from math_ai_agents.values import Floats

MAX_WORK = 2_000_000_000
NOT_LISTED = Unknown("This needs every answer and its probability, which results do not hold.")


def _chosen_agent(results: Results, name: str | None) -> ByTask:
    if name is None and len(results.agent.names) > 1:
        raise InputError(f"agent: the results hold {listed(results.agent.names)}. Name one.")
    agent = by_agent(results)[0 if name is None else results.agent_number(name, "agent")]
    if results.judge is None or np.isnan(results.judge[agent.rows]).all():
        raise InputError(
            f"results: no attempt of {quoted(agent.agent)} has a `judge` score to choose by. If "
            'that column has another name, give `columns`, as in {"judge": "verifier"}.'
        )
    return agent


def _largest_n(agent: ByTask, n: int | None) -> int:
    fewest = int(agent.trials.min())
    if (n or 2) > fewest:
        place = agent.results.place(agent.rows[agent.trials[agent.task].argmin()])
        raise InputError(
            f"n: {place} has {counted(fewest, 'attempt')}, and best of {n or 2:,} has no unbiased "
            f"estimate from fewer than {n or 2:,}. Record more attempts"
            + ", or lower n." * (fewest > 1)
            + "." * (fewest == 1)
        )
    check_limit("n × attempts", (n or fewest) * len(agent.rows), MAX_WORK, "Give a smaller n.")
    return n or fewest


def _unit_curves(agent: ByTask, judge: Floats, scores: Floats, n: int) -> Floats:
    """[unit of evidence, n − 1] -> its estimate. Tasks with as many attempts go together."""
    rows = agent.rows[np.argsort(agent.task, kind="stable")]
    trials, curves = np.repeat(agent.trials, agent.trials), np.empty((len(agent.trials), n))
    for count in np.unique(agent.trials):
        block = rows[trials == count].reshape(-1, count)
        curves[agent.trials == count] = unbiased_curve(judge[block], scores[block], n)
    return np.transpose([means_by(agent.unit, column) for column in curves.T])


def evaluate_results(
    inputs: ScoredInputs, name: str | None, n: int | None, cost: float
) -> Findings:
    results, (low, high) = inputs.attempts, inputs.score_range
    agent = _chosen_agent(results, name)
    assert results.judge is not None
    n, unjudged = _largest_n(agent, n), np.isnan(results.judge)
    judged, perfect = (
        np.clip(_unit_curves(agent, judge, inputs.scores, n), low, high)
        for judge in (np.where(unjudged, -np.inf, results.judge), inputs.scores)
    )
    best = best_count(judged.mean(axis=0), np.arange(1, n + 1), cost)
    counts = np.union1d(doublings(n), [best + 1]).tolist()
    values, ceilings = (
        [gaffke_interval(curves[:, each - 1], low, high, inputs.confidence) for each in counts]
        for curves in (judged, perfect)
    )
    # The data chose best_n, so its interval must hold for every n at once.
    chosen = gaffke_interval(judged[:, best], low, high, 1 - (1 - inputs.confidence) / n)
    # The kept attempt is one of the n, so it beats their mean by (n − 1)/n of the range at most.
    reach = (high - low) * (1 - 1 / n)
    gains = np.clip(judged[:, -1] - judged[:, 0], -reach, reach)
    gain = gaffke_interval(gains, -reach, reach, inputs.confidence)
    finding = (
        "helps" if gain.lower > 0 else "does harm" if gain.upper < 0 else "is not shown to help"
    )
    meaning, missing = f"{inputs.sureness} interval", int(unjudged[agent.rows].sum())
    lines = [
        interval_series(inputs, "chosen by the judge", counts, values, "line", None),
        interval_series(inputs, "by a perfect judge", counts, ceilings, "line", None),
    ]
    return Findings(
        quantities={
            "agent": agent.agent,
            "tasks": len(agent.trials),
            "n": n,
            "value": values[-1],
            "gain": gain,
            "perfect_judge_value": ceilings[-1],
            "best_n": best + 1,
            "best_n_value": chosen,
            "kl_bound": AtMost(kl_bound(n)),
            **dict.fromkeys(("selected", "kl", "limit_value", "majority_value"), NOT_LISTED),
            "curve": [
                {"n": each, "value": value.estimate, "lower": value.lower, "upper": value.upper}
                | {"perfect_judge": ceiling.estimate}
                for each, value, ceiling in zip(counts, values, ceilings, strict=True)
            ],
        },
        interpretation=[
            f"Over {counted(len(judged), inputs.unit_noun)}, one attempt of {quoted(agent.agent)} "
            f"scores {values[0]}, and the judge's best of {n:,} scores {values[-1]}. Choosing by "
            f"this judge {finding}: the gain is {gain}. A perfect judge would score "
            f"{ceilings[-1]}. Each range is a {meaning}.",
            f"At a cost of {cost:g} a sample, n = {best + 1:,} looks best of 1 to {n:,}. Allowing "
            f"for that choice, it scores {chosen}, before its cost.",
        ],
        assumptions=[
            *sampling_assumptions(inputs),
            "A task's attempts are independent, the judge scores each one alone, and `score` is "
            "the truth. Attempts that the judge ties are equally likely to be kept.",
            *[f"With no judge's score, {counted(missing, 'attempt')} ranked last."] * (missing > 0),
            *data_notes(inputs, [agent]),
        ],
        limitations=[
            f"Nothing is known past n = {agent.trials.min():,}. A rare answer that fools the judge "
            "can turn a rising curve down later.",
            "Each interval on the curve holds for one n chosen in advance. `best_n` is an "
            "estimate, and its neighbours may be as good.",
        ],
        panels=[Plot("What more samples buy", "samples, n", "mean score", lines, x_scale="log")],
        tables=[Table(["curve"], 3)],
    )
