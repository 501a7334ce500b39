"""Numbers, probabilities and names, as people type them."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError, check_limit, nearest, shown

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Label = int | str

EPSILON = float(np.finfo(float).eps)
ROW_TOLERANCE = 1e-5
MAX_MAGNITUDE = 1e100  # squares and long sums of such numbers still fit in a float
MAX_NAMES = 5_000_000  # of states, or in one column
MAX_ENTRIES = 200_000_000
INTEGER_PATTERN = "0|-?[1-9][0-9]{0,17}"  # a name that is a whole number, which 64 bits hold

_INTEGER = re.compile(INTEGER_PATTERN)
# As numpy 2 prints its scalars within a tuple: np.int64(3), np.True_.
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(?:u?int|float|str_)\d*\(([^()]*)\)|(True|False)_)")
_ZERO_DECIMALS = re.compile(r"(?<=^[01])[.,]0+(e\+0+)?$")
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


def _typed_number(text: str) -> float:
    text = text.strip().replace("−", "-")
    if text.endswith("%"):
        return float(text[:-1]) / 100
    top, slash, bottom = text.partition("/")
    return float(top) / float(bottom) if slash else float(text)


def places_in(ascending: Ints, keys: Ints) -> Ints:
    """[key] -> its position among the ascending ones, or −1 if it is not there."""
    place = np.minimum(np.searchsorted(ascending, keys), len(ascending) - 1)
    return np.where(ascending[place] == keys, place, -1)


def as_number(value: Any, where: str) -> float:
    """A finite number, from a number or from text such as `0.6`, `60%` or `3/5`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    try:
        if isinstance(value, bool | np.bool_) or not isinstance(value, str | numbers.Number):
            raise TypeError
        number = _typed_number(value) if isinstance(value, str) else float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ArithmeticError):
        number = math.nan
    if not abs(number) <= MAX_MAGNITUDE:
        raise InputError(
            f"{where}: found {shown(value)}; expected a finite number such as 0.6, 60% or 3/5, "
            f"at most {MAX_MAGNITUDE:g} in size."
        )
    return number


def as_array(value: Any, where: str, dimensions: Iterable[int]) -> Floats:
    """A non-empty rectangular array of finite numbers, with one of the given dimensions."""
    dimensions = tuple(dimensions)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{where}: its rows differ in length; they must all match.") from None
    if array.ndim not in dimensions or array.size == 0:
        found = f"shape {array.shape}" if array.ndim else shown(value)
        wanted = " or ".join(map(str, dimensions))
        raise InputError(f"{where}: found {found}; expected a {wanted}-dimensional array.")
    check_limit(f"Entries in {where}", array.size, MAX_ENTRIES)
    if array.dtype.kind in "iuf":
        array = array.astype(np.float64, copy=False)
        if not -MAX_MAGNITUDE <= array.min() <= array.max() <= MAX_MAGNITUDE:
            index = np.argwhere(~(np.abs(array) <= MAX_MAGNITUDE))[0].tolist()
            as_number(array[tuple(index)], f"{where}{index}")
        return array
    cells = np.ndenumerate(np.asarray(value, dtype=object))
    typed = [as_number(cell, f"{where}{list(index)}") for index, cell in cells]
    return np.reshape(typed, array.shape)


def as_flag(value: Any, where: str) -> bool:
    """True or false, from a boolean, 1 or 0, or a word such as `TRUE` or `no`."""
    flag = _FLAGS.get(_ZERO_DECIMALS.sub("", str(value).strip().lower()))
    if flag is None:
        raise InputError(f"{where}: found {shown(value)}; expected true or false (or yes, 1, …).")
    return flag


def as_label(value: Any, where: str) -> Label:
    """The name of a state or an action. Names are compared as text: 7 is "7" but not "007"."""
    if isinstance(value, str) and value.strip():
        text = _NUMPY_SCALAR.sub(r"\1\2", value) if "np." in value else value
        return unicodedata.normalize("NFC", text.strip())  # é is one name, however it is stored
    is_number = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
    if is_number and isinstance(value, numbers.Integral):
        return int(value)
    if is_number and math.isfinite(value):
        if isinstance(value, float) and abs(value) >= 2**53:
            raise InputError(
                f"{where}: the name {value:.0f} was held as a float, which cannot tell it from "
                "its neighbours. Keep ids as integers or as text."
            )
        return int(value) if value == int(value) else re.sub(r"(\.\d+?)0+$", r"\1", str(value))
    raise InputError(f"{where}: found {shown(value)}; expected a name: text or a whole number.")


