"""`audit`: chapter 16 as a typed function, and its inputs. Chapter 13 shares their kinds."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import Field

from math_ai_agents.chapters.ch16_agent_audit.result import Audit
from math_ai_agents.chapters.ch16_agent_audit.summary import summary
from math_ai_agents.chapters.common.log_input import LogInput
from math_ai_agents.experiments.audit import (
    AuditedLog,
    audit_log,
)
from math_ai_agents.methods.logs.simulator import Comparison, compare
from math_ai_agents.reports.inputs import (
    ColumnsInput,
    Discount,
    Inputs,
    Slider,
    WorldInput,
    low_then_high,
)
from math_ai_agents.worlds.world import World

MAX_MEMORY = 8

Confidence = Annotated[
    float,
    Slider(0.5, 0.999, 0.001),
    Field(gt=0, lt=1, description="The chance that all the bounds hold together."),
]
Unconfounded = Annotated[
    bool,
    Field(
        description="Declares that the agent chose its actions by nothing that affects outcomes "
        "but the logged state. A log with `action_probability` is checked instead."
    ),
]
RewardRange = Annotated[
    tuple[float, float] | None,
    low_then_high(allow_equal=True),
    Field(description="The least and the most that any one step could pay, logged or not."),
]
ReturnRange = Annotated[
    tuple[float, float] | None,
    low_then_high(allow_equal=True),
    Field(
        description="The least and the most that the discounted rewards from any step onwards "
        "could add up to, under any policy. It gives narrower bounds, and discount 1 needs it."
    ),
]


class AuditInputs(Inputs):
    # What a case declares of its own log must never be taken as declared of the reader's.
    made_for: ClassVar = {"log": ("model", "reward_range", "return_range", "unconfounded")}

    log: LogInput = Field(description="The steps that the agent took.")
    columns: ColumnsInput = None
    discount: Discount
    confidence: Confidence = 0.95
    model: WorldInput | None = Field(None, description="A simulator to hold against the log.")
    reward_range: RewardRange = None
    return_range: ReturnRange = None
    unconfounded: Unconfounded = False
    memory: Annotated[int, Slider(0, 3)] = Field(
        0, ge=0, le=MAX_MEMORY, description="Earlier (state, action) steps to add to each state."
    )


def examined(inputs: AuditInputs) -> tuple[AuditedLog, Comparison | None]:
    """The audit's arrays, from checked inputs."""
    ranges = inputs.reward_range, inputs.return_range
    audited = audit_log(
        inputs.log, inputs.discount, inputs.confidence, *ranges, inputs.memory, inputs.unconfounded
    )
    if (model := inputs.model) is None:
        return audited, None
    least, most = audited.log.reward_range
    rewards = audited.rewards or (min(least, model.reward.min()), max(most, model.reward.max()))
    return audited, compare(audited.plausible, audited.plain_names, model, rewards)


def audit(
    log: object,
    discount: float,
    *,
    reward_range: Sequence[float] | None = None,
    return_range: Sequence[float] | None = None,
    unconfounded: bool = False,
    confidence: float = 0.95,
    model: World | str | os.PathLike[str] | Mapping[str, Any] | None = None,
    memory: int = 0,
    columns: Mapping[str, str] | None = None,
) -> Audit:
    """What a log proves: what its agent earns, which choices lose value, and what to change.

    `log` is anything that `load_log` takes. Bounds need `reward_range` or `return_range`, and
    claims about actions also need the log's `action_probability`, or `unconfounded=True`. `model`
    is a simulator to hold against the log. Bad input raises InputError.
    """
    return summary(*examined(AuditInputs.of(locals())))
