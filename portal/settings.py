"""The PORTAL_* environment variables, checked once at start."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import phonenumbers
import platformdirs
from flask import current_app
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENV_PREFIX = "PORTAL_"
MIN_SECRET_LENGTH = 16

CommaList = Annotated[tuple[str, ...], NoDecode]


class SettingsError(Exception):
    """The portal cannot start as configured. The message is one line for the operator."""


def default_data_dir() -> Path:
    if os.geteuid() == 0:  # PostgreSQL refuses root, and its own user cannot enter root's home
        return Path("/var/lib/agent-portal")
    return platformdirs.user_data_path("agent-portal")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=default_data_dir)
    database_url: str = Field("", repr=False)
    secret_key: str = Field("", repr=False)
    base_url: str = ""
    trusted_proxies: int = Field(0, ge=0)
    metrics_token: str = Field("", repr=False)
    privacy_url: str = ""
    log_level: Literal["info", "warning", "error"] = "info"

    phone_regions: CommaList = ("RU", "KZ", "BY", "UZ", "AM", "KG", "TJ", "GE", "AE", "TR")
    phone_regions_only: bool = False
    expiry_interval_seconds: float = Field(60, gt=0)

    kafka_bootstrap_servers: CommaList = ()
    notifications: Literal["log", "off"] = "log"
    sms_provider: Literal["file"] = "file"

    @property
    def is_https(self) -> bool:
        return self.base_url.startswith("https://")

    @field_validator("phone_regions", "kafka_bootstrap_servers", mode="before")
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        if isinstance(value, str):
            return [part.strip() for part in value.split(",") if part.strip()]
        return value

    @field_validator("phone_regions")
    @classmethod
    def _known_regions(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        regions = tuple(region.upper() for region in value)
        if not regions or not phonenumbers.SUPPORTED_REGIONS.issuperset(regions):
            raise ValueError("must be two-letter country codes, such as RU,KZ")
        return regions

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, value: Path) -> Path:
        return value.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _postgresql_only(cls, value: str) -> str:
        scheme, _, rest = value.partition("://")
        if value and scheme not in {"postgres", "postgresql", "postgresql+psycopg"}:
            raise ValueError("must start with postgresql://")
        return value and f"postgresql://{rest}"

    @field_validator("secret_key")
    @classmethod
    def _long_enough(cls, value: str) -> str:
        if 0 < len(value) < MIN_SECRET_LENGTH:
            raise ValueError(f"must have at least {MIN_SECRET_LENGTH} characters")
        return value

    @field_validator("base_url", "privacy_url")
    @classmethod
    def _web_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if value and not (parts.scheme in {"http", "https"} and parts.hostname):
            raise ValueError("must be an address such as https://agents.example.com")
        return value

    @field_validator("base_url")
    @classmethod
    def _origin_only(cls, value: str) -> str:
        parts = urlsplit(value.rstrip("/"))
        if parts.path or parts.query or parts.fragment:
            raise ValueError("must have no path: the portal needs a host name of its own")
        return parts.geturl()

    @model_validator(mode="after")
    def _outside_database_needs_a_key(self) -> Self:
        if self.database_url and not self.secret_key:
            raise ValueError("PORTAL_SECRET_KEY is required with PORTAL_DATABASE_URL")
        return self

    def require_base_url(self, needed_by: str) -> None:
        if not self.base_url:
            raise SettingsError(
                f"PORTAL_BASE_URL is required by {needed_by}: it is the address in SMS links"
            )


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = [
            "".join(f"{ENV_PREFIX}{name}: ".upper() for name in fault["loc"][:1])
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        ]
        raise SettingsError("; ".join(faults)) from None


def current_settings() -> Settings:
    settings: Settings = current_app.config["SETTINGS"]
    return settings
