import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, text

from app import db
from app.batching import Batcher
from app.errors import Conflict, NotFound
from app.studies.access import lock_study
from app.studies.clock import Delivery
from app.studies.models import StudyLineup
from app.witnesses import answers, oversight
from app.witnesses.models import Answer, Trial, Witness
from app.witnesses.schemas import NewAnswer, Receipt
from lineuplab.errors import InputError
from tests.support.installation import run_async, wait_until
from tests.support.lab import SimulatedWitness, counted_queries

only_postgres = pytest.mark.parametrize("installation", ["postgresql"], indirect=True)


def sent(witness, pick=1, trial_id=None):
    return witness.token, NewAnswer(trial_id=trial_id or witness.step()["trial_id"], picks=[pick]), Delivery()


def stored():
    with db.read() as session:
        return dict(session.execute(select(Answer.trial_id, Answer.screen_picks)).all())


@pytest.mark.parametrize("live", [False, True])
def test_a_crowd_costs_as_many_statements_as_one_witness(client, researcher, live):
    study = researcher.study(live=live)
    first, *crowd = [sent(SimulatedWitness(client, study), pick) for pick in range(1, 9)]
    with counted_queries() as for_one:
        answers.store_together([first])
    with counted_queries() as for_many:
        receipts = answers.store_together(crowd)
    assert len(for_many) == len(for_one) <= 6
    assert [receipt.picks for receipt in receipts] == [[pick] for pick in range(2, 9)]
    assert stored() == {answer.trial_id: answer.picks for _, answer, _ in [first, *crowd]}


def test_each_answer_in_a_batch_gets_its_own_outcome(client, researcher):
    study = researcher.study(researcher.lineups(2))
    ann, bob, cat, dan = (SimulatedWitness(client, study) for _ in range(4))
    batch = [
        sent(ann, 1),
        sent(ann, 1),
        sent(ann, 2),
        sent(bob, 21),
        sent(cat, trial_id=dan.step()["trial_id"]),
        ("unknown", sent(dan)[1]),
        sent(dan, 4),
    ]

    async def together():
        return await asyncio.gather(*(answers.receive(*each[:2]) for each in batch), return_exceptions=True)

    kinds = [type(outcome) for outcome in run_async(together())]
    assert kinds == [Receipt, Receipt, Conflict, InputError, NotFound, NotFound, Receipt]
    assert stored() == {batch[0][1].trial_id: [1], batch[-1][1].trial_id: [4]}


@pytest.mark.parametrize(
    ("design", "roles"),
    [
        ({}, []),
        ({"attention_checks": 1}, []),
        ({"exclusion": {"median_seconds": 5}}, []),
        ({"exclusion": {"missed_easy": 2}}, ["easy"]),
        ({}, ["practice"]),
        ({"practice_pass_mark": 1}, ["practice"]),
    ],
    ids=["plain", "check", "timed", "easy", "practice", "failed practice"],
)
def test_a_witness_ends_the_same_in_batches_as_alone(client, researcher, design, roles):
    def outcome(store):
        others = {f"{role}_lineup_ids": researcher.lineups(2) for role in roles}
        study = researcher.study(researcher.lineups(2), shuffle_panels=False, **design, **others)
        witness = SimulatedWitness(client, study)
        while (step := witness.step())["state"] == "trial":
            wrong = step.get("instructed_panel", 1) % 20 + 1
            store(witness.token, NewAnswer(trial_id=step["trial_id"], picks=[wrong], seconds=1))
        with db.read() as session:
            ended = select(Witness.ending, Witness.holding, Witness.cursor, Witness.excluded_reason)
            ended = ended.add_columns(Witness.ended_at.is_not(None), Trial.covers).join(Trial)
            coverage = select(StudyLineup.coverage).where(StudyLineup.study_id == study["id"])
            rows = session.execute(ended.where(Witness.study_id == study["id"]))
            return sorted(rows), sorted(session.scalars(coverage))

    assert outcome(lambda *each: run_async(answers.receive(*each))) == outcome(
        lambda *each: answers.store_answer(*each, Delivery())
    )


@only_postgres
def test_a_vote_waits_for_its_class_without_a_deadlock_and_holds_up_no_other(client, researcher):
    held, other = researcher.study(live=True), researcher.study(live=True)
    leaving, elsewhere = sent(SimulatedWitness(client, held)), sent(SimulatedWitness(client, other))

    def is_waiting():
        with db.read() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor() as pool:
        with db.write() as session:
            lock_study(session, held["id"])
            assert [type(each) for each in answers.store_together([leaving, elsewhere])] == [
                type(None),
                Receipt,
            ]
            vote = pool.submit(answers.store_answer, *leaving)
            wait_until(is_waiting, "the vote to wait for the study")
            oversight.withdraw(session, leaving[0])
        assert isinstance(vote.exception(), InputError)
    assert list(stored()) == [elsewhere[1].trial_id]


def test_a_batch_that_fails_or_is_abandoned_does_not_stop_the_next():
    batches, go = [], threading.Event()

    def divide(items):
        batches.append(items)
        go.wait(10)
        return [10 // item for item in items]

    async def scenario():
        batcher = Batcher(divide, most=2)
        waiting = [asyncio.create_task(batcher.submit(item)) for item in (0, 1, 1, 2, 1)]
        await asyncio.sleep(0)
        waiting[2].cancel()
        go.set()
        return await asyncio.gather(*waiting, return_exceptions=True)

    outcomes = run_async(scenario())
    assert batches == [[0, 1], [1, 2], [1]]
    assert [type(each) for each in outcomes[:3]] == [
        ZeroDivisionError,
        ZeroDivisionError,
        asyncio.CancelledError,
    ]
    assert outcomes[3:] == [5, 10]


def test_rows_are_read_into_the_fields_of_the_same_name():
    """They are filled by position, which is faster."""
    assert tuple(answers._WITNESSES.selected_columns.keys()) == answers._Witness._fields
    assert tuple(answers._TRIALS.selected_columns.keys()) == answers._Trial._fields
