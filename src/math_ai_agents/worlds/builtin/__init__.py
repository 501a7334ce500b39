"""Built-in worlds, by their functions' names: `asteroid_hop` is "asteroid-hop".

Each public function of these modules makes one, and its options all have defaults.
"""

import inspect
from typing import Any

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.worlds.builtin import constructed, grids, textbook
from math_ai_agents.worlds.builtin.options import with_options
from math_ai_agents.worlds.world import World

BUILDERS = {
    name.replace("_", "-"): builder
    for module in (constructed, grids, textbook)
    for name, builder in inspect.getmembers(module, inspect.isfunction)
    if builder.__module__ == module.__name__ and not name.startswith("_")
}


def build(name: Any, options: Any = None) -> World:
    """The built-in world with this name."""
    spelled = str(name).strip().lower().replace("_", "-").replace(" ", "-")
    if spelled not in BUILDERS:
        raise InputError(
            f"There is no built-in world {shown(name)}. {nearest(name, BUILDERS)} A world may also "
            "be 'gymnasium:Taxi-v4', inline transitions, or a .json, .csv, .parquet or .npz file."
        )
    return with_options(BUILDERS[spelled], options)
