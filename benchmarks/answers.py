"""Stored answers per second, against a bare FastAPI route with one durable insert, on each database.

32 simulated witnesses at a time answer ten lineups each, so every tenth answer also ends a witness's
part. The bare route uses the driver alone, without SQLAlchemy. Rounds alternate between servers and sizes, so
that all meet the same disk and the same neighbours; the CPU ratio counts the web process alone.
"""

import asyncio
import json
import os
import queue
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from fastapi import FastAPI
from pydantic import BaseModel

WITNESSES_AT_ONCE = 32
TRIALS = 10
ROUNDS, WITNESSES_A_ROUND = 5, 96
STORED = (10_000, 100_000)


class BareAnswer(BaseModel):
    trial_id: int
    picks: list[int]


def bare_app() -> FastAPI:
    import psycopg

    address = os.environ["LINEUPLAB_DATABASE_URL"]
    pool: queue.SimpleQueue = queue.SimpleQueue()
    if address:
        connections = [psycopg.connect(address, autocommit=True) for _ in range(20)]
    else:
        path = Path(os.environ["LINEUPLAB_DATA_DIR"]) / "bare.sqlite3"
        connections = [sqlite3.connect(path, isolation_level=None, check_same_thread=False)]
        connections[0].executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON")
    connections[0].execute("CREATE TABLE bare (trial_id integer PRIMARY KEY, picks text)")
    for connection in connections:
        pool.put(connection)
    insert = "INSERT INTO bare VALUES (%s, %s)" if address else "INSERT INTO bare VALUES (?, ?)"
    app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})

    @app.get("/healthz")
    def health():
        return {}

    @app.post("/api/v1/witness/{token}/answers")
    def answer(token: str, body: BareAnswer):
        connection = pool.get()
        connection.execute(insert, (body.trial_id, json.dumps(body.picks)))
        pool.put(connection)
        return {"trial_id": body.trial_id}

    return app


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    @property
    def cpu_ms(self):
        return 1000 * self.cpu_seconds / len(self.latencies)

    def milliseconds(self, percentile):
        return 1000 * statistics.quantiles(self.latencies, n=100)[percentile - 1]


async def _answer_all(port, witnesses, latencies):
    """Plain sockets, so that the client takes little from the server's cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for token, trial_ids in witnesses:
        for trial_id in trial_ids:
            body = json.dumps({"trial_id": trial_id, "picks": [3], "seconds": 4.2})
            started = time.perf_counter()
            writer.write(
                f"POST /api/v1/witness/{token}/answers HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            assert head.startswith(b"HTTP/1.1 200"), reply
            latencies.append(time.perf_counter() - started)
    writer.close()


def load(server, witnesses, tally):
    import psutil

    async def crowd():
        waiting = iter(witnesses)
        await asyncio.gather(
            *(_answer_all(server.port, waiting, tally.latencies) for _ in range(WITNESSES_AT_ONCE))
        )

    process = psutil.Process(server.process.pid)
    cpu_before, started = sum(process.cpu_times()[:2]), time.perf_counter()
    asyncio.run(crowd())
    tally.seconds += time.perf_counter() - started
    tally.cpu_seconds += sum(process.cpu_times()[:2]) - cpu_before


def admit(study, count):
    """Each new witness's token and trials."""
    from sqlalchemy import select

    from app import db
    from app.orm import digest
    from app.studies.access import lock_study
    from app.witnesses import joining
    from app.witnesses.models import Trial, Witness
    from app.witnesses.schemas import Arrival

    trials = select(Trial.id).join(Witness).order_by(Trial.sequence)
    with db.write() as session:
        locked = lock_study(session, study["id"])
        tokens = [joining.join(session, locked, Arrival(consent=True)) for _ in range(count)]
        return [
            (token, session.scalars(trials.where(Witness.token_hash == digest(token))).all())
            for token in tokens
        ]


