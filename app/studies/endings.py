"""The ways in which a witness's part can end."""

from enum import StrEnum, auto


class EndingKind(StrEnum):
    """Each is also the name of the text that the witness is shown."""

    COMPLETED = auto()
    NO_CONSENT = auto()
    UNSUITABLE_DEVICE = auto()
    FAILED_COMPREHENSION = auto()
    FAILED_ATTENTION = auto()
    SCREENED_OUT = auto()
    TOOK_PART = auto()
    WITHDRAWN = auto()
    FULL = auto()
    BUSY = auto()
    CLOSED = auto()
    NOT_OPEN = auto()
    ALREADY_STARTED = auto()
    DECLINED_LATER = auto()


# Those for which a recruiter can be given a code or an address.
ENDING_LABELS = {
    EndingKind.COMPLETED: "Completed",
    EndingKind.NO_CONSENT: "No consent",
    EndingKind.UNSUITABLE_DEVICE: "Unsuitable device",
    EndingKind.FAILED_COMPREHENSION: "Failed the practice",
    EndingKind.FAILED_ATTENTION: "Failed attention checks",
    EndingKind.SCREENED_OUT: "Screened out",
    EndingKind.TOOK_PART: "Took part earlier",
    EndingKind.FULL: "Study full",
    EndingKind.CLOSED: "Study closed",
    EndingKind.WITHDRAWN: "Withdrawn or erased",
}