def is_integer_label(label: Label) -> bool:
    """Whether a name is a whole number, written the one plain way."""
    return isinstance(label, int) or _INTEGER.fullmatch(label) is not None


def ordered_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct names: by value when all are integers, otherwise by first appearance."""
    first: dict[str, Label] = {}
    for label in labels:
        first.setdefault(str(label), label)
    distinct = tuple(first.values())
    return tuple(sorted(distinct, key=int)) if all(map(is_integer_label, distinct)) else distinct


class NameIndex:
    """Finds names among some labels, as text. "7.0" finds 7 unless it is a label itself."""

    def __init__(self, labels: Sequence[Label], what: str = "name") -> None:
        self._labels, self._what = labels, what
        self._positions = {str(label): position for position, label in enumerate(labels)}

    def positions(self, labels: Iterable[Label]) -> Ints:
        """[label] -> the position of its namesake, or −1 if it has none."""
        return np.array([self._positions.get(str(label), -1) for label in labels], np.int64)

    def position(self, name: Any, where: str) -> int:
        """The position of a name that a user wrote. An unknown one is refused."""
        label = as_label(name, where)
        for text in (str(label), str(label).removesuffix(".0")):
            if text in self._positions:
                return self._positions[text]
        hint = nearest(label, self._labels)
        raise InputError(f"{where}: there is no {self._what} {shown(label)}. {hint}")


def wrong_sums(sums: Floats) -> Bools:
    """Which sums of probabilities are further from one than the tolerance."""
    return ~(np.abs(sums - 1) <= ROW_TOLERANCE * (1 + 1e-9))


def check_sums(sums: Floats, where: Callable[[int], str], row: Callable[[int], Floats]) -> None:
    """Refuse the first row of probabilities that does not sum to one within the tolerance."""
    wrong = np.flatnonzero(wrong_sums(sums))
    if not wrong.size:
        return
    index = int(wrong[0])
    hint = ""
    if abs(sums[index] - 100) < 0.5:
        hint = " If these are percentages, write them as 60%."
    elif abs(sums[index] - 1) < 0.02:
        for probability in row(index)[:100]:
            fraction = Fraction(probability).limit_denominator(12)
            if 1e-9 < abs(fraction - probability) < 0.005 and fraction.denominator > 2:
                hint = f' If {probability:g} stands for {fraction}, write it as "{fraction}".'
                break
    raise InputError(
        f"{where(index)}: the probabilities sum to {sums[index]:.10g}, "
        f"and must sum to 1 within {ROW_TOLERANCE:g}.{hint}"
    )


def refuse_transposed(array: Floats, where: str) -> None:
    """Refuse transition probabilities that sum to one down the columns, not along the rows."""
    if array.ndim < 2 or array.shape[0] != array.shape[-1]:
        return
    rows = array.sum(axis=-1).ravel()
    off = np.abs(rows - 1) > ROW_TOLERANCE
    if off.any() and np.all(np.abs(array.sum(axis=0) - 1) <= ROW_TOLERANCE):
        raise InputError(
            f"{where} looks transposed: its columns sum to 1, but row {off.argmax()} sums to "
            f"{rows[off.argmax()]:.10g}. Each row must list the chances of the next states."
        )


def as_probabilities(value: Any, where: str, dimensions: Iterable[int] = (1,)) -> Floats:
    """A distribution, or a matrix with one in each row, rescaled to sum to one."""
    array = as_array(value, where, dimensions)
    if array.min() < 0:
        index = np.argwhere(array < 0)[0].tolist()
        raise InputError(
            f"{where}{index}: found {array[tuple(index)]:g}; a probability cannot be negative."
        )
    refuse_transposed(array, where)
    rows = array.reshape(-1, array.shape[-1])
    sums = rows.sum(axis=1)
    check_sums(sums, lambda i: f"{where}, row {i}" if array.ndim > 1 else where, rows.__getitem__)
    return (rows / sums[:, None]).reshape(array.shape)
