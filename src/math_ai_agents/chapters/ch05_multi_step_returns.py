"""How far should an update look ahead?

Every look-ahead, from one step to the whole game, learns from the same games at every step size.
The error is then split into bias and variance, beside the exact bias and variance of the target.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from math_ai_agents.chapters._wording import error_text
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.bands import Band, mean_band
from math_ai_agents.experiments.limits import MAX_TOTAL_STEPS
from math_ai_agents.experiments.lookahead_grid import GridRuns, Method, bias_and_variance, grid_runs
from math_ai_agents.experiments.prediction import PredictionTask, prediction_task
from math_ai_agents.inputs import (
    ONE_OR_MORE,
    Discount,
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    WorldInput,
)
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.target_moments import lambda_moments, n_step_moments
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.report import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.worlds.values import Floats, Ints

MAX_RUN_STEPS = 10_000_000
MAX_KEPT = 50_000_000
BLOWN_UP = 10  # times the largest true value, starting value, reward or spread of returns
DIVERGED = "The values blew up in at least one run at that step size."
ONE_RUN = "It takes more than one run to tell bias from variance."
ENDLESS_NOISE = "It is infinite: at discount 1, random rewards go on for ever."
ALPHAS = [0.005, 0.01, 0.02, 0.03, *(k / 20 for k in range(1, 21))]

StepSize = Annotated[float, Field(gt=0, le=1)]


class MultiStepInputs(Inputs):
    world: WorldInput = Field(description="The world to play.")
    policy: PolicyInput = Field("optimal", description="The policy whose values are learned.")
    discount: Discount
    method: Method = Field(
        "n-step", description="The learner. Monte Carlo is always run beside it."
    )
    n: Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], ONE_OR_MORE] = Field(
        [2**power for power in range(10)],
        min_length=1,
        max_length=20,
        description="For `n-step`: how many real rewards a target holds.",
    )
    lambdas: Annotated[list[Annotated[float, Field(ge=0, le=1)]], ONE_OR_MORE] = Field(
        [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1],
        min_length=1,
        max_length=20,
        description="For the other methods: λ, the weight that each further step keeps.",
    )
    alphas: Annotated[list[StepSize], ONE_OR_MORE] = Field(
        ALPHAS, min_length=1, max_length=100, description="The step sizes to try."
    )
    alpha: Annotated[StepSize, Slider(0.01, 1, log=True)] = Field(
        0.1, description="The step size at which the error is split. It is tried as well."
    )
    episodes: Annotated[int, Slider(1, 100, log=True)] = Field(
        10, ge=1, le=10**6, description="Games in each run. The error is read after every one."
    )
    initial_value: Annotated[float, Slider(-2, 2, 0.25)] = Field(
        0, ge=-1e12, le=1e12, description="What every value starts at."
    )
    runs: Runs = 100
    seed: Seed = 0

    @model_validator(mode="after")
    def _lambdas_are_used(self) -> Self:
        if self.method == "n-step" and "lambdas" in self.model_fields_set:
            raise InputError("lambdas: n-step has no λ. Set `method` too, such as td-lambda.")
        return self

    @property
    def lookaheads(self) -> list[Any]:
        return sorted(self.n if self.method == "n-step" else self.lambdas)

    @property
    def step_sizes(self) -> list[float]:
        return sorted({*self.alphas, self.alpha})


def _check_work(inputs: MultiStepInputs, task: PredictionTask) -> None:
    world, rows, columns = task.world, len(inputs.lookaheads) + 1, len(inputs.step_sizes)
    advice = (
        f"A game here lasts {task.steps_per_game:,.1f} steps on average. Ask for fewer games, "
        "runs or settings."
    )
    check_limit("Steps in one run", inputs.episodes * task.steps_per_game, MAX_RUN_STEPS, advice)
    per_step = 1.0
    if inputs.method in ("td-lambda", "true-online"):
        # A trace fades to nothing in about 40 / (1 − γλ) steps.
        lifetime = 40 / np.maximum(1 - task.discount * np.array(inputs.lookaheads), 1e-9)
        per_step = np.minimum(lifetime, min(task.visited.sum(), task.steps_per_game)).mean()
    per_game = task.steps_per_game * per_step + min(
        task.visited.sum(), inputs.episodes * task.steps_per_game
    )
    updates = inputs.runs * inputs.episodes * rows * columns * per_game
    check_limit("Updates over the whole grid", updates, MAX_TOTAL_STEPS, advice)
    kept = inputs.runs * rows * (columns + task.visited.sum())
    check_limit("Errors to keep over all runs", kept, MAX_KEPT, "Lower runs.")
    if inputs.method == "n-step":
        work = max(inputs.n) * len(world.probability)
        check_limit("The largest n × the world's outcomes", work, 2e9, "Lower n.")


@dataclass(frozen=True)
class Study:
    """The grid's results. There is a row for each look-ahead, and a last one for Monte Carlo."""

    inputs: MultiStepInputs
    task: PredictionTask
    start: Floats
    runs: GridRuns

    @cached_property
    def names(self) -> list[str]:
        symbol = "n" if self.inputs.method == "n-step" else "λ"
        return [*(f"{symbol} = {each:g}" for each in self.inputs.lookaheads), "Monte Carlo"]

    @cached_property
    def starting_error(self) -> float:
        misses = (self.start - self.task.true_values)[self.task.visited]
        return float(np.sqrt(np.mean(misses**2)))

    @cached_property
    def errors(self) -> Floats:
        """[run, row, step size]; NaN in every run where any run blew up."""
        task, world = self.task, self.task.world
        paid = world.reward[
            ((task.policy > 0) & task.visited[world.pair_state])[world.outcome_pair]
        ]
        # Where a whole return's variance is infinite, that of a cut game is about this.
        variance = np.nan_to_num(self.targets[1][-1], posinf=task.steps_per_game * np.max(paid**2))
        sizes = (task.largest_value, self.start, paid, np.sqrt(variance))
        sound = self.runs.error <= BLOWN_UP * max(np.abs(each).max() for each in sizes)
        sound[:, -1] = True  # Monte Carlo only ever moves towards returns that really happened
        return np.where(sound.all(axis=0), self.runs.error, np.nan)

    @cached_property
    def best_columns(self) -> Ints:
        """[row] -> the step size with the least mean error."""
        return np.nan_to_num(self.errors.mean(axis=0), nan=np.inf).argmin(axis=1)

    @cached_property
    def tuned(self) -> Floats:
        """[run, row] -> the error at that row's best step size."""
        return self.errors[:, np.arange(len(self.names)), self.best_columns]

    @cached_property
    def best(self) -> int:
        return int(np.nanargmin(self.tuned.mean(axis=0)))

    @cached_property
    def split(self) -> tuple[Floats, Floats]:
        """[row] -> the squared bias and the variance of the final values, at `alpha`."""
        if self.inputs.runs == 1:
            return np.full(len(self.names), np.nan), np.full(len(self.names), np.nan)
        blown = np.isnan(self.errors[0, :, self.inputs.step_sizes.index(self.inputs.alpha)])
        return bias_and_variance(np.where(blown[:, None], np.nan, self.runs.final))

    @cached_property
    def targets(self) -> tuple[Floats, Floats]:
        """[row] -> the exact squared bias and variance of a target read from the starting table."""
        task, lookaheads = self.task, self.inputs.lookaheads
        fixed = task.world, task.policy, task.discount, self.start
        if self.inputs.method == "n-step":
            moments = list(n_step_moments(*fixed, lookaheads))
        else:
            moments = [lambda_moments(*fixed, lam) for lam in lookaheads]
        mean, variance = np.swapaxes([*moments, lambda_moments(*fixed, 1.0)], 0, 1)
        squared_bias = (mean - task.true_values) ** 2
        return squared_bias[:, task.visited].mean(axis=1), variance[:, task.visited].mean(axis=1)

    def best_alpha(self, row: int) -> float:
        blown = np.isnan(self.tuned[0, row])
        return np.nan if blown else self.inputs.step_sizes[self.best_columns[row]]


