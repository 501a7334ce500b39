"""Chapter 12's exercise: a counted model, Dyna-Q with its imagined steps given, and look-ahead."""

from collections.abc import Sequence
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches

EXERCISE = Exercise(12, "planning with a model", run={"case": "changed", "planners": ["dyna-q"]})

Step = tuple[int, int, float, int, bool]
Table = list[list[float]]
Model = Sequence[Sequence[Sequence[tuple[float, int, float, bool]]]]


def _steps(*moves: tuple[int, int, int]) -> list[Step]:
    return [(state, action, 0.0, landing, False) for state, action, landing in moves]


MIXED = _steps((0, 0, 1), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 2), (2, 1, 0), (0, 1, 2))


@EXERCISE.task(
    Mistake(
        "keeps-latest-only",
        "Your model is sure of whatever happened last. In a random world a planner would then "
        "count on one piece of luck.",
        praise="Your model keeps every outcome, as often as it happened.",
    ),
    Mistake("forgets-repeats", "An outcome seen three times counts no more than one seen once."),
    Mistake("ignores-action", "You pool all the state's actions, so none can look better."),
    Mistake(
        "wrong-total",
        "A tried pair's chances must add up to 1. Yours are not shares of its own steps.",
        forms=("all-steps", "state-visits", "none"),
    ),
    inputs=[
        (_steps((0, 0, 1), (0, 0, 1), (0, 0, 1), (0, 0, 0)), 0, 0, 2),
        *((MIXED, *pair, 3) for pair in ((0, 0), (0, 1), (1, 1))),
        (_steps((2, 1, 3), (1, 2, 0)), 2, 1, 4),
    ],
)
def next_state_chances(
    on: Switches, steps: Sequence[Step], state: int, action: int, n_states: int
) -> list[float]:
    from_state = [step for step in steps if step[0] == state]
    landings = [step[3] for step in from_state if step[1] == action or "ignores-action" in on]
    if "keeps-latest-only" in on:
        landings = landings[-1:]
    if "forgets-repeats" in on:
        landings = list(set(landings))
    total = len(steps if "wrong-total:all-steps" in on else from_state)
    total = 1 if "wrong-total:none" in on else total if "wrong-total" in on else len(landings)
    return [landings.count(each) / max(total, 1) for each in range(n_states)]


TABLE = [[0.0, 0.0], [0.0, 0.0], [6.0, 2.0]]
WALK = [(0, 0, 0.0, 1, False), (1, 1, 8.0, 2, True)]
CHANGING = [*WALK, (0, 0, 3.0, 2, False), (2, 0, -5.0, 0, False), (1, 1, 1.0, 0, True)]


@EXERCISE.task(
    Mistake("never-plans", "Only the real steps change your table. That is plain Q-learning."),
    Mistake(
        "model-forgets-ending",
        "Your imagined steps do not know whether they ended the episode. The flag belongs in the "
        "model: without it, value circles through the goal and grows with every replay.",
        praise="Your model remembers which steps end the episode.",
        forms=("never-ends", "real-flag"),
    ),
    Mistake(
        "stale-model",
        "Your model keeps the first outcome of a pair. When the world changes, planning goes on "
        "undoing what the real steps teach.",
        praise="A new outcome replaces the old one in your model.",
    ),
    Mistake(
        "imagines-the-real-step",
        "Each imagined pair is given the outcome of the latest real step, and not its own.",
    ),
    Mistake(
        "terminal-bootstrap",
        "Nothing follows a terminated step, real or imagined. You still count its next state.",
    ),
    Mistake("no-direct-update", "A real step goes into your model, but not into the table."),
    Mistake("missing-discount", "The next state's value reaches your target at full strength."),
    inputs=[
        (WALK, [[], []], TABLE, 0.5, 0.5),
        (WALK, [[], [(0, 0)]], TABLE, 0.5, 0.5),
        (WALK, [[], [(1, 1)]], TABLE, 0.5, 0.5),
        (CHANGING[:3], [[], [], [(0, 0)]], TABLE, 0.5, 0.5),
        (
            CHANGING,
            [[(0, 0)], [(0, 0)], [(1, 1)], [(0, 0), (1, 1)], [(2, 0), (1, 1)]],
            TABLE,
            0.3,
            0.9,
        ),
        (
            [(0, 2, 1.0, 1, False), (0, 1, 4.0, 0, False)],
            [[], [(0, 2), (0, 1)]],
            [[1.0, -2.0, 3.0], [5.0, 0.0, 2.0]],
            0.4,
            0.9,
        ),
    ],
)
def dyna_q(
    on: Switches,
    steps: Sequence[Step],
    plans: Sequence[Sequence[tuple[int, int]]],
    q: Table,
    alpha: float,
    gamma: float,
) -> Table:
    def update(state: int, action: int, reward: float, landing: int, ended: bool) -> None:
        future = 0.0 if ended and "terminal-bootstrap" not in on else max(q[landing])
        future *= 1 if "missing-discount" in on else gamma
        q[state][action] += alpha * (reward + future - q[state][action])

    model: dict[tuple[int, int], Step] = {}
    for step, plan in zip(steps, plans, strict=True):
        if "no-direct-update" not in on:
            update(*step)
        if "stale-model" not in on or step[:2] not in model:
            model[step[:2]] = step
        for pair in () if "never-plans" in on else plan:
            reward, landing, ended = (step if "imagines-the-real-step" in on else model[pair])[2:]
            if "model-forgets-ending" in on:
                ended = "model-forgets-ending:real-flag" in on and step[4]
            update(*pair, reward, landing, ended)
    return q


