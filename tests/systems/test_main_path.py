"""From a file to a p-value and a backup, through real processes. It runs on Windows and macOS too."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import httpx2 as httpx
import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from app import db
from app.witnesses.models import Answer
from lineuplab.errors import InputError
from lineuplab.tables import isolation
from tests.support.installation import (
    COMMAND,
    ROOT,
    Server,
    installation_variables,
    release_installation,
    use_installation,
    wait_until,
)
from tests.support.lab import Researcher, SimulatedWitness, ok

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["größe", "α"])
SPEC = {
    "null": {"kind": "permute", "columns": ["α"]},
    "plot": {"kind": "scatter", "x": "größe", "y": "α"},
    "panels": 4,
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Every process started from here on lacks the Unix modules, and has a code page for its default."""
    paths = [str(Path(__file__).parent / "hardships"), *filter(None, [os.environ.get("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    for name, value in legacy.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "my data 100%").mkdir()
    yield tmp_path / "my data 100%"
    release_installation()


def run(*arguments, variables=()):
    done = subprocess.run(
        [*COMMAND, *arguments], cwd=ROOT, env=os.environ | dict(variables), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_from_a_workbook_to_a_p_value_and_a_restored_backup(folder, monkeypatch):
    TABLE.to_excel(folder / "table.xlsx", index=False)
    with Server(folder) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
        use_installation(monkeypatch, server.variables)
        researcher = Researcher(client)
        for path, media_type in ("js/witness/main.js", "text/javascript"), ("css/site.css", "text/css"):
            assert client.get(f"/static/{path}").headers["content-type"].startswith(media_type)
        file = "table.xlsx", (folder / "table.xlsx").read_bytes()
        dataset = ok(researcher.api("POST", "/datasets", files={"file": file}))
        path = (
            "/lineups/"
            + ok(researcher.api("POST", "/lineups", json={"dataset_id": dataset["id"], "spec": SPEC}))["id"]
        )
        wait_until(lambda: ok(researcher.api("GET", path))["status"] != "building", "the lineup", 180, 0.3)
        real = ok(researcher.api("POST", f"{path}/reveal"))["position"]
        study = researcher.study([path.rpartition("/")[2]], shuffle_panels=False)
        witness = SimulatedWitness(client, study)
        ok(witness.send(witness.step(), [real]))
        [result] = ok(researcher.api("GET", f"/studies/{study['id']}/results"))["lineups"]
        assert result["p_value"] == pytest.approx(1 / 4)
        for page in (
            "/",
            "/lessons",
            "/manual/p-values",
            "/manual/pictures/witness.webp",
            f"/studies/{study['id']}/results",
        ):
            assert researcher.get(page).status_code == 200
        run("backup", folder / "backup.zip", variables=server.variables)
    elsewhere = installation_variables(folder / "restored")
    run("restore", folder / "backup.zip", variables=elsewhere)
    use_installation(monkeypatch, elsewhere)
    with db.read() as session:
        assert session.scalars(select(Answer.picks)).all() == [[real]]


def test_commands_read_and_print_any_letter(folder):
    TABLE.to_csv(folder / "table.csv", index=False)
    (folder / "spec.json").write_text(json.dumps(SPEC, ensure_ascii=False), "utf-8")
    assert "α" in run("inspect", folder / "table.csv")
    for _ in range(2):  # The second replaces the first.
        run("make", folder / "table.csv", "--spec", folder / "spec.json", "--out", folder / "lineup.png")
    assert (folder / "lineup.png").read_bytes().startswith(b"\x89PNG")


def test_a_reader_is_stopped_where_the_system_sets_no_cap(monkeypatch):
    greedy = partial(exec, "import time; kept = b'x' * 300_000_000; time.sleep(60)", {})
    monkeypatch.setattr(isolation, "HAS_SYSTEM_CAP", False)
    assert isolation.run_capped(int, memory=200_000_000, too_much="Too much.") == 0
    with pytest.raises(InputError, match="Too much"):
        isolation.run_capped(greedy, memory=200_000_000, too_much="Too much.")
