"""What the gallery offers: the engine's recipes, and Rorschach lineups of several kinds of plot."""

from app.errors import NotFound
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


def get_entry(slug: str) -> Recipe:
    if slug not in ENTRIES:
        raise NotFound("The gallery has no such lineup.")
    return ENTRIES[slug]
