"""Making whole episodes of ordered steps: what is checked, and what is inferred.

`last` marks each episode's last step. Whatever is inferred or assumed goes into `notes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.tables.schema import NONE, spelling
from math_ai_agents.tables.table import Table
from math_ai_agents.values import Bools, Ints, Label
from math_ai_agents.worlds.logs.log import Columns

MIN_EVIDENCE = 20  # rows, before their breaks are taken for a shuffle
MIN_CUT_OFF = 5  # episodes, before their one length is taken for a time limit


@dataclass
class Episodes:
    """The whole columns of a table, in episode order. Its methods change them in place."""

    table: Table
    states: Sequence[Label]
    steps: Columns
    notes: list[str] = field(default_factory=list)

    def settle(self, starts: Ints) -> None:
        """Check the episodes that begin at `starts`, or with none infer them. Flag their ends."""
        last = np.zeros(len(self.steps["state"]), bool) if starts.size else self._infer()
        last[starts - 1] = True
        self._check(last)
        self.steps.pop("step", None)
        self._settle_done(last)
        self._close(last)

    def _row(self, place: int) -> int:
        return int(self.steps["row"][place]) if "row" in self.steps else int(place)

    def _breaks(self) -> dict[str, Bools]:
        """[reason][step but the last] -> whether the next row cannot belong to its episode."""
        steps = self.steps
        breaks = {flag: steps[flag][:-1] for flag in ("terminated", "truncated")}
        if "step" in steps:
            breaks["step"] = np.diff(steps["step"]) != 1
        if "task" in steps:
            breaks["task"] = steps["task"][:-1] != steps["task"][1:]
        if "next_state" in self.table:
            breaks["state"] = steps["next_state"][:-1] != steps["state"][1:]
        return breaks

    def _infer(self) -> Bools:
        """`last`, for a table that names no episodes."""
        breaks = self._breaks()
        flagged = breaks.pop("terminated") | breaks.pop("truncated")
        if "step" in breaks:  # only a count that starts again begins an episode; a gap is a fault
            breaks["step"] = np.diff(self.steps["step"]) <= 0
        unflagged = int(np.count_nonzero(~flagged))
        broken = int(np.count_nonzero(breaks.get("state", False) & ~flagged))
        if 2 * broken > unflagged >= MIN_EVIDENCE and "step" not in breaks:
            raise InputError(
                f"{self.table.source.name} has no column 'episode', and {broken:,} of its rows do "
                "not start where the row above finished, as in a shuffled buffer. Name the "
                f"episodes with {self.table.schema.option('episode')}, and add a column 'step' if "
                "the rows are out of order."
            )
        signs = {
            "terminated": "a flag",
            "truncated": "a flag",
            "step": "a step count that starts again",
            "task": "a change of task",
            "next_state": "a break in the chain of states",
        }
        used = dict.fromkeys(sign for column, sign in signs.items() if column in self.table)
        ends = " or ".join(used) or "the last row"
        self.notes.append(f"Episodes were inferred: each ends at {ends}.")
        for reason in breaks.values():
            flagged |= reason
        return np.append(flagged, True)

    def _check(self, last: Bools) -> None:
        """Refuse the first step that does not follow from the one before it in its episode."""
        within = ~last[:-1]
        faults = {name: each & within for name, each in self._breaks().items()}
        if places := {name: int(each.argmax()) for name, each in faults.items() if each.any()}:
            reason = min(places, key=places.__getitem__)
            self.table.refuse(self._row(places[reason] + 1), self._cause(reason, places[reason]))
        if "step" in self.steps:
            self._refuse_missing_starts(np.flatnonzero(np.append(True, last[:-1])))

    def _cause(self, reason: str, at: int) -> str:
        steps, option = self.steps, self.table.schema.option
        before = self.table.source.place(self._row(at))
        earlier, later = steps["step"][at : at + 2] if "step" in steps else (0, 1)
        if earlier == later:
            return (
                f"step {later} of this episode is also on {before}. Remove the repeated row, or "
                "give each episode its own id."
            )
        if reason == "step":
            return (
                f"step {later} follows step {earlier} of the same episode, on {before}, so a row "
                "is missing. If the column does not count an episode's steps one by one, give "
                f"{option('step', NONE)}, and rows will be taken in the order given."
            )
        if reason == "task":
            return (
                f"the task is not that of the same episode on {before}. If the column does not "
                f"name the task of a whole episode, give {option('task', NONE)}."
            )
        if reason != "state":
            return (
                f"this step comes after its episode ended ({reason} on {before}). Give each "
                f"episode its own id, or give {option('episode', NONE)} to have them inferred."
            )
        advice = "" if "step" in steps else " If the rows are out of order, add a column 'step'."
        return (
            f"this step starts in state {shown(self.states[steps['state'][at + 1]])}, but the one "
            f"before it in the episode, on {before}, finished in "
            f"{shown(self.states[steps['next_state'][at]])}. A row is missing, or a name is "
            f"misspelt.{advice}"
        )

    def _refuse_missing_starts(self, starts: np.ndarray) -> None:
        """Where most episodes count from one number, any other has lost its first steps.

        Otherwise the column is a clock that runs on through the episodes.
        """
        first = self.steps["step"][starts]
        late = first != first.min()
        if 0 < 2 * np.count_nonzero(late) < len(late):
            self.table.refuse(
                self._row(starts[late.argmax()]),
                f"this episode begins at step {first[late.argmax()]} and most begin at "
                f"{first.min()}, so its first steps are missing and its return is unknown. Remove "
                f"it, or give {self.table.schema.option('step', NONE)} if it is whole.",
            )

    def _settle_done(self, last: Bools) -> None:
        """`done` is true at a time limit too in many logs, and that changes every value."""
        if "terminated" not in self.table or "terminated" in self.table.schema.chosen:
            return
        heading = self.table.heading("terminated")
        terminated, truncated = self.steps["terminated"], self.steps["truncated"]
        if "truncated" not in self.table:
            if spelling(heading) != "terminated":
                self._truncate_at_time_limit(heading, last)
        elif "done" in spelling(heading) and truncated.any() and terminated[truncated].all():
            self.table.refuse(
                self._row(int(truncated.argmax())),
                f"{shown(heading)} is true at every truncated step, so it does not say whether "
                "the episode itself ended. Put in its place a column 'terminated' that is true "
                "only then.",
            )

    def _truncate_at_time_limit(self, heading: str, last: Bools) -> None:
        """A time limit stops the longest episodes, at one length, in states where others go on."""
        steps, ends = self.steps, np.flatnonzero(last)
        lengths = np.diff(ends, prepend=-1)
        if "next_state" in self.table:
            goes_on = np.bincount(steps["state"], minlength=len(self.states)) > 0
            doubtful = goes_on[steps["next_state"][ends]]
        else:
            pair = steps["state"].astype(np.int64) << 32 | steps["action"]
            doubtful = np.isin(pair[ends], pair[~last]) & ("done" in spelling(heading))
        doubtful &= steps["terminated"][ends]
        cut = ends[doubtful & (lengths == lengths.max())]
        if lengths.max() > 1 and len(cut) >= max(MIN_CUT_OFF, np.count_nonzero(doubtful) / 2):
            if "next_state" not in self.table:  # to truncate would drop their last rewards
                self.table.refuse(
                    self._row(cut[0]),
                    f"{shown(heading)} is true at step {lengths.max():,} of {len(cut):,} episodes, "
                    "after moves that go on elsewhere, as at a time limit. If they really end "
                    f"there, give {self.table.schema.option('terminated', heading)}. Otherwise "
                    "log 'terminated' and 'truncated' apart.",
                )
            steps["terminated"][cut], steps["truncated"][cut] = False, True
            self.notes.append(
                f"{shown(heading)} is true at step {lengths.max():,} of {len(cut):,} episodes, in "
                "states where others go on, so that is read as a time limit. If those episodes "
                f"really end there, give {self.table.schema.option('terminated', heading)}."
            )
        elif "done" in spelling(heading):
            self.notes.append(f"The column {shown(heading)} is read as 'terminated'.")

    def _close(self, last: Bools) -> None:
        """Leave exactly one flag true at each episode's last step."""
        terminated, truncated = self.steps["terminated"], self.steps["truncated"]
        unflagged = last & ~terminated & ~truncated
        if count := np.count_nonzero(unflagged):
            # With nothing to say what came next or what an ending is, the rows are all there was.
            whole = "episode" in self.table or "step" in self.table or "task" in self.table
            whole &= "terminated" not in self.table and "next_state" not in self.table
            terminated |= unflagged & whole
            self.notes.append(
                f"Episodes that stop with no flag count as {'terminated' if whole else 'truncated'}"
                f": {count:,} of {np.count_nonzero(last):,}."
            )
        truncated[:] = last & ~terminated

    def infer_next_states(self, end: int) -> None:
        """Take each next state from the row below. At a cut, the step's own state stands in."""
        steps = self.steps
        steps["next_state"][:-1] = steps["state"][1:]
        steps["next_state"][steps["terminated"]] = end
        np.copyto(steps["next_state"], steps["state"], where=steps["truncated"])
        self.notes.append("Next states were inferred from the following row.")

    def unusable(self) -> tuple[Bools, Bools]:
        """The steps that a model cannot use, and those of them that were lost by how they went.

        A step that is cut has no next state, but one that terminates needs none. So to leave out
        only the first kind would favour endings, and at a time limit both are left out.
        """
        cut = self.steps["truncated"]
        ends = np.flatnonzero(cut | self.steps["terminated"])
        lengths = np.diff(ends, prepend=-1)
        longest, at_limit = ends[lengths == lengths.max()], np.zeros_like(cut)
        at_limit[longest] = lengths.max() > 1 and np.count_nonzero(cut[longest]) >= MIN_CUT_OFF
        if (unusable := cut | at_limit).all():
            raise InputError(
                f"{self.table.source.name}: no step has a next state, since every episode is cut "
                "off at its first. Add a column 'next_state'."
            )
        limit = f", and so is step {lengths.max():,} of any other, lest endings be favoured"
        self.notes.append(
            "The last step of a truncated episode has no next state. It is left out of any model"
            f"{limit * bool(at_limit.any())}: {np.count_nonzero(unusable):,} of {len(cut):,} "
            "steps. Their rewards still count towards returns."
        )
        return unusable, cut & ~at_limit
