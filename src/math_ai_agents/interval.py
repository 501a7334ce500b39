"""Numbers as a reader sees them. A bound shown to a few digits must still be a bound."""

import math
import re
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import ClassVar

_SURE_DIGITS = 14  # The rest of a float's are noise.


def places_for(size: float, digits: int) -> int:
    """The decimal places that give a number of this size `digits` significant digits."""
    return digits - 1 - math.floor(math.log10(abs(size) or 1) + 1e-9)


def numeral(value: float, percent: bool = False, digits: int = 3, size: float = 0) -> str:
    """A number as people write it: 0.0042, 1,132 or 3.1e-09.

    It has `digits` significant digits, or else the places that a number of `size` would have.
    """
    size = (size or abs(value)) * (100 if percent else 1)
    if size and not 1e-6 <= size < 1e15:
        return f"{value:z.{digits}g}"
    text = f"{value:z,.{max(0, places_for(size, digits))}{'%' if percent else 'f'}}"
    return re.sub(r"(\.\d*[1-9])0+\b|\.0+\b", r"\1", text)


class Bound(float):
    """A float that any format rounds to its safe side. Arithmetic gives plain floats."""

    upwards: ClassVar[bool]

    def __format__(self, spec: str) -> str:
        asked = re.search(r"\.(\d+)([efg%]?)$|([efg%])$", spec.lower())
        if not asked or not math.isfinite(self):
            return format(float(self), spec)
        digits, kind = int(asked[1] or 6), asked[2] or asked[3]
        if kind in ("f", "%"):
            places = digits + 2 * (kind == "%")
        else:
            places = places_for(self, max(1, digits + (kind == "e")))
        # The noise is dropped first, so that 0.1 + 0.2 rounds up to 0.3.
        kept = min(_SURE_DIGITS, max(12, places - places_for(self, 0) + 3))
        scaled = Decimal(f"{float(self):.{kept}g}").scaleb(places)
        whole = scaled.to_integral(ROUND_CEILING if self.upwards else ROUND_FLOOR)
        return format(float(whole.scaleb(-places)) + 0.0, spec)


class AtLeast(Bound):
    """A lower bound: `f"{AtLeast(0.129):.2f}"` is 0.12."""

    upwards = False


class AtMost(Bound):
    """An upper bound: `f"{AtMost(0.121):.2f}"` is 0.13."""

    upwards = True


@dataclass(frozen=True)
class Interval:
    """An estimate between two bounds. An end that nothing bounds is infinite.

    As text it reads `0.7 (0.347 to 0.934)`, rounded outwards, and a format applies to all three
    numbers. In a report it is a mapping with these three keys.
    """

    estimate: float
    lower: float
    upper: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "estimate", float(self.estimate))
        object.__setattr__(self, "lower", AtLeast(self.lower))
        object.__setattr__(self, "upper", AtMost(self.upper))

    @property
    def width(self) -> float:
        """The distance between the bounds."""
        return self.upper - self.lower

    def __contains__(self, value: float) -> bool:
        return bool(self.lower <= value <= self.upper)

    def _size_and_digits(self) -> tuple[float, int]:
        """The larger finite end, and its digits that show the distance to the other as well."""
        size = max((abs(end) for end in (self.lower, self.upper) if math.isfinite(end)), default=0)
        finest = min(size, 10 * self.width) if self.width > 0 else size
        return size, min(_SURE_DIGITS, places_for(finest, 3) - places_for(size, 0))

    def numerals(self, percent: bool = False) -> tuple[str, str]:
        """The two bounds, to the same places. A narrow interval gets the digits that it needs."""
        size, digits = self._size_and_digits()
        lower, upper = (numeral(end, percent, digits, size) for end in (self.lower, self.upper))
        return lower, upper

    def ends(self, spec: str = "") -> str:
        """`0.347 to 0.934`."""
        if spec:
            return f"{self.lower:{spec}} to {self.upper:{spec}}"
        return " to ".join(self.numerals())

    def __format__(self, spec: str) -> str:
        plain = numeral(self.estimate, digits=self._size_and_digits()[1])
        return f"{format(self.estimate, spec) if spec else plain} ({self.ends(spec)})"

    def __str__(self) -> str:
        return format(self)
