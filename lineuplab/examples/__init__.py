"""Example data sets, and the gallery's recipes for lineups of them."""

from lineuplab.examples.datasets import DATASETS, Dataset
from lineuplab.examples.recipes import RECIPES, Recipe

__all__ = ["DATASETS", "RECIPES", "Dataset", "Recipe"]