def _quantities(study: Study) -> dict[str, Any]:
    rows, tuned = range(len(study.names)), mean_band(study.tuned)

    def over_runs(column: Any) -> Any:
        return Gaps(column, DIVERGED) if study.inputs.runs > 1 else Unknown(ONE_RUN)

    return {
        "best_lookahead": study.names[study.best],
        "best_alpha": study.best_alpha(study.best),
        "best_error": mean_band(study.tuned[:, study.best]).summary(),
        "starting_error": study.starting_error,
        "batch_td_error": mean_band(study.runs.batch_td[:, -1]).summary(),
        "batch_monte_carlo_error": mean_band(study.runs.batch_monte_carlo[:, -1]).summary(),
        "steps_per_game": study.task.steps_per_game,
        "lookahead": study.names,
        "tuned_alpha": Gaps([study.best_alpha(row) for row in rows], DIVERGED),
        "error": Gaps(tuned.centre, DIVERGED),
        "margin": over_runs(None if tuned.upper is None else tuned.upper - tuned.centre),
        "squared_bias": over_runs(study.split[0]),
        "variance": over_runs(study.split[1]),
        "target_squared_bias": study.targets[0],
        "target_variance": Gaps(study.targets[1], ENDLESS_NOISE),
    }


def _verdict(study: Study) -> str:
    inputs, best, names = study.inputs, study.best, study.names
    means = study.tuned.mean(axis=0)
    if study.starting_error == 0 and means[best] == 0:
        return "The starting values are already the true ones, and no look-ahead can improve them."
    text = (
        f"Up to game {inputs.episodes:,} the least mean error is {means[best]:.3g}, with "
        f"{names[best]} and α = {study.best_alpha(best):g}. The table started "
        f"{study.starting_error:.3g} off."
    )
    if means[best] >= study.starting_error:
        text += " No setting improved on that."
    if inputs.runs == 1:
        return f"{text} One run cannot rank the settings."
    # Every row saw the same games, so their differences are known far better than they are.
    behind = mean_band(study.tuned - study.tuned[:, [best]]).lower - 1e-12 * study.starting_error
    if close := [name for row, name in enumerate(names) if row != best and behind[row] <= 0]:
        return f"{text} These runs do not separate it from {', '.join(close)}."
    return f"{text} Every other look-ahead is clearly worse."


