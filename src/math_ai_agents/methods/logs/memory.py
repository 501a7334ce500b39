"""Widening each state by the steps that led to it."""

from dataclasses import replace

import numpy as np

from math_ai_agents.errors import check_limit
from math_ai_agents.methods.logs.numbering import Numbering, packed, unpacked
from math_ai_agents.values import Ints
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.log import slices

MAX_HISTORIES = 1_000_000


def with_memory(log: Log, memory: int) -> tuple[Log, Ints]:
    """The log whose states also hold the episode's last `memory` states and actions.

    Also returns [widened state] -> the logged state that it ends in.
    """
    plain = len(log.states)
    if memory == 0:
        return log, np.arange(plain)
    # A history is a plain state, or else a shorter history, an action and the state reached.
    moves, histories, used = Numbering(), Numbering(), Numbering()
    both, carried = np.empty((2, log.n_steps), np.int32), [0] * memory
    for part, steps in zip(slices(log.n_steps), log.experience(), strict=True):
        opening = log.first[part]
        history = steps.state
        for depth in range(memory):
            move = moves(packed(history, steps.action))
            reached = plain + histories(packed(move, steps.next_state))
            history = np.where(opening, steps.state, np.append(carried[depth], reached[:-1]))
            carried[depth] = reached[-1]
        check_limit("memory: histories", len(histories.keys), MAX_HISTORIES, "Use less memory.")
        reached = np.where(steps.terminated, steps.next_state, reached)
        both[:, part] = used(np.column_stack([history, reached]).ravel()).reshape(-1, 2).T
    move, last = unpacked(histories.keys)
    shorter, action = (column[move].tolist() for column in unpacked(moves.keys))
    paths = list(map(str, log.states))
    for before, taken, state in zip(shorter, action, last.tolist(), strict=True):
        paths.append(f"{paths[before]} [{log.actions[taken]}] {log.states[state]}")
    names = [log.states[each] if each < plain else paths[each] for each in used.keys.tolist()]
    widened = replace(
        log, states=names, steps=log.steps | {"state": both[0], "next_state": both[1]}
    )
    return widened, np.append(np.arange(plain), last)[used.keys]
