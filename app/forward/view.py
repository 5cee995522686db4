"""What the page draws. Its size grows with n: the browser works out any unit's distances from the fits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from app.forward.options import SearchOptions
from lineuplab.forward import Analysis, RandomStarts, band
from lineuplab.forward.boxcox import positive_columns
from lineuplab.forward.envelopes import approximate_envelopes
from lineuplab.forward.search import telling_units, thin
from lineuplab.forward.signal import first_exceedance, monitored_from
from lineuplab.forward.start import cross_products, ellipse_scale, ellipse_scores, smallest_start
from lineuplab.forward.stepping import fit, with_intercept

MAX_STEPS = 200
MAX_CURVES = 500
MAX_POINTS = 3000
RESUPERIMPOSED_LEVELS = (0.01, 0.5, 0.99, 0.999)


def _rounded(values: ArrayLike, digits: int = 4) -> Any:
    """As lists, with None where there is no value."""
    array = np.round(np.asarray(values, dtype=float), digits)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def page_data(found: Analysis, labels: list[str], options: SearchOptions) -> dict[str, Any]:
    search, sample = found.search, found.search.sample
    steps = thin(search.steps, MAX_STEPS)
    late = search.distances(thin(steps[len(steps) // 2 :], 20))
    design = with_intercept(sample.standard)
    triangle = np.tril_indices(sample.v + 1)
    envelopes = approximate_envelopes(sample.n, sample.v, steps=thin(np.arange(search.m0, sample.n), 400))
    units = found.units().set_index("row").loc[sample.rows]
    return {
        "n": sample.n,
        "m0": search.m0,
        "signal": found.signal_step,
        "rows": sample.rows.tolist(),
        "labels": labels,
        "outliers": np.flatnonzero(found.verdict.is_outlier).tolist(),
        "entry": search.entry.tolist(),
        "fromClean": _rounded(units["distance_from_clean"], 2),
        "fromAll": _rounded(units["distance_from_all"], 2),
        "moves": {"steps": search.move_steps.tolist(), "units": search.move_units.tolist()},
        "dmin": _rounded(search.dmin),
        "scale": _rounded(search.scale, 16),
        "columns": _columns(found, options),
        "searched": sample.standard.tolist() if sample.is_unrounded else None,
        "ellipses": _ellipses(found, options),
        "fits": [{"m": int(m), "root": fit(design[search.inside(m)])[0][triangle].tolist()} for m in steps],
        "curves": telling_units(late, MAX_CURVES).tolist(),
        "points": telling_units(late, MAX_POINTS).tolist(),
        "envelopes": {
            "steps": envelopes.steps.tolist(),
            "unscaled": _rounded(envelopes.unscaled),
            "scaled": _rounded(envelopes.scaled),
        },
        "resuperimposition": _resuperimposition(found),
    }


def _columns(found: Analysis, options: SearchOptions) -> list[dict[str, Any]]:
    sample, positive = found.search.sample, positive_columns(found.sample)
    return [
        {
            "name": name,
            "power": options.lambdas.get(name, 1),
            "positive": name in positive,
            "values": values.tolist(),
            "centre": centre,
            "spread": spread,
            "quartiles": np.quantile(values, [0.25, 0.5, 0.75]).tolist(),
        }
        for name, values, centre, spread in zip(sample.columns, sample.values.T, *sample.scaling, strict=True)
    ]


def _ellipses(found: Analysis, options: SearchOptions) -> dict[str, Any]:
    from scipy.special import fdtri

    standard, n = found.search.sample.standard, found.sample.n
    inner = options.theta or np.sort(ellipse_scores(standard))[found.search.m0 - 1]
    return {
        "centres": np.median(found.search.sample.searched, axis=0).tolist(),
        "thetas": [float(inner), float(fdtri(2, n - 2, 0.99))],
        "products": (cross_products(standard)[1] * ellipse_scale(n)).tolist(),
    }


def _resuperimposition(found: Analysis) -> dict[str, Any]:
    n, v, verdict = found.sample.n, found.sample.v, found.verdict
    signal, stop = verdict.signal_step, verdict.stopped_at or n
    curve = found.search.dmin / verdict.lift
    # In a large sample the signal can come thousands of steps before the sizes that decide anything.
    decisive = (signal and first_exceedance(curve, v, signal, stop)) or n - 10
    first_step = max(monitored_from(n), decisive - max(12, n - stop))
    first_size = max(signal or decisive, first_step + 2)
    sizes = np.union1d(
        thin(np.arange(first_size, n + 1), 40), np.arange(stop - 10, stop + 11).clip(first_size, n)
    )
    frames = []
    for size in sizes.tolist():
        steps = thin(np.arange(first_step, size), 60)
        bands = band(size, v, steps, np.array(RESUPERIMPOSED_LEVELS)[:, None]) * verdict.lift[steps]
        exceedance = signal and first_exceedance(curve, v, signal, size)
        frames.append({"n": size, "steps": steps.tolist(), "bands": _rounded(bands), "leaves": exceedance})
    return {"stop": stop, "raised": bool(verdict.lift.max() > 1), "frames": frames}


def starts_curves(starts: RandomStarts, v: int) -> dict[str, Any]:
    """The highest value in each run of steps, so that thinning loses no peak."""
    n = starts.rows_used
    edges = np.unique(np.linspace(smallest_start(v), n, 301).astype(int))
    curves = np.fmax.reduceat(starts.dmin[:, :n], edges[:-1], axis=1)
    steps = (edges[:-1] + edges[1:] - 1) // 2
    return {
        "rows_used": n,
        "steps": steps.tolist(),
        "curves": _rounded(curves, 2),
        "bands": _rounded(band(n, v, steps, [[0.01], [0.99]])),
    }
