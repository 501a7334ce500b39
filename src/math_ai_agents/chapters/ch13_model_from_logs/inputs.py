"""Chapter 13's inputs: a world to play, or a log."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from math_ai_agents.chapters.ch16_agent_audit.api import (
    Confidence,
    ReturnRange,
    RewardRange,
    Unconfounded,
)
from math_ai_agents.chapters.common.log_input import LogInput
from math_ai_agents.reports.inputs import (
    ColumnsInput,
    Discount,
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    WorldInput,
)


class ModelInputs(Inputs):
    displaces: ClassVar = {
        "log": ("world", "policy", "steps", "runs", "seed"),
        "world": ("log", "columns"),
    }
    made_for: ClassVar = dict.fromkeys(
        ("log", "world"), ("reward_range", "return_range", "unconfounded")
    )

    world: WorldInput | None = Field(None, description="A world to log. Give this or `log`.")
    log: LogInput | None = Field(None, description="Recorded play, in place of a world.")
    columns: ColumnsInput = None
    discount: Discount
    steps: Annotated[int, Slider(100, 1_000_000, log=True)] = Field(
        100_000, ge=1, le=20_000_000, description="Steps to log in the world. A log is used whole."
    )
    policy: PolicyInput = Field("uniform", description="The policy that plays the world.")
    confidence: Confidence = 0.95
    reward_range: RewardRange = None
    return_range: ReturnRange = None
    unconfounded: Unconfounded = False
    runs: Runs = Field(
        100, description="Short logs to plan on, to measure optimism. A large world gets fewer."
    )
    seed: Annotated[Seed, Slider(0, 20)] = 0

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one_of("world", "log")
        if self.log is not None:
            self.refuse_with_a_log("policy", "steps", "runs", "seed")
        return self
