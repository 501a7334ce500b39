"""What every chapter's exercise must satisfy. A new exercise is found and tested unasked.

Expected values: a known wrong solution must be named as the mistakes that were switched on, and a
file in submissions/chNN/ as the mistakes that its author put in its name.
"""

import ast
import subprocess
import sys
import tomllib
from functools import cache
from itertools import combinations, product
from pathlib import Path

import pytest

from math_ai_agents.feedback.checking import check_all, real_run
from math_ai_agents.feedback.diagnosis import behaviour, diagnose, forms, theories
from math_ai_agents.feedback.exercises import chapters_with_exercises, find_exercise
from math_ai_agents.feedback.observing import Failure, observe
from math_ai_agents.feedback.submission import from_file

ROOT = Path(__file__).parents[2]
SUBMISSIONS = Path(__file__).parent / "submissions"
HIDDEN = tomllib.loads((Path(__file__).parent / "hidden_pairs.toml").read_text("utf-8"))

every_chapter = pytest.mark.parametrize(
    "name", [f"ch{chapter:02d}" for chapter in chapters_with_exercises()]
)


def named(task, switches):
    return {finding.id for finding in diagnose(task, behaviour(task, switches)).findings}


def checked(name, path):
    return check_all(find_exercise(name), [from_file(path)])[0]


@cache
def solution_feedback(name):
    return checked(name, ROOT / "solutions" / f"{name}.py")


@pytest.mark.slow
@every_chapter
def test_the_solution_passes_and_is_praised(name):
    feedback = solution_feedback(name)
    assert feedback.passed, str(feedback)
    assert feedback["strengths"]


@pytest.mark.slow
@every_chapter
def test_the_solution_predicts_rightly(name):
    verdicts = {each["name"]: each["correct"] for each in solution_feedback(name)["predictions"]}
    assert verdicts == {each.name: True for each in find_exercise(name).predictions}


@pytest.mark.slow
@every_chapter
def test_nonsense_is_never_a_right_prediction(name):
    exercise = find_exercise(name)
    for prediction, answer in product(exercise.predictions, ["?", [1, 2], {"a": 1}, float("nan")]):
        correct, message = prediction.judge(answer, real_run(exercise))
        assert not correct and message


@pytest.mark.slow
@every_chapter
def test_the_solution_runs_alone(name, tmp_path):
    path = ROOT / "solutions" / f"{name}.py"
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    assert imported <= {*sys.stdlib_module_names, "numpy"}
    run = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, timeout=120)
    assert run.returncode == 0 and run.stdout and not run.stderr


@pytest.mark.slow
@every_chapter
def test_the_starter_is_not_attempted(name):
    feedback = checked(name, ROOT / "exercises" / f"{name}.py")
    assert {task["status"] for task in feedback["tasks"]} == {"not-attempted"}
    assert "not found" not in str(feedback)
    assert not feedback["predictions"]


@every_chapter
def test_the_catalogue_is_well_formed(name):
    exercise = find_exercise(name)
    assert f"ch{exercise.chapter:02d}" == name
    assert len({mistake.id for task in exercise.tasks for mistake in task.mistakes}) >= 4
    for task in exercise.tasks:
        ids = [mistake.id for mistake in task.mistakes]
        assert len(ids) == len(set(ids))


@every_chapter
def test_every_right_style_passes(name):
    for task in find_exercise(name).tasks:
        for style in theories(task, 0):
            assert not [each for each in behaviour(task, style) if isinstance(each, Failure)]
            assert not named(task, style)


@every_chapter
def test_every_mistake_is_named_in_every_form_and_style(name):
    confused = [
        (task.name, sorted(theory), named(task, theory))
        for task in find_exercise(name).tasks
        for theory in theories(task, 1)
        if named(task, theory) != {each.id for each in task.mistakes if each.id in theory}
    ]
    assert not confused, "Add a probe that tells these apart."


@pytest.mark.slow
@every_chapter
def test_two_mistakes_are_both_named_unless_one_is_known_to_hide_the_other(name):
    """Each mistake is in its first form: a rarer form may leave no room for a second mistake."""
    for task in find_exercise(name).tasks:
        listed = HIDDEN.get(name, {}).get(task.name, {})
        hidden = {
            (found, *({a.id, b.id} - {found}))
            for a, b in combinations(task.mistakes, 2)
            for style in theories(task, 0)
            if len(names := named(task, forms(a)[0] | forms(b)[0] | style)) < 2
            for found in names
        }
        assert hidden == {(shown, other) for shown in listed for other in listed[shown]}, (
            f"{task.name}: add a probe that tells these apart or, if none can, list them."
        )


@pytest.mark.slow
@every_chapter
def test_two_mistakes_never_pass_and_never_draw_a_third_name(name):
    for task in find_exercise(name).tasks:
        for theory in theories(task, 2):
            found = named(task, theory)
            # A table that never changes is `never-learns`, whatever the reasons.
            assert found and found <= theory | {"never-learns"}, (task.name, sorted(theory))


@pytest.mark.slow
@every_chapter
def test_independently_written_submissions(name):
    """right_STYLE.py must pass; wrong_ID+ID.py or wrong_ID_NOTE.py must get exactly those ids."""
    paths = sorted((SUBMISSIONS / name).glob("*.py"))
    assert {path.stem.partition("_")[0] for path in paths} == {"right", "wrong"}
    results = check_all(find_exercise(name), [from_file(path) for path in paths])
    for path, feedback in zip(paths, results, strict=True):
        kind, ids = path.stem.split("_")[:2]
        if kind == "right":
            assert feedback.passed, str(feedback)
        else:
            found = {mistake["id"] for task in feedback["tasks"] for mistake in task["mistakes"]}
            assert found - {"not-attempted"} == set(ids.split("+")), str(feedback)
            catalogue = (each for task in find_exercise(name).tasks for each in task.mistakes)
            unearned = {each.praise for each in catalogue if each.id in found}
            assert not unearned.intersection(feedback["strengths"])


@pytest.mark.parametrize(
    ("chapter", "text", "slip"),
    [
        (17, "alpha * len(draws)", "alpha * (len(draws) + 1)"),
        (18, "statistics.fmean(differences)", "abs(statistics.fmean(differences))"),
        (18, "-margin < lower", "-margin <= lower"),
        (18, "-margin < lower", "-upper < lower"),
        (18, "upper < margin", "upper <= margin"),
        (19, "[:choosing]", "[: choosing - 1]"),
        (19, "sum(scores[each]", "max(scores[each]"),
        (19, "range(len(scores))", "range(len(scores) - 1)"),
        (19, "range(len(scores))", "reversed(range(len(scores)))"),
        (20, "math.comb(len(judges), n)", "math.comb(len(judges), n - 1)"),
        (21, "logits.max()", "logits.min()"),
        (22, "terminated and t == len(rewards) - 1", "terminated"),
        (22, "np.dot(chances, gains)", "abs(np.dot(chances, gains))"),
        (23, "(sum(rewards) - reward)", "abs(sum(rewards) - reward)"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_slip_that_few_inputs_show_does_not_pass(chapter, text, slip):
    source = (ROOT / f"solutions/ch{chapter}.py").read_text(encoding="utf-8")
    exec(source.replace(text, slip), names := {"__name__": "slip"})
    assert any(
        diagnose(task, [observe(probe, names[task.name]) for probe in task.probes]).findings
        for task in find_exercise(chapter).tasks
    )
