"""The PORTAL_* environment variables, checked once at start."""

import os
import re
import ssl
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlencode, urlsplit
from uuid import UUID

import phonenumbers
import platformdirs
from flask import current_app
from pydantic import (
    Field,
    FilePath,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

ENV_PREFIX = "PORTAL_"
MIN_SECRET_LENGTH = 16
POOL_SIZE = 16
MAX_BASE_URL_LENGTH = 64  # leaves room for a company's name in a two-part SMS
DEFAULT_AGENT_ROLE_ID = UUID("a9e47000-0000-4000-8000-000000000001")
DEFAULT_OWNER_ROLE_ID = UUID("a9e47000-0000-4000-8000-000000000002")

# For each provider, the sets of PORTAL_SMS_* settings that are enough.
_SMS_NEEDS: dict[str, list[tuple[str, ...]]] = {
    "kannel": [("url", "username", "password", "sender")],
    "smsc": [("api_key",), ("username", "password")],
    "smsru": [("api_key",)],
    "twilio": [("username", "password", "sender")],
}

_SEVERAL_HOSTS = re.compile(
    r"(?P<user>[^/]*@)?(?P<hosts>[^/?@]*,[^/?@]*)(?P<name>/[^?@]*)?(?:\?(?P<query>.*))?"
)
_OF_A_PROVIDER = ("provider", "url", "username", "password", "api_key", "sender")

SmsProvider = Literal["file", "kannel", "smsc", "smsru", "twilio"]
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
    postgres_bin: Path | None = None
    caddy_bin: Path | None = None
    acme_directory: str = ""
    database_url: str = Field("", repr=False)
    database_pool: int = Field(POOL_SIZE, ge=4, le=1000)
    secret_key: str = Field("", repr=False)
    base_url: str = ""
    trusted_proxies: int = Field(0, ge=0)
    metrics_token: str = Field("", repr=False)
    privacy_url: str = ""
    support_contact: str = Field("", max_length=200)
    log_level: Literal["info", "warning", "error"] = "info"

    backup_dir: Path | None = None  # with its default filled in; None when backups are off
    backups_kept: int = Field(7, ge=1)

    phone_regions: CommaList = ("RU", "KZ", "BY", "UZ", "AM", "KG", "TJ", "GE", "AE", "TR")
    phone_regions_only: bool = False
    expiry_interval_seconds: float = Field(60, gt=0)

    invites_per_day: int = Field(10_000, ge=1)
    unverified_invites_per_day: int = Field(20, ge=0)
    signup: bool = False
    signup_codes_per_day: int = Field(200, ge=0)

    agent_role_id: UUID = DEFAULT_AGENT_ROLE_ID
    owner_role_id: UUID = DEFAULT_OWNER_ROLE_ID

    jwks_url: str = ""
    jwt_issuer: str = ""
    jwt_audience: str = ""
    webhooks_allow_private: bool = False

    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = Field("", repr=False)
    oidc_name: str = Field("", max_length=60)
    oidc_only: bool = False

    kafka_bootstrap_servers: CommaList = ()
    kafka_extra_topics: bool = False
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_ssl_cafile: FilePath | None = None
    kafka_ssl_certfile: FilePath | None = None
    kafka_ssl_keyfile: FilePath | None = None
    kafka_ssl_password: str = Field("", repr=False)
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_sasl_username: str = ""
    kafka_sasl_password: str = Field("", repr=False)

    notifications: Literal["log", "kafka", "off"] = "log"
    sms_provider: SmsProvider = "file"
    sms_url: str = Field("", repr=False)
    sms_username: str = ""
    sms_password: str = Field("", repr=False)
    sms_api_key: str = Field("", repr=False)
    sms_sender: str = ""
    sms_timeout_seconds: float = Field(10, gt=0, le=30)
    sms_concurrency: int = Field(8, ge=1, le=64)
    sms_per_day: int = Field(20_000, ge=1)

    sms_fallback_provider: SmsProvider | None = None
    sms_fallback_url: str = Field("", repr=False)
    sms_fallback_username: str = ""
    sms_fallback_password: str = Field("", repr=False)
    sms_fallback_api_key: str = Field("", repr=False)
    sms_fallback_sender: str = ""

    telegram_gateway_token: str = Field("", repr=False)
    telegram_gateway_url: str = "https://gatewayapi.telegram.org"
    call_in_api_key: str = Field("", repr=False)
    call_in_url: str = "https://sms.ru"

    def as_the_fallback_sees_them(self) -> Self:
        """A copy with the fallback's settings as `sms_*`, which is all that an adapter reads."""
        return self.model_copy(
            update={f"sms_{n}": getattr(self, f"sms_fallback_{n}") for n in _OF_A_PROVIDER}
        )

    @property
    def is_https(self) -> bool:
        return self.base_url.startswith("https://")

    @property
    def platform_name(self) -> str:
        """What pages call the platform's sign-in."""
        return self.oidc_name or urlsplit(self.oidc_issuer).hostname or ""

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

    @field_validator("backup_dir", mode="before")
    @classmethod
    def _backups_on_when_embedded(cls, value: object, info: ValidationInfo) -> object:
        if value is None and not info.data.get("database_url") and "data_dir" in info.data:
            return info.data["data_dir"] / "backups"
        return None if str(value).lower() == "off" else value

    @field_validator("data_dir", "postgres_bin", "caddy_bin", "backup_dir")
    @classmethod
    def _absolute(cls, value: Path | None) -> Path | None:
        return value and value.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _postgresql_only(cls, value: str) -> str:
        scheme, _, rest = value.partition("://")
        if value and scheme not in {"postgres", "postgresql", "postgresql+psycopg"}:
            raise ValueError("must start with postgresql://")
        try:
            make_url(url := f"postgresql://{_with_hosts_as_options(rest)}")
        except (ArgumentError, ValueError):
            raise ValueError("must look like postgresql://user:password@host:5432/name") from None
        return value and url

    @field_validator("kafka_bootstrap_servers")
    @classmethod
    def _hosts_and_ports(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?", host) for host in value):
            raise ValueError("must look like kafka-1:9092,kafka-2:9092")
        return value

    @field_validator("secret_key")
    @classmethod
    def _long_enough(cls, value: str) -> str:
        if 0 < len(value) < MIN_SECRET_LENGTH:
            raise ValueError(f"must have at least {MIN_SECRET_LENGTH} characters")
        return value

    @field_validator(
        "base_url",
        "acme_directory",
        "privacy_url",
        "sms_url",
        "jwks_url",
        "oidc_issuer",
        "sms_fallback_url",
        "telegram_gateway_url",
        "call_in_url",
    )
    @classmethod
    def _web_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if value and not (parts.scheme in {"http", "https"} and parts.hostname):
            raise ValueError("must be an address such as https://agents.example.com")
        return value

    @field_validator("oidc_issuer")
    @classmethod
    def _an_issuer(cls, value: str) -> str:
        parts = urlsplit(value)
        if parts.query or parts.fragment or "/.well-known/" in parts.path:
            raise ValueError("must be the provider's `issuer`, with no /.well-known/ and no query")
        if parts.scheme == "http" and parts.hostname not in {"localhost", "127.0.0.1", "::1"}:
            raise ValueError("must be https, unless it is on this machine")
        return value

    @field_validator("base_url")
    @classmethod
    def _origin_only(cls, value: str) -> str:
        parts = urlsplit(value.rstrip("/"))
        if parts.path or parts.query or parts.fragment:
            raise ValueError("must have no path: the portal needs a host name of its own")
        if len(parts.geturl()) > MAX_BASE_URL_LENGTH:
            raise ValueError(f"must fit in an SMS: at most {MAX_BASE_URL_LENGTH} characters")
        return parts.geturl()

    @model_validator(mode="after")
    def _outside_database_needs_a_key(self) -> Self:
        if self.database_url and not self.secret_key:
            raise ValueError("PORTAL_SECRET_KEY is required with PORTAL_DATABASE_URL")
        return self

    @model_validator(mode="after")
    def _system_roles_differ(self) -> Self:
        if self.agent_role_id == self.owner_role_id:
            raise ValueError("PORTAL_AGENT_ROLE_ID and PORTAL_OWNER_ROLE_ID must differ")
        return self

    @model_validator(mode="after")
    def _sms_is_set_up(self) -> Self:
        if self.notifications == "kafka" and not self.kafka_bootstrap_servers:
            raise ValueError("PORTAL_NOTIFICATIONS=kafka needs PORTAL_KAFKA_BOOTSTRAP_SERVERS")
        for prefix in ("sms", "sms_fallback"):
            provider = getattr(self, f"{prefix}_provider")
            options = [[f"{prefix}_{n}" for n in names] for names in _SMS_NEEDS.get(provider, [()])]
            if not any(all(getattr(self, name) for name in names) for names in options):
                needed = [", ".join(f"PORTAL_{n.upper()}" for n in names) for names in options]
                raise ValueError(f"the {provider} provider needs {' or else '.join(needed)}")
        return self

    @model_validator(mode="after")
    def _outside_issuer_is_complete(self) -> Self:
        parts = (self.jwks_url, self.jwt_issuer, self.jwt_audience)
        if any(parts) and not all(parts):
            raise ValueError(
                "PORTAL_JWKS_URL, PORTAL_JWT_ISSUER and PORTAL_JWT_AUDIENCE go together"
            )
        return self

    @model_validator(mode="after")
    def _platform_sign_in_is_complete(self) -> Self:
        names = ("oidc_issuer", "oidc_client_id", "oidc_client_secret")
        missing = [f"{ENV_PREFIX}{name.upper()}" for name in names if not getattr(self, name)]
        given = [name for name in (*names, "oidc_name", "oidc_only") if getattr(self, name)]
        if given and missing:
            raise ValueError(f"{ENV_PREFIX}{given[0].upper()} also needs {', '.join(missing)}")
        return self

    @model_validator(mode="after")
    def _kafka_security_is_consistent(self) -> Self:
        """Refuses half-set security: ignored credentials would mean a silent plain connection."""
        protocol = self.kafka_security_protocol
        sasl = (self.kafka_sasl_mechanism, self.kafka_sasl_username, self.kafka_sasl_password)
        tls = (self.kafka_ssl_cafile, self.kafka_ssl_certfile, self.kafka_ssl_keyfile)
        if "SASL" in protocol and not all(sasl):
            raise ValueError(f"{protocol} needs PORTAL_KAFKA_SASL_MECHANISM, _USERNAME, _PASSWORD")
        for kind, given in (("SASL", sasl), ("SSL", tls)):
            if any(given) and kind not in protocol:
                raise ValueError(
                    f"PORTAL_KAFKA_{kind}_* needs a PORTAL_KAFKA_SECURITY_PROTOCOL with {kind}"
                )
        if self.kafka_ssl_keyfile and not self.kafka_ssl_certfile:
            raise ValueError("PORTAL_KAFKA_SSL_KEYFILE needs PORTAL_KAFKA_SSL_CERTFILE")
        try:
            self.kafka_tls_context()
        except OSError as error:
            raise ValueError(f"a PORTAL_KAFKA_SSL_* file cannot be loaded: {error}") from None
        return self

    def kafka_tls_context(self) -> ssl.SSLContext | None:
        if "SSL" not in self.kafka_security_protocol:
            return None
        context = ssl.create_default_context(cafile=self.kafka_ssl_cafile)
        if certificate := self.kafka_ssl_certfile:
            context.load_cert_chain(certificate, self.kafka_ssl_keyfile, self.kafka_ssl_password)
        return context

    def require_kafka(self) -> None:
        if not self.kafka_bootstrap_servers:
            raise SettingsError("PORTAL_KAFKA_BOOTSTRAP_SERVERS is not set")

    def require_base_url(self, needed_by: str) -> None:
        if not self.base_url:
            raise SettingsError(
                f"PORTAL_BASE_URL is required by {needed_by}: it is the address in SMS links"
            )

    def require_trusted_proxies(self) -> None:
        """Refuses an https address with no count of proxies, which `serve --https` sets itself."""
        if self.is_https and "trusted_proxies" not in self.model_fields_set:
            raise SettingsError(
                "PORTAL_TRUSTED_PROXIES is required with an https PORTAL_BASE_URL: set it to the "
                "number of proxies in front of the portal, usually 1, or to 0 to believe none. "
                "With no proxy of your own, run `portal serve --https`"
            )


def _with_hosts_as_options(url: str) -> str:
    """Rewrites libpq's `a:6432,b:6432/name` as options, the one form that SQLAlchemy reads too."""
    if (found := _SEVERAL_HOSTS.fullmatch(url)) is None:
        return url
    hosts = [urlsplit(f"//{each}") for each in found["hosts"].split(",")]
    options = {
        "host": ",".join(each.hostname or "" for each in hosts),
        "port": ",".join(str(each.port or 5432) for each in hosts),
    }
    if "target_session_attrs=" not in (query := found["query"] or ""):
        options["target_session_attrs"] = "primary"  # or it would settle for a standby
    every = "&".join(filter(None, (urlencode(options, safe=","), query)))
    return f"{found['user'] or ''}{found['name'] or '/'}?{every}"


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
    app = current_app._get_current_object()  # type: ignore[attr-defined]  # quicker than the proxy
    settings: Settings = app.config["SETTINGS"]
    return settings
