"""Small charts as positions in per cent, which `results/_charts.html` draws as SVG.

Per cent keeps the text at one size from a phone to a printed page, and the colours follow the theme.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from lineuplab.inference.formats import with_powers


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    title: str = ""
    transform: Callable[[float], float] = float

    def at(self, value: float) -> float:
        low, high, inside = map(self.transform, (self.low, self.high, min(max(value, self.low), self.high)))
        return round(100 * (inside - low) / (high - low), 2)


def linear(low: float, high: float, title: str = "", *, whole: bool = False, style: str = "zg") -> Scale:
    from matplotlib.ticker import MaxNLocator

    values = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    return Scale(
        low, high, [(at, with_powers(format(at, style))) for at in values if low <= at <= high + 1e-9], title
    )


def shares(title: str, high: float = 1) -> Scale:
    return linear(0, high, title, style=".0%" if high > 0.05 else ".1%")


def logarithmic(low: float, high: float, title: str = "") -> Scale:
    from lineuplab.drawing.ticks import log_ticks

    found = [(10**at, text) for at, text in log_ticks(math.log10(low), math.log10(high), 4)]
    return Scale(low, high, [(at, text) for at, text in found if low <= at <= high], title, math.log)


@dataclass
class Chart:
    """`summary` is read out in place of the picture. A `tone` is a class of the stylesheet."""

    x: Scale
    y: Scale
    summary: str
    bars: list[tuple[float, float, float, str, str]] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)
    points: list[tuple[float, float, float, float, str, str]] = field(default_factory=list)
    markers: list[tuple[float, str]] = field(default_factory=list)
    levels: list[tuple[float, str]] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)

    def down(self, value: float) -> float:
        return round(100 - self.y.at(value), 2)

    def bar(self, left: float, right: float, height: float, tone: str, tip: str) -> None:
        start, width = self.x.at(left), self.x.at(right) - self.x.at(left)
        self.bars.append(
            (round(start + width * 0.06, 2), round(width * 0.88, 2), self.y.at(height), tone, tip)
        )

    def line(self, pairs: Iterable[tuple[float, float]], tone: str) -> None:
        self.lines.append((" ".join(f"{self.x.at(x)},{self.down(y)}" for x, y in pairs), tone))

    def point(
        self, x: float, y: float, interval: tuple[float, float], tone: str, tip: str, *, nudge: float = 0
    ) -> None:
        low, high = map(self.down, interval)
        self.points.append((round(self.x.at(x) + nudge, 2), self.down(y), low, high, tone, tip))

    def marker(self, x: float, label: str) -> None:
        self.markers.append((self.x.at(x), label))

    def level(self, y: float, label: str) -> None:
        self.levels.append((self.down(y), label))
