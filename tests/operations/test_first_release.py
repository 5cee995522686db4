"""What the first release stored still opens. Its data and witnesses are simulated."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app import schema
from app.backup.service import restore
from tests.support.lab import SimulatedWitness, ok

STORED = Path(__file__).with_name("first_release")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("source", ["database", "backup to sqlite", "backup to postgresql"])
def test_it_opens_with_its_results_unchanged(move_to, web_app, source):
    folder = Path(move_to("postgresql" if "postgresql" in source else "sqlite")["LINEUPLAB_DATA_DIR"])
    if source == "database":
        (folder / "lineuplab.sqlite3").write_bytes(
            gzip.decompress((STORED / "lineuplab.sqlite3.gz").read_bytes())
        )
    else:
        restore(STORED / "backup.zip")
    schema.migrate()

    with TestClient(web_app, headers={"Authorization": f"Bearer {EXPECTED['token']}"}) as client:

        def get(path):
            return ok(client.get(path.format(**EXPECTED)))

        found = {row["lineup"]: row for row in get("/api/v1/studies/{study}/results")["lineups"]}
        for stored in EXPECTED["lineups"]:
            for name in stored.keys() - {"lineup"}:
                assert found[stored["lineup"]][name] == pytest.approx(stored[name], rel=1e-9)
        # 2.5 of 5 at α = 0.2, which does not rest on anything that release computed.
        assert found[EXPECTED["marked"]]["p_value"] == pytest.approx(0.039056, abs=1e-6)
        assert (
            hashlib.sha256(get("/api/v1/lineups/{drawn}/image").content).hexdigest()
            == EXPECTED["image_sha256"]
        )
        assert "Los" in get("/studies/{study}/design").text
        assert get("/api/v1/forward/{search}")["result"]["n"] == 24
        assert "depth (m)" in get("/datasets/{dataset}").text
        assert "Simulated slope" in get("/lineups/{drawn}").text

        witness = SimulatedWitness(client, token=EXPECTED["witness_token"])
        for _ in range(2):
            ok(witness.send(witness.step(), [1]))
        assert witness.step()["ending"]["code"] == "DONE"


def test_its_study_file_imports(researcher):
    study = ok(researcher.api("POST", "/studies/import", files={"file": (STORED / "study.zip").read_bytes()}))
    assert study["title"] == "Simulated witnesses"
    lineups = ok(researcher.api("GET", "/lineups"))["lineups"]
    positions = [
        ok(researcher.api("POST", f"/lineups/{lineup['id']}/reveal"))["position"] for lineup in lineups
    ]
    assert sorted(positions) == sorted([EXPECTED["position"], 7])
