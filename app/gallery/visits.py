"""A try at a gallery entry, on its own page or on the landing page."""

import secrets
from dataclasses import dataclass

from app.gallery import rounds
from app.gallery.closing import closed_among
from app.gallery.entries import get_entry
from app.gallery.models import Round
from app.web.forms import picked
from lineuplab.examples.recipes import Recipe


@dataclass(frozen=True)
class Visit:
    recipe: Recipe
    round: Round
    next_round: int
    closed: bool
    """A study is showing these data, and the visitor is not signed in."""
    revealed: bool
    pick: int | None


def visit(slug: str, *, signed_in: bool, round: str, pick: str, reveal: bool) -> Visit:
    """`round` and `pick` are as the address has them. A round is drawn when it is first needed."""
    recipe = get_entry(slug)
    every = rounds.rounds_of(slug)
    number = picked(round, len(every))
    # While none is drawn, every visit must wait for the same one.
    drawn = [each for each in every if each.columns] or every[:1]
    current = every[number - 1] if number else secrets.choice(drawn)
    following = every[current.number % len(every)]
    closed = not signed_in and slug in closed_among([slug])
    if not closed:
        rounds.have_drawn(current)
        if reveal:
            rounds.have_drawn(following)
    revealed = bool(reveal and number and current.columns and not closed)
    return Visit(recipe, current, following.number, closed, revealed, picked(pick, recipe.spec.panels))
