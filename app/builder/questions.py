"""The researcher's questions, each with the nulls and the plots that say they answer it."""

from collections.abc import Mapping
from typing import NamedTuple

from lineuplab.kinds import Kind, Topic
from lineuplab.nulls import NULLS
from lineuplab.plots import PLOTS

OTHER = "other"
_TEXTS = {
    Topic.RELATED: "Are these two related?",
    Topic.MODEL: "Does my model fit?",
    Topic.DISTRIBUTION: "Does this follow a distribution?",
    Topic.GROUPS: "Do the groups differ?",
    Topic.PATTERN: "Is there a pattern over time or space?",
    Topic.SERIES: "Does a time-series model fit?",
    Topic.OUTLIERS: "Are there clusters or outliers?",
}


class Offer(NamedTuple):
    text: str
    nulls: list[str]
    plots: list[str]


def _answering(question: Topic, kinds: Mapping[str, type[Kind]]) -> list[str]:
    places = {name: kind.answers[question] for name, kind in kinds.items() if question in kind.answers}
    return sorted(places, key=places.__getitem__)


QUESTIONS = {
    question.value: Offer(text, _answering(question, NULLS), _answering(question, PLOTS))
    for question, text in _TEXTS.items()
} | {OTHER: Offer("Something else: any decoys, any plot", list(NULLS), list(PLOTS))}
