"""Simulated witnesses. They are told the answers, so the counts in the tutorials never vary."""

import random
from collections.abc import Callable
from typing import Any

from scripts.pictures.files import opened
from scripts.pictures.lab import Lab


def _tiles(png: bytes, panels: int, columns: int) -> list[int]:
    sheet = opened(png)
    side = sheet.width // columns
    corners = ((index % columns * side, index // columns * side) for index in range(panels))
    return [hash(sheet.crop((left, top, left + side, top + side)).tobytes()) for left, top in corners]


class Crowd:
    """`finds` takes a lineup and the number who answered it before, and says if this witness finds it."""

    def __init__(self, lab: Lab, finds: Callable[[dict[str, Any], int], bool]) -> None:
        self._lab, self._finds = lab, finds
        self._random = random.Random(1)
        self._answers: dict[str, int] = {}
        self._known: dict[frozenset[int], tuple[dict[str, Any], list[int]]] = {}

    def learn(self, lineup_id: str) -> int:
        """Reveals a lineup, and gives its real position."""
        api, lineup = self._lab.api, self._lab.get(f"/lineups/{lineup_id}")
        position: int = api.post(f"/lineups/{lineup_id}/reveal").json()["position"]
        tiles = _tiles(api.get(f"/lineups/{lineup_id}/image").content, lineup["panels"], lineup["columns"])
        self._known[frozenset(tiles)] = lineup, tiles[position - 1 :] + tiles[: position - 1]
        return position

    def join(self, code: str) -> str:
        joined = self._lab.api.post(f"/join/{code}", json={"consent": True})
        return f"/witness/{joined.raise_for_status().json()['token']}"

    def _pick(self, trial: dict[str, Any]) -> int:
        image = self._lab.api.get(self._lab.pages.base_url + trial["image_url"]).content
        on_screen = _tiles(image, trial["panels"], trial["columns"])
        lineup, (real, *decoys) = self._known[frozenset(on_screen)]
        earlier = self._answers.get(lineup["id"], 0)
        self._answers[lineup["id"]] = earlier + 1
        # As with people, a few decoys draw most of the wrong picks.
        wrong = self._random.choice(decoys[1::4])
        return on_screen.index(real if self._finds(lineup, earlier) else wrong) + 1

    def answer(self, witness: str) -> bool:
        """Answers the lineup on this witness's screen, if there is one."""
        trial = self._lab.get(f"{witness}/trial")
        if trial["state"] != "trial":
            return False
        pick = trial.get("instructed_panel") or self._pick(trial)
        answer = {"trial_id": trial["trial_id"], "picks": [pick]}
        self._lab.api.post(f"{witness}/answers", json=answer).raise_for_status()
        return True

    def take_part(self, code: str, witnesses: int) -> None:
        for _ in range(witnesses):
            witness = self.join(code)
            while self.answer(witness):
                pass
