"""Chapter 2's reference run through `analyze`, against the plain Python script in solutions/.

The script's time for 1,000 runs is 50 times its time for 20, on different seeds.
"""

import runpy
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_of, require
from math_ai_agents import analyze
from math_ai_agents.experiments.prediction import prediction_task
from math_ai_agents.experiments.runs import stream
from math_ai_agents.experiments.td_runs import RecentRecords, learn
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.worlds.loading import load_world

SCRIPT = Path(__file__).parents[1] / "solutions" / "ch02.py"
PEER = "the plain Python script"


def rows() -> Iterator[Row]:
    script = runpy.run_path(str(SCRIPT))["reference_run"]
    world = load_world("asteroid-hop")
    task = prediction_task(world, resolve_policy(world, "optimal", 0.9), 0.9)

    def table() -> tuple[np.ndarray, ...]:
        steps, recent = task.play(stream(0), episodes=50_000), RecentRecords(world.n_states, 2_000)
        return learn(steps, world.n_states, 0.1, 0.9, recent=recent), *recent.summary()

    plain, alone, whole = (
        best_of(script),
        best_of(table, repeats=50),
        best_of(lambda: analyze(2), repeats=50),
    )
    for values in (alone.result[0], whole.result["quantities"]["values"]):
        require(list(values[:10]) == plain.result["learned"], "The learned values differ.")
    require(np.allclose(alone.result[3][:10], plain.result["noise"]), "The noise differs.")
    yield Row("TD(0) reference run, warm", PEER, alone.seconds, plain.seconds, 20, "same digits")
    note = "also solves the world, finds the exact floor and writes the report"
    yield Row("the same through `analyze(2)`", PEER, whole.seconds, plain.seconds, None, note)

    began = time.perf_counter()
    for seed in range(20):
        script(seed)
    peer_seconds = 50 * (time.perf_counter() - began)
    many = best_of(lambda: analyze(2, runs=1_000))
    note = "the script's time is 50 times that of 20 runs"
    yield Row("1,000 such runs through `analyze`", PEER, many.seconds, peer_seconds, 50, note)