def _on_the_split(study: Study) -> str:
    squared_bias, variance = study.split
    total = squared_bias + variance
    shares = [
        f"{squared_bias[row] / total[row]:.0%} with {study.names[row]}"
        for row in sorted({0, study.best, len(total) - 1})
        if total[row] > 0
    ]
    return (
        f"After the last game at α = {study.inputs.alpha:g}, bias makes up this share of the "
        f"squared error: {', '.join(shares)}. The rest is variance."
    ) * bool(shares)


def _on_the_grid(study: Study) -> str:
    sizes, alpha = study.inputs.step_sizes, study.best_alpha(study.best)
    sentences = []
    if len(sizes) > 1 and alpha in (sizes[0], sizes[-1]) and alpha < 1 and study.starting_error:
        sentences.append("The best step size is at the edge of `alphas`, so try some beyond it.")
    if blown := np.isnan(study.errors[0]).sum():
        sentences.append(
            f"The values blew up at {blown} of the {study.errors[0].size} settings, which are "
            "left out."
        )
    return " ".join(sentences)


def _on_batches(study: Study) -> str:
    td, monte_carlo = study.runs.batch_td[:, -1], study.runs.batch_monte_carlo[:, -1]
    gap, rounding = mean_band(td - monte_carlo), 1e-9 * study.task.largest_value
    text = (
        "Replaying the same games until the values settle leaves an error of "
        f"{error_text(td.mean(), rounding)} with TD(0), and "
        f"{error_text(monte_carlo.mean(), rounding)} with Monte Carlo."
    )
    if gap.lower is None or gap.lower > rounding or gap.upper < -rounding:
        return text
    return f"{text} That is no clear difference."


def _grid_panel(study: Study) -> Plot:
    *others, monte_carlo = range(len(study.names))
    rows = [*sorted(sorted(others, key=lambda row: abs(row - study.best))[:7]), monte_carlo]
    sizes = study.inputs.step_sizes
    curves = [estimate(study.names[row], sizes, mean_band(study.errors[:, row])) for row in rows]
    least = study.tuned[:, study.best].mean()
    top = 1.05 * max(study.starting_error, 1.5 * least)
    return Plot(
        "Error by look-ahead and step size",
        "step size α",
        "mean RMS error (reward units)",
        curves,
        [Rule("never learning", study.starting_error)],
        y_range=(0.85 * least, top) if top else None,
    )


