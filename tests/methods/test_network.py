"""The passes of a network, against a publication, complex-step slopes and one another."""

from itertools import pairwise

import numpy as np
import pytest

from math_ai_agents.methods.network import (
    ACTIVATIONS,
    Layer,
    backward,
    check_gradient,
    descend,
    forward,
    loss,
    parameters,
)
from math_ai_agents.methods.network_td import ValueNetwork, semi_gradient_td, values_of
from math_ai_agents.worlds.experience import Experience

# Matt Mazur (2015), "A Step by Step Backpropagation Example". Its biases do not learn.
MAZUR = [
    Layer(np.array([[0.15, 0.20], [0.25, 0.30]]), np.full(2, 0.35)),
    Layer(np.array([[0.40, 0.45], [0.50, 0.55]]), np.full(2, 0.60)),
]
X, TARGET = np.array([0.05, 0.10]), np.array([0.01, 0.99])


def trained(updates):
    layers = MAZUR
    for _ in range(updates):
        layers = descend(layers, backward(layers, X, TARGET), 0.5, train_biases=False)
    return layers


def test_the_published_step():
    assert loss(MAZUR, X, TARGET) == pytest.approx(0.298371109, abs=1e-9)
    hidden, output = (layer.weights.ravel() for layer in trained(1))
    assert hidden == pytest.approx([0.149780716, 0.19956143, 0.24975114, 0.29950229], abs=1e-8)
    assert output[[0, 2, 3]] == pytest.approx([0.35891648, 0.51130127, 0.561370121], abs=1e-8)
    assert loss(trained(1), X, TARGET) == pytest.approx(0.291027924, abs=2e-7)


def test_the_published_final_loss_is_that_after_9_999_updates():
    assert loss(trained(9_999), X, TARGET) == pytest.approx(3.51085e-05, abs=1e-10)


def random_network(rng):
    sizes = rng.integers(1, 5, rng.integers(2, 6))
    layers = [
        Layer(rng.normal(size=(out, into)), rng.normal(size=out), rng.choice(list(ACTIVATIONS)))
        for into, out in pairwise(sizes)
    ]
    return layers, rng.normal(size=sizes[0]), rng.normal(size=sizes[-1])


def complex_step_gradient(layers, x, target):
    """An independent forward pass, whose imaginary part carries an exact slope."""
    functions = {
        "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
        "tanh": np.tanh,
        "relu": lambda z: z * (z.real > 0),
        "linear": lambda z: z,
    }
    flat, slopes = parameters(layers), []
    for nudged in flat + 1e-30j * np.eye(len(flat)):
        signal = x
        for layer in layers:
            weights, biases, nudged = np.split(
                nudged, np.cumsum([layer.weights.size, len(layer.biases)])
            )
            signal = functions[layer.activation](weights.reshape(len(biases), -1) @ signal + biases)
        slopes.append(np.sum((signal - target) ** 2).imag / 2e-30)
    return slopes


@pytest.mark.parametrize("seed", range(25))
def test_the_backward_pass_and_its_check(seed):
    case = random_network(np.random.default_rng(seed))
    gradient = parameters(backward(*case))
    assert gradient == pytest.approx(complex_step_gradient(*case), rel=1e-9, abs=1e-12)
    assert check_gradient(*case, gradient)[1]
    if gradient.any():
        assert not check_gradient(*case, gradient * 1.001)[1]


@pytest.mark.parametrize("ended", [False, True])
def test_a_td_step_is_one_backward_pass_towards_a_fixed_target(ended):
    rng = np.random.default_rng(0)
    net, x = ValueNetwork(rng.normal(size=(4, 3)), rng.normal(size=5)), rng.normal(size=(2, 2))

    def as_layers():
        hidden, output = net.hidden.copy(), net.output.copy()[None]
        return [
            Layer(hidden[:, :-1], hidden[:, -1], "tanh"),
            Layer(output[:, :-1], output[:, -1], "linear"),
        ]

    layers = as_layers()
    outputs = [forward(layers, row)[1][-1] for row in x]
    assert values_of(net, x) == pytest.approx(np.ravel(outputs))
    target = 0.3 + 0.9 * outputs[1] * (not ended)
    zero, flag = np.zeros(1, np.int32), np.array([ended])
    steps = Experience(zero, zero, np.array([0.3]), zero + 1, flag, ~flag)
    semi_gradient_td(net, x, steps, np.arange(1), 0.1, 0.9)
    expected = descend(layers, backward(layers, x[0], target), 0.1)
    assert parameters(as_layers()) == pytest.approx(parameters(expected))
