"""The inputs of the chapters in which a learner acts in a world, or watches a policy there."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from math_ai_agents.experiments.prediction import PredictionTask, prediction_task
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.reports.inputs import Discount, Inputs, PolicyInput, WorldInput
from math_ai_agents.worlds.features import read_features

MaxSteps = Annotated[
    int,
    Field(ge=1, le=10**8, description="An episode is cut short, not ended, after this many steps."),
]


def _read_features(spec: Any, info: ValidationInfo) -> Any:
    """`world` must be an earlier field. If it is missing or refused, that is the fault to name."""
    world = info.data.get("world")
    return spec if world is None else read_features(world, spec, str(info.field_name))


FeaturesInput = Annotated[
    Any, PlainValidator(_read_features), WithJsonSchema({"format": "feature set"})
]


class WorldInputs(Inputs):
    world: WorldInput = Field(description="The world to act in.")
    discount: Discount


class PredictionInputs(WorldInputs):
    policy: PolicyInput = Field("optimal", description="The policy whose values are learned.")

    def task(self) -> PredictionTask:
        policy = resolve_policy(self.world, self.policy, self.discount)
        return prediction_task(self.world, policy, self.discount)
