"""What the gallery offers: the engine's recipes, and Rorschach lineups of several kinds of plot."""

from collections.abc import Container

from app.errors import NotFound
from app.lineups.recipes import get_recipe
from lineuplab.examples import RECIPES
from lineuplab.examples.recipes import Recipe

TOPICS = {
    "paper": "From the paper that introduced lineups",
    "relations": "Are these two related?",
    "models": "Does the model fit?",
    "distributions": "Does it follow a distribution?",
    "time": "Is there a pattern over time?",
    "outliers": "Are there outliers or hidden groups?",
    "chance": "What can chance do?",
}
# Under "chance", a card would tell that its data hold no pattern.
_FILED_UNDER = {"no-relation": "relations", "lda-noise": "outliers"}
SECTIONS = {
    title: [each for each in RECIPES.values() if _FILED_UNDER.get(each.slug, each.topic) == topic]
    for topic, title in TOPICS.items()
}


def _decoys_only(slug: str, question: str, explanation: str) -> Recipe:
    recipe = RECIPES[slug]
    changes = {
        "slug": f"rorschach-{recipe.spec.plot.kind}",
        "title": RECIPES["rorschach"].title,
        "question": question,
        "explanation": explanation,
        "spec": recipe.spec.model_copy(update={"rorschach": True}),
    }
    return recipe.model_copy(update=changes)


RORSCHACH = {
    "Scatter plots": RECIPES["rorschach"],
    "Residuals": _decoys_only(
        "residuals-fine",
        "Which of these residual plots would make you doubt the model?",
        "The model is exactly right in every panel. The bends, fans and stray points are all chance.",
    ),
    "Histograms": _decoys_only(
        "normal-true",
        "Which of these samples looks least normal?",
        "Every sample is from one normal distribution. Lopsided shapes and second peaks are chance.",
    ),
    "Q-Q plots": _decoys_only(
        "normal-heavy-tails",
        "Which of these samples looks least normal?",
        "Every sample is normal. Even so the ends leave the line, because extreme values vary the most.",
    ),
    "Time series": _decoys_only(
        "stock-prices",
        "Which of these charts tells the clearest story?",
        "Each is a random walk, made of independent steps. No boom or crash here has a cause.",
    ),
}
ENTRIES = RECIPES | {recipe.slug: recipe for recipe in RORSCHACH.values()}


def entry_after(slug: str, *, skipping: Container[str] = ()) -> Recipe:
    in_order = [recipe.slug for recipes in SECTIONS.values() for recipe in recipes]
    start = in_order.index(slug) + 1 if slug in in_order else 0
    return RECIPES[next(each for each in in_order[start:] + in_order if each not in skipping)]


def get_entry(slug: str) -> Recipe:
    if slug not in ENTRIES:
        raise NotFound("The gallery has no such lineup.")
    return ENTRIES[slug]


def recipe_to_copy(slug: str) -> Recipe:
    """An entry under the slug by which its data are kept. Call it before a write, as `get_recipe`."""
    entry = get_entry(slug)
    same_data = (
        each for each in RECIPES.values() if (each.dataset, each.rows) == (entry.dataset, entry.rows)
    )
    source = get_recipe(slug if slug in RECIPES else next(same_data).slug)
    return entry.model_copy(update={"slug": source.slug})


def menu() -> dict[str, str]:
    """Titles by slug, in alphabetical order. The Rorschach rounds share a title, so they name their plot."""
    titles = {slug: recipe.title for slug, recipe in RECIPES.items()}
    titles |= {recipe.slug: f"Rorschach: {kind}" for kind, recipe in RORSCHACH.items()}
    return dict(sorted(titles.items(), key=lambda item: item[1]))
