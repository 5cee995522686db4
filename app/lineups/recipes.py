"""A researcher's own copies of the example data and of the gallery's lineups."""

from functools import cache
from typing import Any

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets.models import Dataset
from app.datasets.service import dataset_from_frame
from app.errors import NotFound
from app.lineups.models import Lineup
from app.lineups.service import create_lineup
from lineuplab.examples import DATASETS, RECIPES
from lineuplab.examples.recipes import Recipe


def get_recipe(slug: str) -> Recipe:
    """Call it before a write: the first call for a recipe reads its data."""
    if slug not in RECIPES:
        raise NotFound("The gallery has no such lineup.")
    recipe_data(slug)
    return RECIPES[slug]


@cache
def recipe_data(slug: str) -> dict[str, Any]:
    """The columns of a recipe's `Dataset`, but for its owner."""
    recipe = RECIPES[slug]
    name = ", ".join([DATASETS[recipe.dataset].title, *recipe.rows.values()])
    dataset = dataset_from_frame("", name, recipe.frame(), credit=recipe.credit, simulated=recipe.simulated)
    return {key: value for key, value in inspect(dataset).dict.items() if key in Dataset.__table__.columns}


def recipe_dataset(session: Session, user: User, recipe: Recipe) -> Dataset:
    """Made once for each researcher, and again only if they have changed or deleted it."""
    values = recipe_data(recipe.slug)
    session.get(User, user.id, with_for_update={"key_share": True})
    own = select(Dataset).where(Dataset.owner_id == user.id, Dataset.fingerprint == values["fingerprint"])
    dataset = session.scalar(own.order_by(Dataset.created_at).limit(1))
    if dataset is None:
        dataset = Dataset(**values | {"owner_id": user.id})
        session.add(dataset)
        session.flush()
    return dataset


def lineup_from_recipe(session: Session, user: User, recipe: Recipe, **details: Any) -> Lineup:
    """With decoys and a position of its own, which have nothing to do with those in the gallery."""
    told = {
        name: getattr(recipe, name) for name in ("title", "question", "explanation", "credit", "simulated")
    }
    return create_lineup(session, recipe_dataset(session, user, recipe), recipe.spec, **told | details)
