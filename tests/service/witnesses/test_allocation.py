import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from app import db
from app.lineups.models import Lineup
from app.witnesses.models import COUNTS, Answer, Trial, Witness
from tests.support.installation import Server
from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import ask_to_join, coverage, fall_silent


def given():
    """Each witness's lineups, in the order given."""
    lineups = {}
    with db.read() as session:
        for witness_id, lineup in session.execute(
            select(Trial.witness_id, Lineup).join(Lineup).order_by(Trial.id)
        ):
            lineups.setdefault(witness_id, []).append(lineup)
    return list(lineups.values())


def test_nobody_meets_the_same_data_twice_unless_the_design_asks(client, researcher):
    lineups = researcher.lineups(3, data_key="tips") + researcher.lineups(2, data_key="boston")
    assert SimulatedWitness(client, researcher.study(lineups)).step()["total"] == 2
    assert SimulatedWitness(client, researcher.study(lineups, allow_repeats=True)).step()["total"] == 5
    with pytest.raises(IntegrityError), db.write() as session:
        first = session.get(Trial, 1)
        twin = {name: getattr(first, name) for name in ("study_id", "witness_id", "lineup_id", "data_key")}
        session.add(Trial(sequence=99, **twin))


def test_data_with_many_lineups_does_not_crowd_out_the_rest(client, researcher):
    lineups = researcher.lineups(300, data_key="crowd") + researcher.lineups(2)
    study = researcher.study(lineups, lineups_per_witness=3)
    assert [SimulatedWitness(client, study).step()["total"] for _ in range(3)] == [3, 3, 3]


def test_each_witness_gets_every_level_in_an_order_of_their_own(client, researcher):
    lineups = [one for plot in "abcd" for one in researcher.lineups(5, factors={"plot": plot})]
    study = researcher.study(lineups, lineups_per_witness=4)
    for _ in range(10):
        SimulatedWitness(client, study)
    orders = ["".join(lineup.factors["plot"] for lineup in lineups) for lineups in given()]
    assert {"".join(sorted(order)) for order in orders} == {"abcd"}
    assert len(set(orders)) > 2
    assert coverage() == [2] * 20


def test_200_simulated_witnesses_a_third_dropping_out_fill_the_study_evenly(researcher, installation):
    target = 10
    lineups = [one for data in range(20) for one in researcher.lineups(2, data_key=f"data{data}")]
    study = researcher.study(lineups, lineups_per_witness=4, target_evaluations=target)
    server = Server(
        installation["LINEUPLAB_DATA_DIR"],
        "--workers",
        "2",
        database_url=installation["LINEUPLAB_DATABASE_URL"],
    )
    rng = random.Random(1)
    patience = [rng.randrange(4) if number % 3 == 0 else 4 for number in range(200)]

    def take_part(answers):
        response = ask_to_join(client, study)
        if response.status_code == 409:
            return None
        witness = SimulatedWitness(client, token=ok(response)["token"])
        for _ in range(answers):
            if (step := witness.step())["state"] == "trial":
                ok(witness.send(step, [1]))
        return witness

    with (
        server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(10) as pool,
    ):
        for start in range(0, 200, 20):
            fall_silent(*filter(None, pool.map(take_part, patience[start : start + 20])))
        assert ask_to_join(client, study).json()["ending"]["kind"] == "full"

    with db.read() as session:
        evaluations = Counter(
            session.scalars(select(Trial.lineup_id).join(Answer).join(Witness).where(COUNTS))
        )
    assert len(evaluations) == 40
    assert target <= min(evaluations.values()) <= max(evaluations.values()) <= target + 2
    assert coverage() == sorted(evaluations.values())
    assert all(len({lineup.data_key for lineup in lineups}) == len(lineups) for lineups in given())
