import pytest

from app.witnesses import images
from tests.support.lab import REAL_SHADE, SimulatedWitness, ok


@pytest.mark.parametrize(("panels", "columns"), [(20, 1), (36, 6)])
def test_each_witness_gets_every_tile_in_an_order_of_their_own(client, researcher, panels, columns):
    study = researcher.study(researcher.lineups(panels=panels))
    screens = []
    for witness in SimulatedWitness(client, study), SimulatedWitness(client, study):
        step = witness.step()
        assert (step["columns"], step["across"]) == (columns, 5 if panels == 20 else 6)
        screens.append(witness.shades(step))
        witness.answer()
    assert screens[0] != screens[1]
    assert set(screens[0]) == set(screens[1]) == {*range(1, panels + 1), REAL_SHADE} - {7}
    assert ok(researcher.api("GET", f"/studies/{study['id']}/results"))["lineups"][0]["detections"] == 2


def test_tiles_are_compressed_once_for_all_processes(client, researcher, monkeypatch):
    witness = SimulatedWitness(client, researcher.study())
    first = witness.shades(witness.step())
    images._strip.cache_clear()
    monkeypatch.delattr(images.Strip, "of")
    assert witness.shades(witness.step()) == first
