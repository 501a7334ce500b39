"""Chapter 5's exercise: returns, n-step TD and TD(λ), on recorded episodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, least

LOOKAHEADS = [1, 4, 32]
EXERCISE = Exercise(5, "multi-step returns", run={"n": LOOKAHEADS})

Episode = tuple[Sequence[int], Sequence[float]]


@EXERCISE.task(
    Mistake(
        "integer-returns",
        "Whole-number rewards gave whole-number returns: each return loses its fraction when it is "
        "stored, as it does in an array of integers.",
        praise="Your returns keep their fractions when the rewards are integers.",
        forms=("stored", "read-back"),
    ),
    Mistake(
        "sums-the-past",
        "A return is made of what comes after a step. Yours gathers what came before it.",
    ),
    Mistake(
        "reversed-returns",
        "These are the right returns, last step first. Working backwards builds them that way.",
    ),
    Mistake(
        "discounts-from-start",
        "Each return is discounted from its own step. Yours count the wait from the start of the "
        "episode, so later states look poorer than they are.",
    ),
    Mistake(
        "discounts-reward",
        "A step's own reward arrives now, at full worth; only the later ones are discounted.",
    ),
    Mistake("missing-discount", "Later rewards reach your returns at full strength."),
    inputs=[
        ([0, 0, 1], 0.5),
        ([4.0, 0.0, 8.0], 0.5),
        ([3, 17, -5, 9, 26, 7], 0.9),
    ],
)
def discounted_returns(on: Switches, rewards: Sequence[float], gamma: float) -> list[float]:
    whole = "integer-returns" in on and all(isinstance(reward, int) for reward in rewards)
    fade = 1.0 if "missing-discount" in on else gamma
    returns: list[float] = []
    later = 0.0
    for reward in rewards if "sums-the-past" in on else reversed(rewards):
        later = (gamma if "discounts-reward" in on else 1) * reward + fade * later
        if whole and "integer-returns:read-back" in on:
            later = int(later)
        returns.append(later)
    if "sums-the-past" not in on:
        returns.reverse()
    if "discounts-from-start" in on:
        returns = [gamma**t * each for t, each in enumerate(returns)]
    if whole:
        returns = [int(each) for each in returns]
    return returns[::-1] if "reversed-returns" in on else returns


STATES = 4


def _n_step_target(
    on: Switches, values: Sequence[float], episode: Episode, t: int, n: int, gamma: float
) -> float:
    states, rewards = episode
    real = rewards[t : t + n]
    fade = 1.0 if "undiscounted-rewards" in on else gamma
    target = sum(fade**k * reward for k, reward in enumerate(real))
    if t + n >= len(rewards):
        reached = t + n == len(rewards) or "terminal-bootstrap:always" in on
        if "terminal-bootstrap" not in on or not reached:
            return target
    power = 0 if "bootstrap-discount:none" in on else 1 if "bootstrap-discount" in on else len(real)
    landing = t + len(real) - ("wrong-landing:one-early" in on)
    guess = values[states[t + 1 if "wrong-landing:next" in on else landing]]
    return target + gamma**power * guess


def _values(result: Any) -> list[float]:
    if isinstance(result, Mapping):
        return [result.get(state, 0.0) for state in range(STATES)]
    return list(result)


def _inputs(*lookaheads: float) -> list[tuple[Any, ...]]:
    """Episodes that grow from one straight walk to several with loops and arbitrary last states."""
    straight = ([0, 1, 2, 3], [0.0, 0.0, 8.0])
    looping = [
        ([0, 1, 0, 2, 1, 0, 1, 2, 0], [3.0, -5.0, 7.0, 2.0, 11.0, -1.0, 4.0, 6.0]),
        ([2, 3, 2, 2, 0, 3, 1, 1], [9.0, 1.0, -4.0, 8.0, 5.0, -7.0, 3.0]),
        ([1, 2], [13.0]),
    ]
    simple = ([straight], [straight] * 2, [straight, ([0, 1, 2], [4.0, 0.0])])
    return [
        *((episodes, STATES, lookaheads[0], 0.5, 0.5) for episodes in simple),
        *((looping, STATES, each, 0.3, 0.9) for each in lookaheads),
    ]


TERMINAL_BOOTSTRAP = (
    "Nothing follows the step that ends an episode, and the last entry of `states` means nothing. "
    "Your target still counts that state's value."
)


@EXERCISE.task(
    Mistake(
        "skips-last-states",
        "The last states of an episode have fewer than n rewards ahead of them, and you never "
        "update them. They lie nearest the ending, so they had the most to learn.",
        praise="The last states of an episode are updated too, with the rewards that are left.",
        forms=("n-less-one", "n"),
    ),
    Mistake(
        "terminal-bootstrap",
        TERMINAL_BOOTSTRAP,
        praise="You add no guess once the episode has ended.",
        forms=("on-arrival", "always"),
    ),
    Mistake(
        "bootstrap-discount",
        "The guess stands for what begins n steps from now, so it has waited n steps. Yours is "
        "discounted for a shorter wait.",
        forms=("once", "none"),
    ),
    Mistake(
        "wrong-landing",
        "The guess must take over exactly where the real rewards stop. Yours is read at an earlier "
        "state, so some steps are counted twice.",
        forms=("one-early", "next"),
    ),
    Mistake(
        "undiscounted-rewards",
        "The n real rewards arrive one after another, and you count them all at full worth.",
    ),
    Mistake(
        "stale-values",
        "Your guesses come from the table as it was when the episode began. That is the offline "
        "variant; here each update sees the ones before it.",
    ),
    inputs=_inputs(2, 1, 3, 20),
    read=_values,
)
def n_step_td(
    on: Switches, episodes: Sequence[Episode], n_states: int, n: int, alpha: float, gamma: float
) -> list[float]:
    values = [0.0] * n_states
    for states, rewards in episodes:
        read = list(values) if "stale-values" in on else values
        dropped = n - ("skips-last-states:n" not in on) if "skips-last-states" in on else 0
        for t in range(len(rewards) - dropped):
            target = _n_step_target(on, read, (states, rewards), t, n, gamma)
            values[states[t]] += alpha * (target - values[states[t]])
    return values


@EXERCISE.task(
    Mistake(
        "traces-kept-across-games",
        "Traces left from one episode collect the next episode's errors. Those states did not lead "
        "to these rewards, so they deserve none of the credit.",
        praise="Your traces start afresh in every episode.",
    ),
    Mistake("terminal-bootstrap", TERMINAL_BOOTSTRAP),
    Mistake(
        "updates-one-state",
        "Only the current state moves. The point of a trace is that earlier states share in each "
        "error too.",
    ),
    Mistake(
        "trace-misses-discount",
        "Your traces fade by λ alone. A later error is about later rewards, which an earlier state "
        "also discounts.",
    ),
    Mistake(
        "fades-first",
        "The current visit fades before it is used, so every update is too small. At λ = 0 nothing "
        "is learned, where it should be TD(0).",
    ),
    Mistake(
        "replacing-traces",
        "A second visit resets your trace to 1. That is a known variant, but in this one each "
        "visit adds to what is left of the earlier ones.",
    ),
    inputs=_inputs(0.5, 0.0, 1.0),
    read=_values,
)
def td_lambda(
    on: Switches, episodes: Sequence[Episode], n_states: int, lam: float, alpha: float, gamma: float
) -> list[float]:
    values, traces = [0.0] * n_states, [0.0] * n_states
    fade = lam if "trace-misses-discount" in on else gamma * lam
    for states, rewards in episodes:
        if "traces-kept-across-games" not in on:
            traces = [0.0] * n_states
        for t, reward in enumerate(rewards):
            state, going_on = states[t], t + 1 < len(rewards) or "terminal-bootstrap" in on
            error = reward + going_on * gamma * values[states[t + 1]] - values[state]
            traces[state] = 1 if "replacing-traces" in on else traces[state] + 1
            for each in [state] if "updates-one-state" in on else range(n_states):
                values[each] += alpha * error * traces[each] * (fade if "fades-first" in on else 1)
            traces = [fade * trace for trace in traces]
    return values


@EXERCISE.prediction(
    "Which look-ahead has the least error?", least, aliases={n: f"n = {n}" for n in LOOKAHEADS}
)
def _best_lookahead(run: Run) -> tuple[dict[str, float], str]:
    errors = dict(zip(run["lookahead"], run["error"], strict=True))
    listed = ", ".join(f"{error:.3f} with {name}" for name, error in errors.items())
    return errors, f"The errors were {listed}. Short targets are biased, and long ones are noisy."


@EXERCISE.prediction("Is batch Monte Carlo more accurate than batch TD(0)?")
def _batch(run: Run) -> tuple[bool, str]:
    td, monte_carlo = (run[f"batch_{name}_error"]["estimate"] for name in ("td", "monte_carlo"))
    return monte_carlo < td, (
        f"TD(0) settled {td:.3f} from the truth, and Monte Carlo {monte_carlo:.3f}. TD pools all "
        "the episodes that pass through a state's successors, and not only those through the state."
    )
