"""Chapter 4's exercise: a schedule, a learner that follows one, and an iterate average."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from math_ai_agents.feedback.exercise import Exercise, Mistake, Probe, Run, Switches, least

EXERCISE = Exercise(4, "step-size schedules")

Step = tuple[int, float, int, bool]

OFF_BY_ONE = Mistake(
    "count-off-by-one",
    "Your count is one too high, as if the starting value were a sample. The first update should "
    "be number 1, so that steps of 1/n give the plain mean.",
    praise="You count from 1.",
)


def _too_fast(how: str, *forms: str) -> Mistake:
    return Mistake(
        "shrinks-too-fast",
        f"{how} Steps that shrink this fast add up to a finite distance, so the values freeze "
        "before they arrive, and the flat curve looks like convergence.",
        praise="Your steps shrink slowly enough to arrive.",
        forms=forms,
    )


@EXERCISE.task(
    replace(
        _too_fast("This is not n to the power −ω.", "squared", "geometric", "inverse-power"),
        sign=lambda seen: 0 < seen[-1] < 0.1 / 1000,  # far below even 1/n
    ),
    Mistake("growing-steps", "The sign of the power is wrong, so your steps grow."),
    OFF_BY_ONE,
    inputs=[(4, 1.0), (1, 1.0), (16, 0.75), (1000, 0.6)],
)
def step_size(on: Switches, n: int, omega: float) -> float:
    n += "count-off-by-one" in on
    sign = 1 if "growing-steps" in on else -1
    if "shrinks-too-fast:geometric" in on:
        return omega ** (-sign * n)
    if "shrinks-too-fast:squared" in on:
        omega *= 2
    if "shrinks-too-fast:inverse-power" in on:
        omega = 1 / omega
    return n ** (sign * omega)


def _learning(*transitions: Step, omega: float = 1.0) -> Probe:
    given = f"3 states, gamma=0.5, schedule(n) = n ** -{omega:g} and the steps {list(transitions)}"
    return Probe(given, lambda learn: learn(list(transitions), 3, lambda n: n**-omega, 0.5))


@EXERCISE.task(
    Mistake(
        "shared-counter",
        "One count serves every state. A state that is seldom visited then meets tiny steps from "
        "its first visit on, and hardly moves from its start.",
        praise="Each state counts its own visits.",
        forms=("steps", "episodes"),
    ),
    _too_fast("You multiply each step size by the one before, so the schedule compounds."),
    Mistake(
        "counts-restart",
        "Your counts go back to zero after each episode, so the steps never really shrink and each "
        "episode overwrites what the earlier ones taught.",
    ),
    OFF_BY_ONE,
    Mistake(
        "terminal-bootstrap",
        "You add the next state's value after the episode has ended, when nothing follows.",
        praise="The last step of an episode is handled.",
    ),
    Mistake("missing-discount", "The next state's value counts in full in your target."),
    inputs=[
        _learning((0, 8.0, 2, True)),
        _learning((0, 4.0, 2, False), (1, 8.0, 2, True)),
        _learning((0, 8.0, 2, True), (1, 8.0, 2, True)),
        _learning((0, 8.0, 2, True), (0, 0.0, 2, True)),
        _learning((0, 6.0, 2, True), (0, 0.0, 2, True), (0, 9.0, 2, True)),
        _learning((1, 8.0, 2, True), (0, 0.0, 1, True)),
        _learning((1, 8.0, 2, True), (0, 0.0, 1, False)),
        _learning(
            *[(0, 1.0, 0, False), (0, 2.0, 1, False), (1, -1.0, 0, False), (0, 5.0, 1, True)] * 3,
            omega=0.7,
        ),
        _learning((2, 3.0, 1, False), (1, -2.0, 2, False), (2, 5.0, 0, True), omega=0.6),
    ],
)
def scheduled_td(
    on: Switches,
    transitions: Sequence[Step],
    n_states: int,
    schedule: Callable[[int], float],
    gamma: float,
) -> list[float]:
    values, visits = [0.0] * n_states, [0] * n_states
    compounded, steps, episodes = [1.0] * n_states, 0, 1
    for state, reward, next_state, done in transitions:
        visits[state] += 1
        steps += 1
        count = visits[state]
        if "shared-counter" in on:
            count = episodes if "shared-counter:episodes" in on else steps
        alpha = schedule(count + ("count-off-by-one" in on))
        if "shrinks-too-fast" in on:
            compounded[state] = alpha = alpha * compounded[state]
        future = 0.0 if done and "terminal-bootstrap" not in on else values[next_state]
        target = reward + (future if "missing-discount" in on else gamma * future)
        values[state] += alpha * (target - values[state])
        episodes += done
        if done and "counts-restart" in on:
            visits, steps = [0] * n_states, 0
    return values


@EXERCISE.task(
    Mistake(
        "averages-last-two",
        "Halving the way to each new iterate is a constant step of 0.5. It weights the latest "
        "most, so the trembling never averages out.",
        praise="Every iterate has the same weight in your average.",
    ),
    OFF_BY_ONE,
    inputs=[[6.0, 0.0, 0.0], [1, 2, 4, -8, 3]],
)
def running_averages(on: Switches, iterates: Sequence[float]) -> list[float]:
    averages: list[float] = []
    for count, iterate in enumerate(iterates, 1):
        if "averages-last-two" in on:
            averages.append((averages[-1] + iterate) / 2 if averages else iterate)
        else:
            averages.append(sum(iterates[:count]) / (count + ("count-off-by-one" in on)))
    return averages


def _errors(run: Run) -> dict[str, float]:
    return {row["schedule"]: row["rms_error"] for row in run["schedules"]}


@EXERCISE.prediction("Does 1/n end with a smaller error than a constant step?")
def _harmonic_wins(run: Run) -> tuple[bool, str]:
    errors = _errors(run)
    return errors["harmonic"] < errors["constant"], (
        f"1/n ends at {errors['harmonic']:.3f} and the constant step at {errors['constant']:.3f}. "
        "An average keeps the early targets, which were built on wrong guesses."
    )


@EXERCISE.prediction("Which schedule ends best?", least, aliases={"1/n": "harmonic"})
def _best(run: Run) -> tuple[dict[str, float], str]:
    errors = _errors(run)
    ranked = sorted(errors, key=errors.__getitem__)
    order = ", ".join(f"{name} {errors[name]:.4f}" for name in ranked)
    return errors, f"The final errors are: {order}."
