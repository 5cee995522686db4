"""How reading grows from 100,000 to 1,000,000 rows of simulated data, and how quickly the limits refuse.

Each file is read in a fresh process. Time is CPU time; memory is the peak above the libraries' own.
"""

import gzip
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from lineuplab.errors import InputError
from lineuplab.tables import read_table

SIZES = (100_000, 1_000_000)


def simulated(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(rows)],
            "site": rng.choice(["Zürich", "Åre", "Bath"], rows),
            "day": np.datetime64("2020-01-01") + rng.integers(0, 2000, rows),
            "count": rng.poisson(20, rows),
            **{name: rng.normal(100, 30, rows).round(4) for name in ("x", "y", "z")},
        }
    )


def german(frame: pd.DataFrame, path: Path) -> None:
    text = frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    path.write_bytes(f"Messungen\r\n\r\n{text}".encode("cp1252"))


WRITERS = {
    "clean CSV": lambda frame, path: frame.to_csv(path, index=False),
    "German CSV with a title": german,
    "Parquet": lambda frame, path: frame.to_parquet(path),
}


def usage() -> tuple[float, float]:
    own, children = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    # ru_maxrss would carry over the peak of the process that started this one.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return seconds, int(peak.split()[1]) / 1024


def measure_here(path: str) -> None:
    read_table(b"a,b\n1,x\n")
    before = usage()
    try:
        outcome = f"{read_table(path).rows:,} rows"
    except InputError as error:
        outcome = str(error)
    after = usage()
    print(json.dumps([after[0] - before[0], after[1] - before[1], outcome]))


def measure(path: Path) -> tuple[float, float, str]:
    return tuple(json.loads(subprocess.check_output([sys.executable, __file__, str(path)])))


def main() -> None:
    frames = [simulated(rows) for rows in SIZES]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        print(f"{'':26}{'100,000 rows':>18}{'1,000,000 rows':>18}   ratio of time, memory")
        for label, write in WRITERS.items():
            results = []
            for frame in frames:
                write(frame, path)
                results.append(measure(path))
                assert results[-1][2] == f"{len(frame):,} rows", results[-1][2]
            small, large = results
            cells = "".join(f"{seconds:8.2f} s {memory:4.0f} MB" for seconds, memory, _ in results)
            print(f"{label:26}{cells}   {large[0] / small[0]:.1f}, {large[1] / small[1]:.1f}")
        print()
        for label, data in {
            "gzip of 4 GB": gzip.compress(b"1,2\n" * 2**18) * 4_000,
            "20 million rows": b"a,b\n" + b"1,2\n" * 20_000_000,
            "20 million columns": b"a," * 20_000_000,
        }.items():
            path.write_bytes(data)
            seconds, memory, outcome = measure(path)
            print(f"{label:26}{seconds:8.2f} s {memory:4.0f} MB   {outcome}")


if __name__ == "__main__":
    measure_here(sys.argv[1]) if sys.argv[1:] else main()
