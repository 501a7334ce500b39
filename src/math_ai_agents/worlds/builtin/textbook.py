"""Published worlds. Numbered examples and figures are Sutton and Barto's (2nd edition)."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from math_ai_agents.worlds.building import Outcome, from_columns, from_outcomes
from math_ai_agents.worlds.builtin.options import number_option, whole_option
from math_ai_agents.worlds.world import World


def gambler(win_probability: float = 0.4, goal: int = 100) -> World:
    """The gambler's problem (Example 4.3).

    Stake part of the capital on a coin until it is gone, or reaches `goal`, which pays 1. A stake
    of 0 is left out: it would tie with the best stake, and never end the episode.
    """
    win = number_option(win_probability, "win_probability", 0, 1)
    goal = whole_option(goal, "goal", 2, 5_000)
    capitals, stakes = np.arange(goal + 1), np.arange(1, goal // 2 + 1)
    capital, action = np.nonzero(stakes <= np.minimum(capitals, goal - capitals)[:, None])
    landing = np.column_stack([capital + stakes[action], capital - stakes[action]]).ravel()
    return from_columns(
        range(goal + 1),
        tuple(stakes.tolist()),
        np.repeat(capital, 2),
        np.repeat(action, 2),
        landing,
        np.tile([win, 1 - win], len(capital)),
        (landing == goal).astype(float),
        (landing == goal) | (landing == 0),
        start=goal // 2,
    )


def one_state_loop(stay: float = 0.9) -> World:
    """Importance weights of infinite variance (Example 5.5).

    "right" ends the episode with 0. "left" comes back with chance `stay`, or ends it with 1.
    """
    stay = number_option(stay, "stay", 0, 1)
    left = ("s", "left", "s", stay, 0.0, False), ("s", "left", "end", 1 - stay, 1.0, True)
    return from_outcomes([*left, ("s", "right", "end", 1.0, 0.0, True)])


def random_walk(states: int = 5, left_reward: float = 0.0) -> World:
    """The random walk (Example 6.2 and Figure 7.2).

    A fair walk from the middle of 1 to `states`. Leaving on the right pays 1.
    """
    right = whole_option(states, "states", 1, 100_000) + 1
    exits = {0: number_option(left_reward, "left_reward", -1e6, 1e6), right: 1.0}
    outcomes = (
        (state, "walk", landing, 0.5, exits.get(landing, 0.0), landing in exits)
        for state in range(1, right)
        for landing in (state - 1, state + 1)
    )
    return from_outcomes(outcomes, start=right // 2)


def maximisation_bias(
    bets: int = 10, mean: float = -0.1, spread: float = 1.0, levels: int = 500
) -> World:
    """Maximisation bias (Example 6.7).

    From A, "right" ends the episode with 0 and "left" leads to B, where any bet ends it. The book
    says only that B has many actions; ten reproduces its figure. The book's bets pay a Gaussian
    reward, which no finite list of outcomes can hold. Here a bet has `levels` equally likely
    rewards: the Gaussian's quantiles, stretched a little so that the mean and the variance are
    exactly the book's. Only the far tails are missing.
    """
    bets, levels = whole_option(bets, "bets", 1, 1_000), whole_option(levels, "levels", 2, 10_000)
    mean, spread = number_option(mean, "mean", -1e6, 1e6), number_option(spread, "spread", 0, 1e6)
    quantiles = np.array([NormalDist().inv_cdf((k + 0.5) / levels) for k in range(levels)])
    winnings = mean + spread * quantiles / quantiles.std()
    action = np.append([0, 1], np.repeat(np.arange(bets) + 2, levels))
    betting, ends = action >= 2, action >= 1
    return from_columns(
        states=("A", "B", "end"),
        actions=("left", "right", *(f"bet {bet + 1}" for bet in range(bets))),
        state=betting.astype(np.int32),
        action=action,
        next_state=np.where(ends, 2, 1),
        probability=np.where(betting, 1 / levels, 1.0),
        reward=np.append([0.0, 0.0], np.tile(winnings, bets)),
        terminated=ends,
    )


def baird() -> World:
    """Baird's counterexample (Figure 11.1).

    `dashed` lands on any of 1 to 6, and `solid` on 7. Nothing pays, and nothing ends.
    """
    outcomes: list[Outcome] = []
    for state in range(1, 8):
        outcomes += [(state, "dashed", landing, 1 / 6, 0.0, False) for landing in range(1, 7)]
        outcomes.append((state, "solid", 7, 1.0, 0.0, False))
    return from_outcomes(outcomes, start=dict.fromkeys(range(1, 8), 1 / 7))


def w_to_2w(ending: float = 0.1) -> World:
    """The two states of Tsitsiklis and Van Roy (Example 11.1).

    State 1 leads to 2, which repeats or ends, with chance `ending`. Nothing pays.
    """
    chance = number_option(ending, "ending", 0, 1)
    moves = (1, 2, 1.0), (2, 2, 1 - chance), (2, 3, chance)
    return from_outcomes((state, "go", to, p, 0.0, to == 3) for state, to, p in moves)


def short_corridor() -> World:
    """The short corridor with switched actions (Example 13.1).

    Three cells and then the exit, at −1 a step. In the middle cell the controls are swapped.
    """
    return from_outcomes(
        (state, action, landing, 1.0, -1.0, landing == 3)
        for action, landings in (("left", (0, 2, 1)), ("right", (1, 0, 3)))
        for state, landing in enumerate(landings)
    )


def boyan_chain(start: int = 12) -> World:
    """The chain of Boyan (2002), whose values four tent-shaped features fit exactly.

    Each step goes one or two states down, for −3. From state 1 the last step costs 2.
    """
    top = whole_option(start, "start", 1, 100_000)
    outcomes: list[Outcome] = [(1, "go", 0, 1.0, -2.0, True)]
    for state in range(2, top + 1):
        outcomes += [(state, "go", state - hop, 0.5, -3.0, state == hop) for hop in (1, 2)]
    return from_outcomes(outcomes, start=top)


def riverswim(states: int = 6) -> World:
    """RiverSwim (Strehl and Littman, 2008): a small reward within reach, a large one upstream.

    Drifting left always works, and pays 5 at the bank. Swimming right mostly gets nowhere. Holding
    on at the far end pays 10,000. The episode never ends.
    """
    last = whole_option(states, "states", 3, 10_000) - 1

    def outcomes() -> Iterator[Outcome]:
        for state in range(last + 1):
            yield state, "left", max(state - 1, 0), 1.0, 5.0 * (state == 0), False
            moves = {0: {0: 0.7, 1: 0.3}, last: {0: 0.3, -1: 0.7}}
            for move, chance in moves.get(state, {-1: 0.1, 0: 0.6, 1: 0.3}).items():
                prize = 10_000.0 * (state == last and move == 0)
                yield state, "right", state + move, chance, prize, False

    return from_outcomes(outcomes(), start={1: 0.5, 2: 0.5})
