"""The tutor: it runs a learner's functions on small inputs and names their mistakes.

`exercise` says what an exercise is, and `exercises/` holds one for each chapter. `running` starts
a `worker` that observes the learner's code, `diagnosis` explains what was observed, and `wording`
puts it to the learner.
"""

from typing import Any

__all__ = ["check"]


def __getattr__(name: str) -> Any:
    # Every worker imports this package, and should not pay for the parts that it never uses.
    if name != "check":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from math_ai_agents.feedback.checking import check

    return check
