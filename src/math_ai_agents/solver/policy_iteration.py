"""Policy iteration that is safe in floating point, and at discount 1."""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.evaluation import discounted_chain
from math_ai_agents.methods.evaluation.chains import TooSlowToEnd, chain_values
from math_ai_agents.methods.reachability import heading_for, never_ending, recurring
from math_ai_agents.progress import report_progress
from math_ai_agents.solver.backups import TIE, TINY, Backup, chosen
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.policies import deterministic_policy
from math_ai_agents.worlds.world import World

MAX_ROUNDS = 1_000
_LOOK_AHEAD = 50  # sweeps between evaluations, which cost about as much as one evaluation


class Unbounded(InputError):
    """At discount 1, some loop gains for ever."""

    @staticmethod
    def at(world: World, pair: int) -> "Unbounded":
        return Unbounded(
            f"At discount 1 the value of state {shown(world.states[world.pair_state[pair]])} is "
            "unbounded: it lies on a loop that never ends, and gains each time round, however "
            "little. Use a discount below 1, or mark the episode's last outcome as terminated."
        )


def endless(world: World, pairs: Ints) -> Bools:
    """[state] -> whether taking `pairs[state]` everywhere can never end the episode from there."""
    return never_ending(world, deterministic_policy(world, pairs))


def ending(world: World, pairs: Ints, allowed: Bools) -> Ints:
    """The policy, changed to allowed pairs where it could never end and they can."""
    stuck = endless(world, pairs)
    if not stuck.any():
        return pairs
    way_out = heading_for(world, allowed, ~stuck)
    return np.where(way_out < 0, pairs, way_out)


def improving_policies(backup: Backup, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Ever better policies with their exact values, until only rounding could improve the last.

    At discount 1 the first policy must end from every state, and then all the others do.
    """
    world, before, changed = backup.world, None, pairs >= 0
    for count in range(1, MAX_ROUNDS + 1):
        report_progress(f"policy iteration: round {count}")
        values = pair_values(backup, pairs)
        yield pairs, values
        if before is not None and np.all(values - before <= chosen(backup.noise(values), pairs)):
            return  # the last changes were between actions that tie
        if count % 8 == 0 and backup.discount < 1:
            better = _looking_ahead(backup, *_leap(backup, pairs, values, values[changed].max()))
        else:
            better = _looking_ahead(backup, pairs, values)
        if backup.discount == 1 and endless(world, better).any():
            better = _clearly_better(backup, pairs, values)
        if not (changed := better != pairs).any():
            return
        pairs, before = better, values


def pair_values(backup: Backup, pairs: Ints) -> Floats:
    """The exact values of taking `pairs[state]` everywhere. At discount 1 the episodes must end."""
    policy = deterministic_policy(backup.world, pairs)
    chain = discounted_chain(backup.world, policy, backup.discount)
    return chain_values(chain, chosen(backup.reward, pairs))


def _leap(backup: Backup, pairs: Ints, values: Floats, level: float) -> tuple[Ints, Floats]:
    """Try heading for the states worth `level` or more, and keep that wherever it is better.

    Along a corridor a better policy otherwise creeps back by a few states a round. Taking at each
    state whichever of two policies is worth more there is at least as good as both.
    """
    onwards = heading_for(backup.world, np.ones(backup.world.n_pairs, bool), values >= level)
    bold = np.where(onwards < 0, pairs, onwards)
    try:
        worth = pair_values(backup, bold)
    except TooSlowToEnd:
        return pairs, values
    wins = worth > values + TIE * chosen(backup.size(values), pairs) + TINY
    return np.where(wins, bold, pairs), np.where(wins, worth, values)


def _switched(backup: Backup, pairs: Ints, action_values: Floats, margin: Floats) -> Ints:
    """Each state keeps its pair unless another beats it by more than both their margins."""
    beaten = backup.world.max_by_state(action_values - margin) > chosen(
        action_values + margin, pairs
    )
    if not beaten.any():
        return pairs
    return np.where(beaten, backup.greedy(action_values - margin), pairs)


def _looking_ahead(backup: Backup, pairs: Ints, values: Floats) -> Ints:
    """Improve, sweep and improve again: one evaluation carries good news only one step back."""
    for _ in range(_LOOK_AHEAD):
        action_values = backup(values)
        better = _switched(backup, pairs, action_values, backup.noise(values))
        if better is pairs:
            break
        pairs, values = better, chosen(action_values, better)
    return pairs


def _clearly_better(backup: Backup, pairs: Ints, values: Floats) -> Ints:
    """One improvement by more than a tie. If that closes a loop, the loop gains for ever."""
    world = backup.world
    better = _switched(backup, pairs, backup(values), TIE * backup.size(values) + TINY)
    stuck = endless(world, better)
    if not stuck.any():
        return better
    loops = recurring(world, deterministic_policy(world, better), stuck)
    paying = loops & (chosen(backup.reward, better) > 0)
    if paying.any():
        raise Unbounded.at(world, int(better[paying.argmax()]))
    return np.where(stuck, pairs, better)
