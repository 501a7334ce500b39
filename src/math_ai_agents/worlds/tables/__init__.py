"""Tables of outcomes or steps, from files and data frames, as people really save them.

`sources` opens any of them as a `Table`: batches of `Cells` under the columns that a `Schema`
recognises. `cells`, `names` and `numbers` give the cells their meaning, once for each distinct
value, so the rules are the same whatever the format.
"""

from math_ai_agents.worlds.tables.world_table import read_world_table

__all__ = ["read_world_table"]
