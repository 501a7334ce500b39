"""Chapter 14: what the envelope and the report cost, and what starting the command costs."""

import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import Row, best_of, require
from math_ai_agents import analyze

STATES, HORIZON = 500, 1_000
DISCOUNT = 0.99  # high enough that the values never settle, so that no step can be skipped


def bare_recurrences(truth: Any, model: Any, rewards: Any) -> tuple[Any, Any]:
    true_values = model_values = np.zeros(len(rewards))
    for _ in range(HORIZON):
        true_values = rewards + DISCOUNT * (truth @ true_values)
        model_values = rewards + DISCOUNT * (model @ model_values)
    return true_values, model_values


def dense_row(wrong_share: float) -> Row:
    """The envelope's work grows with ε, so a near model and an unrelated one are both timed."""
    rng = np.random.default_rng(0)
    truth, other = rng.dirichlet(np.ones(STATES), (2, STATES))
    model, rewards = (1 - wrong_share) * truth + wrong_share * other, rng.random(STATES)
    inputs = {"true_transition": truth, "model_transition": model, "rewards": rewards}
    ours = best_of(lambda: analyze(14, inputs, discount=DISCOUNT, horizon=HORIZON))
    bare = best_of(lambda: bare_recurrences(truth, model, rewards))
    found, envelope = ours.result["quantities"], ours.result["quantities"]["value_envelope"]
    values = [found["true_values"], found["model_values"]]
    require(np.allclose(values, bare.result, rtol=1e-11, atol=0), "The values differ.")
    inside = (envelope["lower"] <= bare.result[0]) & (bare.result[0] <= envelope["upper"])
    require(inside.all(), "The true values lie outside the envelope.")
    return Row(
        f"chapter 14, {STATES} dense states, horizon {HORIZON:,}, with the envelope",
        "the two bare numpy recurrences",
        ours.seconds,
        bare.seconds,
        1 / 6,
        f"through `analyze`; ε = {found['uniform_tv_error']:.2g}, γ = {DISCOUNT}",
    )


def python(*arguments: str) -> bytes:
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout


def rows() -> Iterator[Row]:
    yield dense_row(0.05)
    yield dense_row(1.0)
    ours = best_of(lambda: python("-m", "math_ai_agents", "run", "14"))
    imports = best_of(lambda: python("-c", "import numpy, scipy.sparse"))
    require(b"0.1067168337" in ours.result, "The report lacks the example's envelope bound.")
    peer = '`python -c "import numpy, scipy.sparse"`'
    yield Row("`maa run 14`, whole process", peer, ours.seconds, imports.seconds, 1 / 4)
