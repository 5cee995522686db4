"""One mechanism for every recruiter: a parameter that carries an id in, and an address for each ending."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs, quote, urlsplit

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator, model_validator

from app.studies.endings import EndingKind
from app.web.text import Line, Storable, text_up_to

PaidEnding = Literal[
    "completed", "no_consent", "unsuitable_device", "failed_comprehension", "failed_attention",
    "screened_out", "took_part", "full", "closed", "withdrawn",
]  # fmt: skip
_PROLIFIC_HOME = "https://app.prolific.com/"
_PROLIFIC_EXIT = f"{_PROLIFIC_HOME}submissions/complete?cc="
_PRESET_PARAMETERS = {"prolific": "PROLIFIC_PID", "sona": "survey_code", "other": "id", "none": ""}
_UNREPLACED = re.compile(r"\{\{.*\}\}|\$\{.*\}|%[A-Z_]+%|\{id\}")


def is_placeholder(value: str) -> bool:
    return _UNREPLACED.search(value) is not None


class Exit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    code: Line = ""
    url: Annotated[str, text_up_to(2000), Storable] = ""

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, address: str) -> str:
        if address and not re.fullmatch(r"https?://[^\s/]+\S*", address):
            raise ValueError(f"{address!r} is not an address that starts with https://")
        return address


class Recruiter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["none", "prolific", "sona", "other"] = "none"
    id_parameter: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]{0,64}$")] = ""
    endings: dict[PaidEnding, Exit] = {}

    @model_validator(mode="after")
    def _parameter_is_free(self) -> Self:
        if self.id_parameter == "k":
            raise ValueError("The study's link already uses the parameter k")
        return self

    @property
    def parameter(self) -> str:
        return "" if self.kind == "none" else self.id_parameter or _PRESET_PARAMETERS[self.kind]

    @property
    def resume_parameter(self) -> str:
        """Carries a second value that only the witness has, with which they may return in another browser."""
        return "SESSION_ID" if self.kind == "prolific" else ""

    @property
    def home_url(self) -> str:
        """The way back from an ending that has no address: the site's front page, which grants nothing."""
        if self.kind == "prolific":
            return _PROLIFIC_HOME
        sites = (re.match(r"https?://[^/?#]+", exit.url) for exit in self.endings.values())
        return next((f"{site[0]}/" for site in sites if site and self.parameter), "")

    def entry_query(self) -> str:
        """What to add to the study's link, for the recruiter to fill in."""
        placeholder = {
            "prolific": "{{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
            "sona": "%SURVEY_CODE%",
        }
        return "" if self.kind == "none" else f"&{self.parameter}={placeholder.get(self.kind, '{id}')}"

    def exit_for(self, ending: EndingKind, external_id: str | None) -> Exit:
        given = next((exit for name, exit in self.endings.items() if name == ending), Exit())
        code, address = given.code, given.url
        if self.kind == "prolific":
            # Prolific's page offers both the code and the address, so either may be pasted in either place.
            if code.startswith("https://"):
                code, address = "", code
            code = code or parse_qs(urlsplit(address).query).get("cc", [""])[0]
            address = address or (code and _PROLIFIC_EXIT + quote(code, safe=""))
        witness = quote(external_id or "", safe="")
        if self.kind == "sona":
            address = re.sub(r"(?i)(?<=[?&]survey_code=)[^&#]*", witness, address)
        return Exit.model_construct(code=code, url=address.replace("{id}", witness))
