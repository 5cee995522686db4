"""Settings, each from an environment variable. docs/settings.md describes them."""

import re
from functools import cache
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LINEUPLAB_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".lineuplab")
    database_url: str | None = None
    public_url: str | None = None
    trusted_proxies: str = "127.0.0.1,::1"
    job_threads: int = Field(2, ge=1, le=64)
    job_lease_seconds: float = Field(30, ge=1)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("public_url")
    @classmethod
    def _web_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
            raise ValueError(f"{address!r} is not an address such as https://example.edu/lab")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*/*", parts.path, re.ASCII):
            raise ValueError(f"the path of {address!r} may hold only letters, digits and - _ . ~")
        return address.rstrip("/")

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, listed: str) -> str:
        # Uvicorn would take a misspelt address for a name that no proxy has, and say nothing.
        return ",".join(str(ip_network(entry.strip())) for entry in listed.split(","))

    @property
    def path_prefix(self) -> str:
        return urlsplit(self.public_url or "").path


@cache
def settings() -> Settings:
    return Settings()
