"""The picks of one lineup, counted by panel."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

Picks = tuple[int, ...]


@dataclass(frozen=True)
class Tally:
    """`counts` gives each of s picks 1/s and "cannot tell" 1/m; `single_picks` has one-pick answers."""

    true_panel: int | None
    evaluations: int
    cannot_tell: int
    counts: tuple[float, ...]
    single_picks: tuple[int, ...]

    @classmethod
    def of(cls, answers: Iterable[Picks], *, panels: int, true_panel: int | None) -> Self:
        repeats = Counter(answers)
        # Whole shares of a common denominator keep ties exact, whatever the order of the answers.
        whole = math.lcm(*(len(picks) or panels for picks in repeats))
        shares = [0] * panels
        single_picks = [0] * panels
        for picks, times in repeats.items():
            share = times * whole // (len(picks) or panels)
            for panel in picks or range(1, panels + 1):
                shares[panel - 1] += share
            if len(picks) == 1:
                single_picks[picks[0] - 1] += times
        counts = tuple(share / whole for share in shares)
        return cls(true_panel, repeats.total(), repeats[()], counts, tuple(single_picks))

    @property
    def panels(self) -> int:
        return len(self.counts)

    @property
    def detections(self) -> float | None:
        """None for a Rorschach lineup, which has nothing to detect."""
        return None if self.true_panel is None else self.counts[self.true_panel - 1]

    @property
    def shared(self) -> int:
        """The answers that are shared among panels: those with several picks, or none."""
        return self.evaluations - sum(self.single_picks)

    @property
    def picked(self) -> list[float]:
        """The counts without "cannot tell", whose even share would only clutter a picture."""
        return [abs(round(count - self.cannot_tell / self.panels, 9)) for count in self.counts]

    @property
    def decoy_picks(self) -> list[int]:
        return [picks for panel, picks in enumerate(self.single_picks, 1) if panel != self.true_panel]