BET = [[[(0.25, 0, 8.0, True), (0.75, 0, 0.0, True)], [(1.0, 0, 3.0, True)]]]
CHAIN = [[[(1.0, 1, 1.0, False)]], [[(1.0, 0, 2.0, False)]]]
TANGLE = [
    [[(0.3, 1, 2.0, False), (0.7, 0, -1.0, False)], [(0.6, 1, 5.0, True), (0.4, 1, 1.0, False)]],
    [[(1.0, 0, 3.0, False)], [(0.1, 0, 9.0, True), (0.9, 1, -2.0, False)]],
]


@EXERCISE.task(
    Mistake(
        "chooses-its-luck",
        "You take the best outcome as well as the best action. An agent chooses its action, but "
        "chance chooses what follows, so every gamble looks won to you.",
        praise="You maximise over actions, and average over outcomes.",
    ),
    Mistake(
        "ignores-probabilities",
        "A rare outcome weighs as much in your search as a common one.",
        forms=("mean", "sum"),
    ),
    Mistake("averages-actions", "You value a random choice of action, and not the best one."),
    Mistake("terminal-bootstrap", "Your search goes on past an outcome that ends the episode."),
    Mistake(
        "ignores-leaves",
        "Where the search stops you count 0, as if the episode ended there. It is a cut, and "
        "`values` stands for all that lies beyond it.",
    ),
    Mistake(
        "wrong-depth",
        "You search one step too few or too many. Depth 1 is one reward, and then `values`.",
        forms=("deeper", "shallower"),
    ),
    Mistake("missing-discount", "What lies a step further on counts at full strength."),
    inputs=[
        (BET, [0.0], 0, 1, 0.5),
        (CHAIN, [16.0, 4.0], 0, 1, 0.5),
        (BET, [10.0], 0, 1, 0.5),
        *((TANGLE, [7.0, -3.0], state, depth, 0.9) for state, depth in ((0, 2), (1, 3), (1, 0))),
        ([*CHAIN, [[(0.5, 1, 3.0, False), (0.5, 2, -1.0, True)]]], [2.0, 9.0, -4.0], 2, 3, 0.9),
    ],
)
def look_ahead(
    on: Switches, model: Model, values: Sequence[float], state: int, depth: int, gamma: float
) -> float:
    def search(state: int, depth: int) -> float:
        if depth <= 0:
            return 0.0 if "ignores-leaves" in on else values[state]
        worths = [expectation(outcomes, depth) for outcomes in model[state]]
        return sum(worths) / len(worths) if "averages-actions" in on else max(worths)

    def expectation(outcomes: Sequence[Any], depth: int) -> float:
        targets = []
        for _, landing, reward, ended in outcomes:
            future = 0.0 if ended and "terminal-bootstrap" not in on else search(landing, depth - 1)
            targets.append(reward + (1 if "missing-discount" in on else gamma) * future)
        if "chooses-its-luck" in on:
            return max(targets)
        if "ignores-probabilities" in on:
            return sum(targets) / (len(targets) if "ignores-probabilities:mean" in on else 1)
        return sum(outcome[0] * each for outcome, each in zip(outcomes, targets, strict=True))

    return search(state, depth + ("wrong-depth:deeper" in on) - ("wrong-depth:shallower" in on))


@EXERCISE.prediction("Does Dyna-Q find the shortcut?")
def _uses_shortcut(run: Run) -> tuple[bool, str]:
    agent = run["agents"][0]
    return agent["optimal_share"] > 0.5, (
        f"It did in {agent['optimal_share']:.0%} of the runs. Its model says that the way is shut, "
        "so planning steers it away from the one real step that would correct the model."
    )


@EXERCISE.prediction("Does its table promise more than its plan earns?")
def _overstates(run: Run) -> tuple[bool, str]:
    agent = run["agents"][0]
    believed, real = agent["believed_value"], agent["real_value"]
    return believed > real + 1e-6, (
        f"It promises {believed:.3f} and earns {real:.3f}, where {run['optimal_value']:.3f} is "
        "possible. Its model is right all along its own route, so nothing warns it."
    )
