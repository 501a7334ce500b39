"""The random walk of Sutton and Barto (2nd edition, Example 6.2 and Figure 7.2)."""

from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.builtin import number_option, whole_option
from math_ai_agents.worlds.world import World


def build(states: int = 5, left_reward: float = 0.0) -> World:
    """A fair walk from the middle of 1 to `states`. Leaving on the right pays 1."""
    right = whole_option(states, "states", 1, 100_000) + 1
    exits = {0: number_option(left_reward, "left_reward", -1e6, 1e6), right: 1.0}
    outcomes = (
        (state, "walk", landing, 0.5, exits.get(landing, 0.0), landing in exits)
        for state in range(1, right)
        for landing in (state - 1, state + 1)
    )
    return from_outcomes(outcomes, start=right // 2)
