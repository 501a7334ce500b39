"""The inputs that chapters 17 to 19 share: a reader's results, or constructed ones."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.constructed_results import Benchmark, ConstructedAgent
from math_ai_agents.interval import Interval, places_for
from math_ai_agents.methods.mean_bounds import gaffke_interval
from math_ai_agents.reports.inputs import ColumnsInput, Inputs, Seed, Slider, low_then_high
from math_ai_agents.results.loading import load_results
from math_ai_agents.results.results import Results
from math_ai_agents.values import Floats

MAX_CONSTRUCTED = 20_000_000  # attempts, over all runs of an experiment
SIZES = ("tasks", "trials", "consistency", "runs")

Score = Annotated[float, Field(ge=-1e12, le=1e12)]
# On the command line and in JSON, a name such as 7 arrives as a number.
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


def _read_results(source: Any, info: ValidationInfo) -> Results:
    given = info.context or {}
    return load_results(source, columns=given.get("columns"), scorer=given.get("scorer"))


ResultsInput = Annotated[
    Results, PlainValidator(_read_results), WithJsonSchema({"format": "set of results"})
]


class ScoredInputs(Inputs):
    """Results, and how to read their scores."""

    results: ResultsInput | None = Field(None, description="Your agents' attempts.")
    columns: ColumnsInput = None
    scorer: str | None = Field(None, description="Which scorer to read, if a log has several.")
    score_range: Annotated[tuple[Score, Score], low_then_high()] = Field(
        (0, 1), description="The lowest and highest score that an attempt could get."
    )
    confidence: float = Field(
        0.95, ge=0.5, le=1 - 1e-9, description="The chance that an interval holds the truth."
    )

    @cached_property
    def attempts(self) -> Results:
        """The results to work on."""
        assert self.results is not None
        return self.results

    @cached_property
    def scores(self) -> Floats:
        """Each attempt's score, checked, with the lowest for one that has none."""
        return self.attempts.scores_within(*self.score_range)

    @property
    def span(self) -> float:
        return self.score_range[1] - self.score_range[0]

    def score_interval(self, scores: Floats) -> Interval:
        """Gaffke's interval, from each unit's mean score."""
        return gaffke_interval(scores.clip(*self.score_range), *self.score_range, self.confidence)

    def gain_interval(self, gains: Floats, counts: Any = None) -> Interval:
        """The same, from each unit's difference between two scores."""
        span = self.span
        return gaffke_interval(gains.clip(-span, span), -span, span, self.confidence, counts)

    @property
    def unit_noun(self) -> str:
        """What the evidence is counted in."""
        return "group" if self.attempts.group else "task"

    @property
    def sureness(self) -> str:
        return f"{100 * self.confidence:.10g}%"

    @property
    def score_format(self) -> str:
        """The format that shows a thousandth of the range of scores."""
        return f"z.{max(0, places_for(self.span, 4))}f"

    @property
    def scale(self) -> str:
        return "{:g} to {:g}".format(*self.score_range)


class ResultInputs(ScoredInputs):
    """Or constructed results. `constructing` lists a subclass's fields that describe the agents."""

    constructing: ClassVar[Sequence[str]]

    tasks: Annotated[int, Slider(10, 500, log=True)] = Field(
        100, ge=2, le=20_000, description="Constructed: how many tasks are drawn."
    )
    trials: Annotated[int, Slider(1, 20)] = Field(
        1, ge=1, le=1000, description="Constructed: each agent's attempts at each task."
    )
    consistency: Annotated[float, Slider(0, 1, 0.05)] = Field(
        0.5, ge=0, le=1, description="Constructed: the share of tasks in which luck plays no part."
    )
    runs: int = Field(
        400, ge=1, le=100_000, description="Constructed: repeats of the whole evaluation."
    )
    seed: Seed = 0

    def constructed_agents(self) -> list[ConstructedAgent]:
        """The agents to construct, when there are no results."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _results_or_constructed(self) -> Self:
        if self.results is not None:
            if given := self.model_fields_set.intersection((*self.constructing, *SIZES)):
                raise InputError(f"{min(given)}: leave this out with results; it constructs some.")
        elif getattr(self, self.constructing[0]) is None:
            raise InputError(
                f"results: this input is missing. Give it, or `{self.constructing[0]}` to "
                "construct some."
            )
        elif self.score_range != (0, 1) or self.columns or self.scorer:
            raise InputError("score_range, columns and scorer describe results; give those too.")
        else:
            attempts = len(self.constructed_agents()) * self.tasks * self.trials * self.runs
            check_limit("Constructed attempts", attempts, MAX_CONSTRUCTED, "Use fewer `runs`.")
        return self

    @cached_property
    def benchmark(self) -> Benchmark | None:
        """The truth behind constructed results."""
        if self.results is not None:
            return None
        return Benchmark(self.constructed_agents(), self.tasks, self.trials, self.consistency)

    @cached_property
    def attempts(self) -> Results:
        """The reader's results, or one constructed evaluation."""
        if self.benchmark:
            return self.benchmark.results(np.random.default_rng(self.seed))
        return super().attempts


class PassInputs(ResultInputs):
    """For a chapter that must tell a success from a failure."""

    pass_mark: Score | None = Field(
        None, description="The least score that counts as a success. By default, the highest."
    )

    @cached_property
    def least_success(self) -> float:
        """The pass mark, less a hair, so that rounding in a harness cannot fail an attempt."""
        low, high = self.score_range
        mark = high if self.pass_mark is None else self.pass_mark
        if not low < mark <= high:
            raise InputError(f"pass_mark: found {mark:g}; expected above {low:g}, up to {high:g}.")
        return mark - 1e-9 * (mark - low)
