"""Whether an answer says what its study's design allows."""

from app.studies.design import Design
from app.witnesses.schemas import NewAnswer
from lineuplab.errors import InputError


def check_content(design: Design, panels: int, answer: NewAnswer) -> None:
    picks = answer.picks
    most = design.max_picks_among(panels)
    if outside := [pick for pick in picks if not 1 <= pick <= panels]:
        raise InputError(f"There is no panel {outside[0]}: they are numbered 1 to {panels}.", field="picks")
    if len(set(picks)) < len(picks):
        raise InputError("The same panel is picked twice.", field="picks")
    if len(picks) > most:
        raise InputError(f"There are {len(picks)} picks, but this study allows {most}.", field="picks")
    if not picks and not design.allow_cannot_tell:
        raise InputError("Pick a panel: this study does not offer “cannot tell”.", field="picks")
    if unknown := [reason for reason in answer.reasons if reason not in design.reasons]:
        raise InputError(f"“{unknown[0]}” is not one of this study's reasons.", field="reasons")
    if answer.confidence is not None and not 1 <= answer.confidence <= len(design.confidence):
        steps = len(design.confidence)
        raise InputError(
            f"The confidence is {answer.confidence}, but the scale has {steps} steps.", field="confidence"
        )
