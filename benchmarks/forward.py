"""The forward search's simulations against a plain numpy loop, and single searches of large samples."""

import resource
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

from lineuplab.forward import forward_search, simulate_envelopes
from lineuplab.forward.start import ellipse_scores

N, V, SIMULATIONS, PLAIN_SIMULATIONS = 200, 6, 10_000, 200


def plain_search(values: np.ndarray) -> list[float]:
    """dmin with a refit at every step."""
    subset = np.argsort(ellipse_scores(values))[: V + 2]
    curve = []
    for m in range(V + 2, N):
        centred = values - values[subset].mean(axis=0)
        members = centred[subset]
        squared = ((centred @ np.linalg.inv(members.T @ members / (m - 1))) * centred).sum(axis=1)
        outside = np.ones(N, dtype=bool)
        outside[subset] = False
        curve.append(np.sqrt(squared[outside].min()))
        subset = np.argpartition(squared, m)[: m + 1]
    return curve


def simulations(rng: np.random.Generator) -> None:
    simulate_envelopes(N, V, simulations=100)
    began = time.perf_counter()
    for _ in range(PLAIN_SIMULATIONS):
        plain_search(rng.standard_normal((N, V)))
    plain = (time.perf_counter() - began) * SIMULATIONS / PLAIN_SIMULATIONS
    print(f"{SIMULATIONS:,} simulations at n = {N}, v = {V}")
    print(f"  refit at every step: {plain:.1f} s (from {PLAIN_SIMULATIONS} searches)")
    for label, workers in ("one thread", 1), ("every core", None):
        began, cpu = time.perf_counter(), time.process_time()
        simulate_envelopes(N, V, simulations=SIMULATIONS, rng=rng, workers=workers)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
        print(f"  {label}: {seconds:.2f} s ({cpu:.2f} s of CPU), {plain / seconds:.1f} times faster")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"  peak memory of the process: {peak:.0f} MB")


def single_searches(rng: np.random.Generator) -> None:
    print(f"One search with its outlier test, v = {V}")
    for n in 2_000, 20_000:
        frame = pd.DataFrame(rng.standard_normal((n, V)), columns=list("abcdef"))
        began = time.perf_counter()
        forward_search(frame)
        seconds = time.perf_counter() - began
        tracemalloc.start()
        forward_search(frame)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"  n = {n:,}: {seconds:.2f} s, peak {peak / 1e6:.1f} MB ({peak / n:.0f} bytes a row)")


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    simulations(generator)
    single_searches(generator)
