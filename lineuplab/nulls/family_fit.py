"""Maximum likelihood for the parameters of a named distribution that were not given.

SciPy's own fits hold only SciPy's parameters fixed, and users give R's, such as a mean or a rate.
"""

from collections.abc import Mapping

import numpy as np
from scipy import optimize, special, stats

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.nulls.families import FAMILIES, Family
from lineuplab.precision.grids import Grid

# Rounding to a fifth of a standard deviation adds 0.3% to the variance.
COARSE_STEP = 0.2
# A shape this many powers of e from its first guess has reached its limit, such as a t that is normal.
FURTHEST = 12


def estimate(family: Family, values: Floats, given: Mapping[str, float], grid: Grid) -> dict[str, float]:
    inside = values
    if family.support in ("positive", "share") and grid.step:
        inside = np.clip(values, grid.step / 4, 1 - grid.step / 4 if family.support == "share" else np.inf)
    guess = dict(zip(family.parameters, map(float, family.guess(inside)), strict=True))
    coarse = grid.step > COARSE_STEP * values.std() or bool(
        (inside != values).any() or grid.at_bounds(values)
    )
    if family is FAMILIES["uniform"]:
        ends = (
            min(guess["min"], values.min() - grid.step / 2),
            max(guess["max"], values.max() + grid.step / 2),
        )
        return dict(zip(family.parameters, ends, strict=True)) | dict(given)
    if family is FAMILIES["binomial"]:
        size = given.get("size") or (
            max(round(values.mean() / given["prob"]), values.max()) if given else guess["size"]
        )
        return {"size": size, "prob": given.get("prob", values.mean() / size)}
    if family.guess_is_estimate and not given and not coarse:
        return guess
    return _maximise(family, values, guess, given, grid if coarse else None)


def _maximise(
    family: Family, values: Floats, guess: dict[str, float], given: Mapping[str, float], grid: Grid | None
) -> dict[str, float]:
    """On a coarse grid each value stands for its interval, or rounding a decoy would widen it twice."""
    law = getattr(stats, family.scipy_name)
    density = law.logpmf if family.support == "count" else law.logpdf
    distinct, counts = np.unique(values, return_counts=True)
    free = [name for name in family.parameters if name not in given]
    spread = guess.get("scale") or guess.get("sd") or 1.0

    def parameters(moves: Floats) -> dict[str, float]:
        # Moves are relative to the guess, so that the search does not depend on the data's units.
        moved = guess | dict(given)
        for name, move in zip(free, moves, strict=True):
            match family.parameters[name]:
                case "any":
                    moved[name] += spread * move
                case "chance":
                    moved[name] = special.expit(special.logit(moved[name]) + move)
                case _:
                    moved[name] *= np.exp(move)
        return moved

    def cost(moves: Floats) -> float:
        arguments = family.arguments(*parameters(moves).values())
        logs = density(distinct, *arguments)
        if grid:
            lower, upper = grid.interval(distinct)
            mass = law.cdf(upper, *arguments) - law.cdf(lower, *arguments)
            # Far out in a tail the difference has no digits left, and the density serves.
            logs = np.where(
                mass > 1e-10, np.log(mass), logs + np.log(grid.steps(distinct) if grid.step else 1)
            )
        total = -float(counts @ logs) / len(values)
        return total if np.isfinite(total) else np.inf

    simplex = np.vstack([np.zeros(len(free)), 0.3 * np.eye(len(free))])
    with np.errstate(all="ignore"):
        best = optimize.minimize(
            cost,
            simplex[0],
            method="Nelder-Mead",
            bounds=[(-FURTHEST, FURTHEST)] * len(free),
            options={"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-8},
        )
    if not np.isfinite(best.fun):
        raise InputError(
            f"No {family.title} distribution can be fitted: the values are too far from its range."
        )
    return parameters(best.x)
