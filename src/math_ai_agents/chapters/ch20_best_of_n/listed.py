"""Best of n on a list of every answer that the sampler can give: exact values, and sampled ones."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from math_ai_agents.experiments.bands import Band, log_checkpoints, mean_band
from math_ai_agents.interval import AtMost
from math_ai_agents.methods.best_of_n import kl_bound, limit_value, majority_vote, selection
from math_ai_agents.methods.log_probabilities import kl_divergence, log
from math_ai_agents.panels import Plot, Rule, Series, estimate
from math_ai_agents.reports.findings import Findings, Gaps, Table, Unknown
from math_ai_agents.values import Floats, Ints

EVERY_N, MAX_SAMPLED, RUNS, MAX_VOTE_WORK = 1_024, 256, 2_000, 2_000_000
NO_VOTE = f"A vote is worked out while distinct answers × n² is at most {MAX_VOTE_WORK:,}."


@dataclass(frozen=True)
class Answers:
    probability: Floats
    judge: Floats
    value: Floats
    ballot: Ints  # entries that are one answer to a vote share a number

    def kl(self, n: int) -> float:
        if n == 1:  # Nothing is selected, and rounding must not lift this above its bound of 0.
            return 0.0
        selected = selection(self.probability, self.judge, n)
        return kl_divergence(log(selected), log(self.probability))

    def vote_value(self, n: int) -> float:
        """The mean value of the commonest of n answers; NaN if that is too much work."""
        shares = np.bincount(self.ballot, self.probability).astype(float)
        if len(shares) * n**2 > MAX_VOTE_WORK:
            return np.nan
        totals, given = np.bincount(self.ballot, self.probability * self.value), shares > 0
        return float(majority_vote(shares[given], n) @ (totals[given] / shares[given]))

    def sampled(self, counts: Ints, rng: Generator) -> Band:
        """Really draw n answers and keep the judge's favourite, many times, for each n."""
        drawn = rng.choice(len(self.value), (RUNS, counts.max()), p=self.probability)
        kept = [drawn[np.arange(RUNS), self.judge[drawn[:, :n]].argmax(axis=1)] for n in counts]
        return mean_band(self.value[np.transpose(kept)])


def doublings(n: int) -> Ints:
    """1, 2, 4 and so on, and n itself."""
    return np.union1d(2 ** np.arange(n.bit_length()), [n])


def best_count(values: Floats, counts: Ints, cost: float) -> int:
    """The position of the fewest samples whose value, less their cost, is the best."""
    net = values - cost * counts
    return int(np.argmax(net >= net.max() - 1e-13 * np.abs(values).max()))


def _verdict(values: Floats, counts: Ints, best: int, limit: float, cost: float) -> str:
    peak, n = best_count(values, counts, 0), counts[-1]
    text = f"One sample is worth {values[0]:.4g}, and the best of {n:,} is worth {values[-1]:.4g}. "
    if values[peak] - values[-1] > 1e-9 * np.abs(values).max():
        text += (
            f"The value peaks at {values[peak]:.4g} with n = {counts[peak]:,}. More samples do "
            f"harm, because the judge overrates worse answers: without end they lead to "
            f"{limit:.4g}."
        )
    else:
        text += f"Samples without end lead to {limit:.4g}, the value of the judge's favourites."
    if cost:
        text += (
            f" At a cost of {cost:g} a sample, the best n up to {n:,} is {counts[best]:,}, which "
            f"leaves {values[best] - cost * counts[best]:.4g}."
        )
    return text


def evaluate_answers(answers: Answers, n: int, cost: float, rng: Generator) -> Findings:
    probability, judge, shown = answers.probability, answers.judge, doublings(n)
    counts = np.union1d(np.arange(1, min(n, EVERY_N) + 1), [*shown, *log_checkpoints(n, 2_000)])
    values = selection(probability, judge, counts[:, None]) @ answers.value
    best, limit = best_count(values, counts, cost), limit_value(probability, judge, answers.value)
    kl = [answers.kl(each) for each in shown.tolist()]
    votes = np.array([answers.vote_value(each) for each in shown.tolist()])
    drawn, few = np.searchsorted(counts, log_checkpoints(n, 200)), shown[shown <= MAX_SAMPLED]
    series = [
        Series("best of n", counts[drawn], values[drawn], "exact", colour=0),
        estimate("sampled", few, answers.sampled(few, rng), mark="points", colour=0),
        Series("majority vote", shown, votes, "exact", colour=1),
    ]
    if cost:
        net = values - cost * counts
        net[net < min(values.min(), net[0], np.nanmin(votes))] = np.nan
        series.append(
            Series("best of n, less its cost", counts[drawn], net[drawn], "exact", colour=2)
        )
    distances = [
        Series("best of n", shown, kl, "exact"),
        Series("ln n − (n − 1)/n", shown, kl_bound(shown), "bound"),
    ]
    rows = zip(shown, values[np.searchsorted(counts, shown)], votes, kl, strict=True)
    curve = [
        {"n": each, "value": value, "majority_value": vote, "kl": distance}
        | {"kl_bound": AtMost(kl_bound(each))}
        for each, value, vote, distance in rows
    ]
    vote = "" if np.isnan(votes[-1]) else f" A majority vote of {n:,} is worth {votes[-1]:.4g}."
    return Findings(
        quantities={
            "n": n,
            "selected": selection(probability, judge, n),
            "value": values[-1],
            "kl": kl[-1],
            "kl_bound": AtMost(kl_bound(n)),
            "best_n": counts[best],
            "best_n_value": values[best],
            "limit_value": limit,
            "majority_value": votes[-1] if vote else Unknown(NO_VOTE),
            "curve": Gaps(curve, NO_VOTE),
        },
        interpretation=[
            _verdict(values, counts, best, limit, cost),
            f"The kept answer's distribution is {kl[-1]:.3g} nats of KL from the sampler's; the "
            f"bound is {AtMost(kl_bound(n)):.3g}.{vote}",
        ],
        assumptions=[
            "Samples are independent draws from the listed answers, and the judge's score for an "
            "entry never changes. A tie goes to the first drawn.",
            "In a vote, entries with one `answer` count together, and any other counts alone. A "
            "tie is settled by lot.",
            *[f"Past {EVERY_N:,}, `best_n` is sought on a grid with steps of about 1% or less."]
            * (n > EVERY_N),
        ],
        limitations=[
            "This is one task. Over many, average each task's own curve: the curve of the average "
            "task is a different one.",
            "A large n finds rare answers, so one that is missing from the list can change "
            "everything past about n = 1 / its probability.",
        ],
        panels=[
            Plot(
                "What more samples buy",
                "samples, n",
                "value of the kept answer",
                series,
                [Rule("best of n, without end", limit)],
                x_scale="log",
            ),
            Plot("Distance from the sampler", "samples, n", "KL (nats)", distances, x_scale="log"),
        ],
        tables=[Table(["curve"], 4)],
    )
