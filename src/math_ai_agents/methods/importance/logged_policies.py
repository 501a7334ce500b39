"""Setting a written policy beside a log, and what a log alone can show about overlap.

A logged action was possible. An action that was never logged may have been impossible or merely
unlucky, and the log proves which only when the logged probabilities leave it no room.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from math_ai_agents.errors import InputError, listed, nearest, shown
from math_ai_agents.methods.importance import Steps
from math_ai_agents.methods.logs.counting import Counts
from math_ai_agents.methods.overlap import largest_weight, reached
from math_ai_agents.progress import report_progress
from math_ai_agents.values import ROW_TOLERANCE, Floats, Ints, NameIndex, as_label, is_integer_label
from math_ai_agents.worlds.building import from_columns, from_outcomes
from math_ai_agents.worlds.logs.log import slices
from math_ai_agents.worlds.pairs import check_size
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.world import World

ROUNDING = 0.0051  # a probability may have been logged to two decimals
SEQUENCE = list | tuple | np.ndarray


@dataclass(frozen=True)
class NamedPolicy:
    """Probabilities over the pairs of `menu`, a world that is used only for its names."""

    menu: World
    chances: Floats

    def places(self, other: World) -> tuple[Ints, Ints]:
        """For each state and each pair of another world: its namesake in the menu, or −1."""
        state = NameIndex(self.menu.states).positions(other.states)
        action = NameIndex(self.menu.actions).positions(other.actions)
        return state, self.menu.pairs_of(state[other.pair_state], action[other.pair_action])

    def on(self, other: World) -> Floats:
        """[pair of another world] -> its probability; 0 where the menu does not have it."""
        return np.append(self.chances, 0.0)[self.places(other)[1]]


def written_policy(seen: World, spec: Any, where: str) -> NamedPolicy:
    """A policy for a log with no world. It may name states and actions that were never logged."""
    if isinstance(spec, str) and spec == "uniform":
        acting, count = np.flatnonzero(~seen.terminal), len(seen.actions)
        check_size(seen.n_states, len(acting) * count)
        state, action = np.repeat(acting, count), np.tile(np.arange(count), len(acting))
        ones = np.ones(len(state))
        menu = from_columns(
            seen.states, seen.actions, state, action, state, ones, 0 * ones, ones > 0
        )
        return NamedPolicy(menu, ones / count)
    if isinstance(spec, SEQUENCE) and all(map(is_integer_label, seen.states)):
        spec = dict(enumerate(spec))
    if not isinstance(spec, Mapping) or all(entry is None for entry in spec.values()):
        raise InputError(
            f"{where}: found {shown(spec)}; with a log alone, expected 'uniform' or a mapping from "
            "states to actions. Give `world` too for 'optimal', or for a list in its state order."
        )
    entries = {}
    for state, entry in spec.items():
        if isinstance(entry, SEQUENCE):
            if not all(map(is_integer_label, seen.actions)):
                raise InputError(
                    f"{where}, state {shown(state)}: found {shown(entry)}; a log's actions have no "
                    "fixed order, so expected a mapping from actions to probabilities."
                )
            entry = dict(enumerate(entry))
        if isinstance(entry, Mapping) and not entry:
            raise InputError(f"{where}: no action is given for state {shown(state)}.")
        if entry is not None:
            entries[state] = entry if isinstance(entry, Mapping) else {as_label(entry, where): 1}
    named = {
        (str(as_label(state, where)), str(as_label(action, where))): None
        for state, entry in entries.items()
        for action in entry
    }
    menu = from_outcomes((state, action, state, 1.0, 0.0, True) for state, action in named)
    return NamedPolicy(menu, read_policy(menu, entries, where))


@dataclass(frozen=True)
class Replay:
    """A counted log with its two policies. One without probabilities has a `behaviour`."""

    counts: Counts
    target: NamedPolicy
    behaviour: NamedPolicy | None

    @property
    def seen(self) -> World:
        return self.counts.seen

    def _parts(self) -> Iterator[tuple[slice, Ints, Floats]]:
        """Some whole episodes at a time, with each step's pair and the chance that it was given."""
        log, start = self.counts.log, 0
        declared = None if self.behaviour is None else self.behaviour.on(self.seen)
        for chunk in slices(log.n_steps):
            if chunk.stop > start:
                part = slice(start, chunk.stop + int(log.last[chunk.stop - 1 :].argmax()))
                pair, start = self.counts.pairs(part), part.stop
                chance = (
                    log.steps["action_probability"][part] if declared is None else declared[pair]
                )
                yield part, pair, chance
                report_progress(f"{part.stop:,} of {log.n_steps:,} steps weighed")

    def steps(self, horizon: int | None) -> Iterator[Steps]:
        """The log in batches of whole episodes, each cut at the horizon."""
        log, target, episode = self.counts.log, self.target.on(self.seen), np.array([-1])
        for part, pair, chance in self._parts():
            own = {name: column[part] for name, column in log.steps.items()}
            episode = episode[-1] + np.cumsum(log.first[part])
            unit = own.get("task", episode).astype(np.int64, copy=False)
            with np.errstate(divide="ignore"):
                ratio = np.log(target[pair]) - np.log(chance)
            outcome = own["reward"], own["next_state"], own["terminated"]
            yield _within(Steps(episode, unit, own["state"], pair, *outcome, ratio), horizon)

    def check_overlap(self, horizon: int | None, assumed: bool) -> tuple[list[str], float]:
        """Refuse unless overlap is shown, declared or `assumed`.

        Returns what is taken on trust, and the largest possible weight. That is known only where
        each state's probabilities are fixed and leave no room for an action that was not logged.
        """
        seen, target = self.seen, self.target.on(self.seen)
        acting = reached(seen, target, horizon) & ~seen.terminal
        state, logged = self.target.places(seen)
        menu = self.target.menu
        if (silent := acting & np.append(menu.terminal, True)[state]).any():
            name = seen.states[silent.argmax()]
            raise InputError(
                f"policy: no action is given for state {shown(name)}, which the log shows that it "
                f"can reach. {nearest(name, np.array(menu.states, object)[~menu.terminal])}"
            )
        least, most = self._logged_chances(np.where(acting[seen.pair_state], target, np.nan))
        steady = seen.max_by_state(most - least) <= 1e-9
        unlogged = np.isin(menu.pair_state, state[acting]) & (self.target.chances > 0)
        unlogged[logged[logged >= 0]] = False
        home = NameIndex(seen.states).positions(menu.states)[menu.pair_state]
        cap = largest_weight(seen, target / least, horizon, self.counts.log.n_episodes + 1)
        if self.behaviour is not None:
            self._refuse(unlogged & (self.behaviour.on(menu) == 0), home, "`behaviour` forbids it.")
            return [], np.inf if unlogged.any() else cap
        full = steady & (seen.sum_by_state(least) >= 1 - ROW_TOLERANCE)
        self._refuse(unlogged & full[home], home, "Their probabilities leave no room for it.")
        if not assumed:
            advice = (
                "A log cannot show whether it was impossible or only unlucky. If the logging agent "
                "could have taken it, give `behaviour`, or set `assume_overlap` to true."
            )
            self._refuse(unlogged, home, advice)
        trusted = [
            f"Overlap is assumed at {unlogged.sum():,} of the policy's actions that were never "
            f"logged, such as {menu.describe_pair(int(unlogged.argmax()))}." * bool(unlogged.any()),
            "An action's logged probability varies within a state. Overlap must then hold at every "
            "step, which a log cannot show." * bool((acting & ~steady).any()),
        ]
        return list(filter(None, trusted)), cap if full[acting].all() else np.inf

    def _logged_chances(self, target: Floats) -> tuple[Floats, Floats]:
        """[pair] -> its least and greatest probability. `target` is NaN where it never acts."""
        least, most = np.ones(len(target)), np.zeros(len(target))
        log = self.counts.log
        for part, pair, chance in self._parts():
            logged = log.steps["action_probability"][part] if log.has_action_probability else chance
            if (wrong := (chance == 0) | (np.abs(chance - logged) > ROUNDING)).any():
                at = int(wrong.argmax())
                raise InputError(
                    f"behaviour: it gives {self.seen.describe_pair(pair[at])} probability "
                    f"{chance[at]:.4g}, but the log, on {log.place_of(part.start + at)}, "
                    f"takes it{f' with probability {logged[at]:.4g}' if logged[at] else ''}."
                )
            if (forced := (chance == 1) & (target[pair] < 1 - 1e-12)).any():
                at = int(forced.argmax())
                self._refuse_forced(int(pair[at]), log.place_of(part.start + at))
            np.minimum.at(least, pair, chance)
            np.maximum.at(most, pair, chance)
        return least, most

    def _refuse_forced(self, pair: int, place: str) -> NoReturn:
        seen, menu = self.seen, self.target.menu
        states, pairs = self.target.places(seen)
        others = (menu.pair_state == states[seen.pair_state[pair]]) & (self.target.chances > 0)
        others &= np.arange(menu.n_pairs) != pairs[pair]
        raise InputError(
            f"No overlap at {self._describe(int(others.argmax()), seen.pair_state[pair])}: "
            f"`policy` may take it, but on {place} the logging agent took "
            f"{shown(seen.actions[seen.pair_action[pair]])} there with probability 1."
        )

    def _refuse(self, lacking: Any, home: Ints, why: str) -> None:
        if lacking.any():
            pair = int(lacking.argmax())
            raise InputError(
                f"No overlap at {self._describe(pair, home[pair])}: `policy` takes it with "
                f"probability {self.target.chances[pair]:.3g}, but the only actions logged there "
                f"are {listed(self.seen.actions_at(home[pair]))}. {why}"
            )

    def _describe(self, pair: int, state: int) -> str:
        """A pair of the policy, with the names as the log spells them."""
        action = self.target.menu.actions[self.target.menu.pair_action[pair]]
        action = int(action) if is_integer_label(action) else action
        return f"state {shown(self.seen.states[state])}, action {shown(action)}"


def _within(steps: Steps, horizon: int | None) -> Steps:
    if horizon is None:
        return steps
    kept = np.append(np.full(horizon, -1), steps.episode)[: len(steps.episode)] != steps.episode
    return Steps._make(column[kept] for column in steps)
