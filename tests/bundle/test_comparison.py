"""What counts as the same output. Each pair is constructed to lie on one side of the line."""

import base64
import io

import pytest
from nbformat.v4 import new_code_cell, new_output
from PIL import Image, ImageDraw

from math_ai_agents.bundle.comparison import differences, text_difference
from math_ai_agents.bundle.outputs import tidy


@pytest.mark.parametrize(
    ("stored", "fresh"),
    [
        ("value 0.5220483158,", "value 0.5220483159,"),
        ("error 2.2e-16", "error 0"),
        ("-0.0 and −0", "0.0 and 0"),
        ("|  1.5  | 2 |", "| 1.4999999999 | 2 |"),
        ("the gap is 0.1234567891.", "the gap is 0.1234567892."),
    ],
)
def test_last_digits_may_differ(stored, fresh):
    assert text_difference(stored, fresh) is None


@pytest.mark.parametrize(
    ("stored", "fresh"),
    [
        ("0.5220", "0.5221"),
        ("bound 1e-06", "bound 1e-07"),
        ("visits 100000000001", "visits 100000000002"),
        ("0.5", "-0.5"),
        ("−0.5", "0.5"),
        ("0.5", "nan"),
        ("certified", "not certified"),
        ("1, 2", "1, 2, 3"),
        ("one line", "one line\nand another"),
        ("sha 12345678901e2f", "sha 12345678902e2f"),
    ],
)
def test_numbers_and_words_may_not(stored, fresh):
    assert text_difference(stored, fresh) and text_difference(fresh, stored)


def test_the_message_shows_the_place_where_a_long_line_differs():
    assert "added" in text_difference("word " * 50, "word " * 50 + "added")


def showing(kind, content):
    return [new_code_cell("show()", outputs=[new_output("display_data", {kind: content})])]


def svg(x, label):
    return f'<svg><path d="M {x} 0"/><text x="{x}"><tspan>{label}</tspan></text></svg>'


def embedded(x, label):
    data = base64.b64encode(svg(x, label).encode()).decode()
    return f'<p>Report</p><img src="data:image/svg+xml;base64,{data}">'


@pytest.mark.parametrize(
    ("kind", "figure"), [("image/svg+xml", svg), ("text/html", svg), ("text/html", embedded)]
)
def test_a_figure_is_held_to_its_labels_not_its_coordinates(kind, figure):
    stored = showing(kind, figure(1.0, "bound 0.25"))
    assert differences(stored, showing(kind, figure(7.5, "bound 0.25"))) == []
    assert "0.26" in differences(stored, showing(kind, figure(1.0, "bound 0.26")))[0]


def test_text_that_mentions_a_figure_is_still_text():
    assert differences(showing("text/plain", "<svg… 0.25"), showing("text/plain", "<svg… 0.26"))


def test_a_picture_is_held_to_its_pixels():
    def picture(y, paper):
        image, file = Image.new("L", (40, 40), paper), io.BytesIO()
        ImageDraw.Draw(image).line([0, 0, 39, y], fill=0)
        image.save(file, "PNG")
        return showing("image/png", base64.b64encode(file.getvalue()).decode())

    assert differences(picture(20, 255), picture(20, 253)) == []
    assert differences(picture(20, 255), picture(30, 255))


def test_a_missing_or_an_extra_output_differs():
    nothing, something = [new_code_cell("show()")], showing("text/plain", "3")
    assert "is nothing" in differences(nothing, something)[0]
    assert "now it is nothing" in differences(something, nothing)[0]


def test_streams_join_but_keep_their_place_among_displays():
    def stream(text, name="stdout"):
        return new_output("stream", name=name, text=text)

    figure = new_output("display_data", {"text/plain": "figure"})
    chunks = [stream("1%\r"), stream("!\n", "stderr"), stream("100%\r\n"), figure, stream("end")]
    assert tidy(chunks) == [stream("100%\n"), stream("!\n", "stderr"), figure, stream("end")]


def test_a_notebook_that_jupyterlab_saved_is_the_same():
    still = {"text/plain": "alpha = 0.1"}
    live = still | {"application/vnd.jupyter.widget-view+json": {"model_id": "1"}}
    chunks = [new_output("stream", name="stdout", text=text) for text in ("a", "b\n")]
    stored = new_code_cell("explore(2)", outputs=[*chunks, new_output("display_data", live)])
    fresh = [new_output("stream", name="stdout", text="ab\n"), new_output("display_data", still)]
    assert differences([stored], [new_code_cell("explore(2)", outputs=fresh)]) == []
