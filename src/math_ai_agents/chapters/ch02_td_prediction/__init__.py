"""How close can sampled play get to those values?

Constant-step TD(0) is run beside the policy's exact values, and beside the exact bias and noise
that it settles to. On a log there are no exact values, and the report says what is left.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch02_td_prediction.experiment import Study, TDInputs
from math_ai_agents.errors import shown
from math_ai_agents.experiments.bands import Band, spread_band
from math_ai_agents.experiments.prediction import NOT_VALUED
from math_ai_agents.experiments.td_runs import RecentRecords, learn
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted, error_text
from math_ai_agents.values import Floats

NEVER_UPDATED = "The state is unreachable under this policy, or was never updated."
NO_TRUTH = "A log does not give the true values, so nothing can be measured against them."
COLUMNS = ("states", "values", "true_values", "absolute_error", "bias", "noise", "visits")
EXACT_COLUMNS = ("exact_bias", "exact_noise", "rule_of_thumb_noise")
RUN_COLUMNS = ("bias_over_runs", "noise_over_runs", "worst_state_share")


def _quantities(study: Study) -> dict[str, Any]:
    task, states, errors = study.task, study.task.world.states, study.final_errors

    def exact(column: Floats) -> Any:
        return Unknown(study.no_exact) if study.no_exact else Gaps(column, NEVER_UPDATED)

    over_runs: list[Any] = [Unknown("It takes more than one run: set `runs`.")] * 3
    if study.runs > 1:
        spread = map(task.by_state, (errors.mean(axis=0), errors.std(axis=0, ddof=1)))
        over_runs = [Gaps(column, NEVER_UPDATED) for column in (*spread, study.worst_share)]
    return {
        "states": states,
        "values": study.values,
        "true_values": Gaps(np.where(task.valued, task.true_values, np.nan), NOT_VALUED),
        "absolute_error": Gaps(study.error, NEVER_UPDATED),
        "bias": Gaps(study.bias, NEVER_UPDATED),
        "noise": Gaps(study.noise, NEVER_UPDATED),
        "visits": study.visits,
        "worst_state": states[study.worst],
        "worst_error": study.error[study.worst],
        "least_visited_state": states[study.least_visited],
        "steps": study.visits.sum(),
        "steps_per_game": task.episode_length,
        "runs": study.runs,
        "exact_bias": exact(study.exact_bias),
        "exact_noise": exact(study.exact_noise),
        "rule_of_thumb_noise": Gaps(study.rule, NEVER_UPDATED),
        **dict(zip(RUN_COLUMNS, over_runs, strict=True)),
    }


def _on_the_floor(study: Study) -> str:
    """Whether the error will reach zero, and how the rule of thumb fares."""
    if not study.task.target_variance[study.task.visited].any():
        return "No target is random here, so there is no noise floor: the error tends to zero."
    if study.no_exact:
        return "Some targets are random, so with a constant step the error never settles at zero."
    noisiest = int(np.nanargmax(study.exact_noise))
    text = (
        "More experience will not take the error to zero: the exact noise floor is highest at "
        f"{study.name(noisiest)}, at {study.exact_noise[noisiest]:.3g}."
    )
    ratio = study.exact_noise / np.where(study.rule > 0, study.rule, np.nan)
    state = int(np.nan_to_num(ratio).argmax())
    if ratio[state] >= 1.15:
        text += f" The rule of thumb is {ratio[state]:.1f} times too small at {study.name(state)}."
    return text


def _on_the_warm_up(study: Study) -> str:
    """Where the start has not worn off, the measured columns do not show the floor."""
    inputs, visited, scale = study.inputs, study.task.visited, study.task.largest_value
    early = visited & (study.visits < inputs.window + 5 / inputs.alpha)
    allowed = 3 * study.exact_noise + 1e-6 * scale
    early |= visited & (np.abs(study.bias - study.exact_bias) > allowed)
    if not early.any():
        return ""
    return (
        f"At {early.sum():,} of the {visited.sum():,} reachable states the window still reaches "
        "back into the warm-up, so the measured bias and noise there are not the lasting ones."
    )


def _interpretation(study: Study) -> list[str]:
    worst, least, size = study.worst, study.least_visited, study.error
    rounding = 1e-12 * study.task.largest_value
    played = f"{counted(study.inputs.episodes, 'episode')} ({counted(study.visits.sum(), 'step')})"
    found = f"the worst absolute error is {size[worst]:.3g}, at {study.name(worst)}"
    if size[worst] <= rounding:
        found = "every reachable state has its true value, to within rounding"
    comparison = "is also the worst" if size[least] == size[worst] else "is not the worst"
    several = study.task.visited.sum() > 1
    paragraphs = [
        f"After {played} {found}. {_on_the_floor(study)}",
        f"The least visited, {study.name(least)} ({counted(study.visits[least], 'visit')}), "
        f"{comparison}: its error is {error_text(size[least], rounding)}."
        * bool(several and size[worst] > rounding),
        _on_the_warm_up(study),
    ]
    if study.runs > 1 and several and np.abs(study.final_errors).max() > rounding:
        most = int(np.nanargmax(study.worst_share))
        paragraphs.append(
            f"Over {study.runs:,} runs, {study.name(most)} is the worst most often, in "
            f"{study.worst_share[most]:.0%} of them. The other measured columns are from the "
            "first run."
        )
    return paragraphs


def _recent_panel(title: str, y_label: str, records: Floats) -> Plot:
    kept = thinned(len(records))
    series = [Series("after an update", kept + 1 - len(records), records[kept], "measured")]
    means = [Rule(f"mean of the last {len(records):,}", records.mean())] if len(records) else []
    return Plot(title, "updates before the end", y_label, series, means)


def _panels(study: Study) -> list[Panel]:
    task, episodes, worst = study.task, study.checkpoints, study.worst
    picked = largest(np.where(task.visited, study.error, np.nan))
    names, x = [task.world.states[state] for state in picked], np.arange(len(picked))
    axis = "state" if len(picked) == task.visited.sum() else "state (those with the worst errors)"
    curves = [Series("first run", episodes, study.worst_errors[0], "measured", colour=0)]
    values = [
        Series("learned", x, study.values[picked], "measured", "bars", colour=5),
        Series("true", x, task.true_values[picked], "exact", "points", colour=-1),
    ]
    last = Plot("Learned and true values", axis, "value (reward units)", values, x_names=names)
    if study.runs > 1:
        curves.append(estimate("median run", episodes, spread_band(study.worst_errors), colour=1))
        bars = [Series("", x, 100 * study.worst_share[picked], "estimate", "bars", colour=1)]
        last = Plot("Which state ends up worst", axis, "share of runs (%)", bars, x_names=names)
    noises = [
        Series("measured", x, study.noise[picked], "measured", "bars", colour=5),
        Series("rule of thumb", x, study.rule[picked], "reference", "points", colour=1),
    ]
    floors = []
    if not study.no_exact:
        noises.append(Series("exact", x, study.exact_noise[picked], "exact", "points", colour=-1))
        floors.append(Rule("largest exact noise", np.nanmax(study.exact_noise), kind="exact"))
    unit, recent = "(reward units)", study.recent.of_state(worst) - task.true_values[worst]
    return [
        Plot("The worst error", "episodes", f"absolute error {unit}", curves, floors, "log"),
        _recent_panel(f"Recent errors at {study.name(worst)}", f"signed error {unit}", recent),
        Plot("Noise, state by state", axis, f"standard deviation {unit}", noises, x_names=names),
        last,
    ]


def _from_world(study: Study) -> Findings:
    inputs = study.inputs
    first_rows = [study.least_visited, *largest(study.error, 15)]
    return Findings(
        quantities=_quantities(study),
        interpretation=_interpretation(study),
        assumptions=[
            f"The policy is fixed, γ is {inputs.discount:g}, α stays at {inputs.alpha:g}, and "
            "every value starts at 0. The learner sees only sampled steps.",
            f"Bias and noise are the mean and the standard deviation of a state's last "
            f"{inputs.window:,} signed errors, each read just after that state's update.",
            *study.task.notes(),
        ],
        limitations=[
            "The measured columns come from one run; another seed may name another worst state.",
            "The exact columns describe the long run, and say nothing of how soon it arrives.",
            "A table learns nothing about a state that it never visits.",
        ],
        panels=_panels(study),
        tables=[
            Table((*COLUMNS, *EXACT_COLUMNS), digits=4, rows=first_rows),
            Table(("states", *RUN_COLUMNS), digits=4, rows=first_rows),
        ][: min(2, study.runs)],
    )


def _from_log(inputs: TDInputs, log: Any) -> Findings:
    states, recent = log.states, RecentRecords(len(log.states), inputs.window)
    values = learn(log.experience(), len(states), inputs.alpha, inputs.discount, recent=recent)
    visits, _, noise = recent.summary()
    noisiest, least = int(np.nanargmax(noise)), int(np.where(visits, visits, np.inf).argmin())
    early = np.count_nonzero(visits[visits > 0] < inputs.window + 5 / inputs.alpha)
    picked = largest(np.where(visits, visits, np.nan))
    band = Band(values[picked], (values - noise)[picked], (values + noise)[picked], "")
    bars = estimate("learned, ± noise", np.arange(len(picked)), band, mark="bars")
    unknown = ("true_values", "absolute_error", "bias", "worst_state", "worst_error")
    unit = "value (reward units)"
    return Findings(
        quantities={
            "states": states,
            "values": values,
            "noise": Gaps(noise, "No logged step starts from the state, so its value stayed at 0."),
            "visits": visits,
            "least_visited_state": states[least],
            "steps": visits.sum(),
            **dict.fromkeys((*unknown, *EXACT_COLUMNS, "worst_state_share"), Unknown(NO_TRUTH)),
        },
        interpretation=[
            f"TD(0) learned from {visits.sum():,} logged steps. Its values move most at state "
            f"{shown(states[noisiest])}, with a standard deviation of {noise[noisiest]:.3g}. "
            "That is scatter, not error: without the world, the error cannot be measured.",
            f"At {early:,} of the {np.count_nonzero(visits):,} states with steps, the window "
            "reaches back into the warm-up, so the values there may still be on their way from 0."
            * bool(early),
        ],
        assumptions=[
            "One fixed policy made the log, and the logged state is all that matters.",
            f"γ is {inputs.discount:g}, α stays at {inputs.alpha:g}, and every value starts at 0. "
            "Episodes are replayed once each, whole, in order of first appearance.",
            *log.notes,
        ],
        limitations=["These values come with no guarantee. Chapter 16 gives intervals from a log."],
        panels=[
            Plot("Learned values", "state", unit, [bars], x_names=[states[s] for s in picked]),
            _recent_panel(
                f"Recent values of state {shown(states[noisiest])}", unit, recent.of_state(noisiest)
            ),
        ],
        tables=[Table(COLUMNS, digits=4, rows=picked.tolist())],
    )


def evaluate(inputs: TDInputs) -> Findings:
    if inputs.world is None:
        return _from_log(inputs, inputs.log)
    return _from_world(Study(inputs, inputs.world))


EXAMPLE = {
    "world": "asteroid-hop",
    "discount": 0.9,
    "alpha": 0.1,
    "episodes": 50_000,
    "window": 2_000,
    "seed": 0,
}

CHAPTER = Chapter(
    title="TD(0) prediction and its noise floor",
    inputs=TDInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"alpha": 0.05},
        "transfer": {
            "world": {"gymnasium": "FrozenLake-v1", "options": {"map_name": "4x4"}},
            "policy": "optimal",
            "discount": 0.99,
            "alpha": 0.1,
            "episodes": 20_000,
            "window": 2_000,
            "seed": 0,
            "runs": 100,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Runs constant-step TD(0) on a finite world or a log, and computes the exact bias and "
            "noise that it settles to. Use when learned values keep wobbling, or when asked how "
            "accurate TD estimates are, which state is worst, or whether more experience will help."
        ),
        use_when=[
            "Learned values never settle, and the user asks how wrong they are.",
            "The user has a world and a policy, or a log, and wants TD(0) values.",
        ],
        reporting=[
            "Give `worst_error` and `worst_state` as the result of one run. Set `runs` and use "
            "`worst_state_share` before calling any state the worst in general.",
            "Quote `exact_noise` as the floor, never `rule_of_thumb_noise`.",
            "A small `bias` does not mean a small error: give `noise` beside it.",
        ],
    ),
    headline="worst_error",
    playground={"episodes": 1_000, "window": 50, "runs": 20},
)
