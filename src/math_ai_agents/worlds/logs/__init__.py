"""Logs: the steps that an agent took, checked and put in episode order.

    log = load_log("runs.csv")
    for chunk in log.experience():    # numpy arrays, a bounded number of steps at a time
        ...

`docs/inputs.md` lists the forms that a log may take.
"""

from math_ai_agents.worlds.logs.loading import load_log
from math_ai_agents.worlds.logs.log import Chunk, Log
from math_ai_agents.worlds.logs.writing import write_log

__all__ = ["Chunk", "Log", "load_log", "write_log"]