def _split_panel(title: str, study: Study, parts: tuple[Floats, Floats], kind: Any) -> Plot:
    x = np.arange(len(study.names))
    series = [
        Series("squared bias", x, parts[0], kind, "bars", colour=1),
        Series("variance", x, parts[1], kind, "bars", colour=0),
    ]
    symbol = "n" if study.inputs.method == "n-step" else "λ"
    names = [*(f"{each:g}" for each in study.inputs.lookaheads), "MC"]
    axis, unit = f"{symbol} (MC is Monte Carlo)", "mean over states (reward units²)"
    return Plot(title, axis, unit, series, x_names=names)


def _panels(study: Study) -> list[Panel]:
    runs = study.runs
    bands: dict[str, Band] = {
        "batch TD(0)": mean_band(runs.batch_td),
        "batch Monte Carlo": mean_band(runs.batch_monte_carlo),
    }
    curves = [estimate(name, runs.games, band) for name, band in bands.items()]
    panels: list[Panel] = [
        _grid_panel(study),
        Plot("Replayed until settled", "games in the batch", "RMS error (reward units)", curves),
        _split_panel("One target, from the first table (exact)", study, study.targets, "exact"),
    ]
    if study.inputs.runs > 1:
        title = f"The last table, at α = {study.inputs.alpha:g}"
        panels.append(_split_panel(title, study, study.split, "estimate"))
    return panels


def evaluate(inputs: MultiStepInputs) -> Findings:
    world = inputs.world
    policy = resolve_policy(world, inputs.policy, inputs.discount)
    task = prediction_task(world, policy, inputs.discount)
    _check_work(inputs, task)
    start = np.where(world.terminal, 0.0, inputs.initial_value)
    grid = inputs.method, inputs.lookaheads, inputs.step_sizes, inputs.alpha
    runs = grid_runs(task, *grid, start, inputs.episodes, inputs.runs, inputs.seed)
    study = Study(inputs, task, start, runs)
    return Findings(
        quantities=_quantities(study),
        interpretation=[
            _verdict(study),
            _on_the_split(study),
            _on_the_grid(study),
            _on_batches(study),
        ],
        assumptions=[
            f"The policy is fixed, γ is {inputs.discount:g}, every value starts at "
            f"{inputs.initial_value:g}, and every setting of {inputs.method} sees the same games.",
            "`error` is the root mean square over the states that the policy can visit, averaged "
            "over the ends of all games and over runs. `margin` is half its 95% interval.",
            "The two `target_` columns are exact, for one target read from the starting table in a "
            "game that is not cut short. The two before them are estimates from the runs.",
            *task.notes(),
        ],
        limitations=[
            "The best setting belongs to this world, this start and this number of games. A "
            "worse start tends to favour longer look-aheads, and more play smaller steps.",
            "Each step size was chosen on the runs that score it, which flatters it a little.",
        ],
        panels=_panels(study),
        tables=[
            Table(
                (
                    *("lookahead", "tuned_alpha", "error", "margin", "squared_bias", "variance"),
                    *("target_squared_bias", "target_variance"),
                ),
                digits=3,
            )
        ],
    )


EXAMPLE = {
    "world": {"name": "random-walk", "options": {"states": 19, "left_reward": -1}},
    "discount": 1,
    "method": "n-step",
    "episodes": 10,
    "runs": 100,
    "seed": 0,
}

CHAPTER = Chapter(
    title="Multi-step returns: bias against variance",
    inputs=MultiStepInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"method": "td-lambda"},
        "transfer": {
            "world": {"gymnasium": "FrozenLake-v1", "options": {"map_name": "4x4"}},
            "policy": "optimal",
            "discount": 0.99,
            "method": "n-step",
            "n": [1, 2, 4, 8, 16, 32, 64],
            "episodes": 30,
            "runs": 100,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Compares n-step TD, TD(λ) and Monte Carlo on a finite world over a grid of step "
            "sizes, against the exact values, and splits the error into bias and variance. Use "
            "when asked which n or λ to pick, or whether TD or Monte Carlo will learn faster."
        ),
        use_when=[
            "The user has a world and a policy, and must choose n or λ, and a step size.",
            "Values are slow to leave their start, or too noisy, and the user asks which it is.",
        ],
        reporting=[
            "Give `best_lookahead` with `best_alpha` and the number of games: none holds alone.",
            "Name the look-aheads that the verdict says the runs do not separate from the best.",
            "`squared_bias` and `variance` are estimates at `alpha`, not at each tuned step size.",
        ],
    ),
    playground={"n": [1, 2, 4, 8, 16, 32], "runs": 30},
    headline="best_error.estimate",
)