def fill(study, lineup_ids, total):
    """Add finished witnesses to the study, until it has this many answers."""
    from sqlalchemy import func, insert, select

    from app import db
    from app.orm import digest, new_id
    from app.witnesses.models import Answer, Trial, Witness

    with db.write() as session:
        missing = total - session.scalar(select(func.count()).select_from(Answer))
        done = {"study_id": study["id"], "ending": "completed", "cursor": TRIALS + 1}
        witnesses = [done | {"token_hash": digest(new_id())} for _ in range(missing // TRIALS)]
        trials = [
            {"study_id": study["id"], "witness_id": witness_id, "lineup_id": lineup_id}
            | {"sequence": sequence, "data_key": lineup_id, "panel_order": list(range(1, 21))}
            for witness_id in session.scalars(insert(Witness).returning(Witness.id), witnesses)
            for sequence, lineup_id in enumerate(lineup_ids[:TRIALS], 1)
        ]
        trial_ids = session.scalars(insert(Trial).returning(Trial.id), trials)
        session.execute(
            insert(Answer), [{"trial_id": id, "picks": [3], "screen_picks": [3]} for id in trial_ids]
        )


@contextmanager
def building(researcher):
    """A worker draws lineups of 100,000 rows, one after another, for as long as the block runs."""
    import numpy as np

    from tests.support.installation import wait_until
    from tests.support.lab import ok

    rows = "".join(f"{x:.4f},{y:.4f}\n" for x, y in np.random.default_rng(1).normal(size=(100_000, 2)))
    dataset = ok(researcher.api("POST", "/datasets", files={"file": ("simulated.csv", f"x,y\n{rows}")}))
    spec = {"null": {"kind": "permute", "columns": ["x"]}, "plot": {"kind": "scatter", "x": "x", "y": "y"}}
    stopping = threading.Event()

    def build():
        lineup = ok(researcher.api("POST", "/lineups", json={"dataset_id": dataset["id"], "spec": spec}))
        state = lambda: ok(researcher.api("GET", f"/lineups/{lineup['id']}"))["status"]  # noqa: E731
        wait_until(lambda: time.sleep(0.2) or state() != "building", "a lineup", seconds=600)
        assert state() == "ready"

    def keep_building():
        while not stopping.is_set():
            build()

    build()
    with ThreadPoolExecutor() as pool:
        builds = pool.submit(keep_building)
        try:
            yield
        finally:
            stopping.set()
        builds.result()


def rounds_of(study):
    return [admit(study, WITNESSES_A_ROUND) for _ in range(ROUNDS)]


def compare(*cases):
    """Each case is a label, our server, the bare one, and its rounds. Gives our rate in each."""
    tallies = [(Tally(), Tally()) for _ in cases]
    for number in range(ROUNDS):
        for (_, server, bare, rounds), (ours, theirs) in zip(cases, tallies, strict=True):
            load(server, rounds[number], ours)
            load(bare, rounds[number], theirs)
    for (label, *_), (ours, theirs) in zip(cases, tallies, strict=True):
        print(
            f"  {label:<24}{ours.rate:>7,.0f}{theirs.rate:>7,.0f}{ours.rate / theirs.rate:>7.2f}"
            f"{ours.cpu_ms:>9.2f}{theirs.cpu_ms / ours.cpu_ms:>11.2f}"
            f"{ours.milliseconds(50):>11.0f}{ours.milliseconds(99):>8.0f}{1000 * max(ours.latencies):>8.0f}",
            flush=True,
        )
    return [ours.rate for ours, _ in tallies]


def measure(name, new_database=str):
    import httpx2 as httpx
    import pytest

    import app.schema  # noqa: F401
    from tests.support.installation import Server, Worker, release_installation, use_installation
    from tests.support.lab import Researcher

    with ExitStack() as stack:
        enter = stack.enter_context
        monkeypatch = enter(pytest.MonkeyPatch.context())
        cases = []
        for total in STORED:
            folder, database_url = enter(tempfile.TemporaryDirectory()), new_database()
            server = enter(Server(folder, database_url=database_url))
            bare = enter(Server(folder, command=[sys.executable, __file__], database_url=database_url))
            use_installation(monkeypatch, server.variables)
            researcher = Researcher(enter(httpx.Client(base_url=server.url, trust_env=False, timeout=120)))
            lineup_ids = researcher.lineups(5 * TRIALS)
            study = researcher.study(lineup_ids, lineups_per_witness=TRIALS)
            warm_up = admit(study, WITNESSES_AT_ONCE)
            for each in (server, bare):
                load(each, warm_up, Tally())
            fill(study, lineup_ids, total)
            cases.append((f"{total:,} stored", server, bare, rounds_of(study)))
        print(f"{name:<26}{'ours/s':>7}{'bare/s':>7}  ratio   CPU ms  CPU ratio  median ms  99% ms  max ms")
        small, large = compare(*cases)

        rounds = rounds_of(study)
        with Worker(server.variables) if database_url else nullcontext(), building(researcher):
            compare(("while a lineup builds", server, bare, rounds))
        print(f"  With {STORED[1]:,} stored, the rate is {large / small:.2f} times that with {STORED[0]:,}.")
        release_installation()


def main():
    from tests.support.postgres import Cluster, find_programs

    measure("SQLite")
    if not find_programs():
        return print("PostgreSQL is not installed.")
    with Cluster(durable=True) as cluster:
        measure("PostgreSQL", cluster.new_database)


if __name__ == "__main__":
    if "serve" in sys.argv:
        import uvicorn

        uvicorn.run(bare_app(), port=int(sys.argv[-1]), log_level="warning", timeout_keep_alive=75)
    else:
        main()
