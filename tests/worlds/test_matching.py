"""Matching two worlds by name. Expected values are by hand."""

import pytest

from math_ai_agents import InputError
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.matching import in_order_of

ROWS = [
    ("a", "go", "b", 0.25, 1, False),
    ("a", "go", "end", 0.75, 2, True),
    ("a", "wait", "a", 1, 3, False),
    ("b", "wait", "end", 1, 4, True),
]
MODEL = from_outcomes(ROWS)


def test_the_order_of_listing_does_not_matter():
    truth = in_order_of(MODEL, from_outcomes(ROWS[::-1]))
    assert truth.expected_reward.tolist() == [1.75, 3, 4]
    assert [truth.states[s] for s in truth.next_state] == ["end", "b", "a", "end"]
    assert truth.start.tolist() == [0, 1, 0]


def test_a_number_matches_the_same_number_as_text():
    model, truth = (from_outcomes([(name, name, name, 1, 5, False)]) for name in (7, "7"))
    assert in_order_of(model, truth).states == (7,)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([ROWS[3], ("c", "wait", "end", 1, 4, True)], "Only truth has the state 'c'"),
        ([("b", "stay", "end", 1, 4, True)], "'b' has the actions 'wait' in model, but 'stay' in"),
        ([("b", "go", "end", 1, 4, True), ROWS[3]], "'wait' in model, but 'go', 'wait' in truth"),
        ([ROWS[3], ("end", "go", "a", 1, 0, False)], r"'end' has the actions \(none\) in model"),
    ],
)
def test_a_mismatch_is_refused_by_name(last, message):
    with pytest.raises(InputError, match=message):
        in_order_of(MODEL, from_outcomes(ROWS[:3] + last))


def test_a_misspelt_state_gets_a_suggestion():
    model, truth = (from_outcomes([(s, "go", s, 1, 0, False)]) for s in ("running", "runing"))
    with pytest.raises(InputError, match=r"Only model has the state 'running'\. Did you mean"):
        in_order_of(model, truth)


def test_endings_need_not_share_names():
    renamed = from_outcomes([(*row[:2], row[2].replace("end", "over"), *row[3:]) for row in ROWS])
    truth = in_order_of(MODEL, renamed)
    assert truth.terminated.tolist() == MODEL.terminated.tolist()
    assert (truth.continuation != MODEL.continuation).nnz == 0
