"""The researcher's questions, each with the nulls and the plots that say they answer it."""

from collections.abc import Mapping
from typing import NamedTuple

from lineuplab.kinds import Kind, Question
from lineuplab.nulls import NULLS
from lineuplab.plots import PLOTS

OTHER = "other"
_TEXTS = {
    Question.RELATED: "Are these two related?",
    Question.MODEL: "Does my model fit?",
    Question.DISTRIBUTION: "Does this follow a distribution?",
    Question.GROUPS: "Do the groups differ?",
    Question.PATTERN: "Is there a pattern over time or space?",
    Question.SERIES: "Does a time-series model fit?",
    Question.OUTLIERS: "Are there clusters or outliers?",
}


class Offer(NamedTuple):
    text: str
    nulls: list[str]
    plots: list[str]


def _answering(question: Question, kinds: Mapping[str, type[Kind]]) -> list[str]:
    places = {name: kind.answers[question] for name, kind in kinds.items() if question in kind.answers}
    return sorted(places, key=places.__getitem__)


QUESTIONS = {
    question.value: Offer(text, _answering(question, NULLS), _answering(question, PLOTS))
    for question, text in _TEXTS.items()
} | {OTHER: Offer("Something else: any decoys, any plot", list(NULLS), list(PLOTS))}
