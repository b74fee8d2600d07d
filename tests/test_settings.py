from pathlib import Path

import pytest

from portal.settings import SettingsError, load_settings


@pytest.fixture
def load(monkeypatch):
    def with_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"PORTAL_{name}", value)
        return load_settings()

    return with_variables


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "sqlite:///portal.db"),
        ("SECRET_KEY", "short"),
        ("BASE_URL", "agents.example.com"),
        ("BASE_URL", "https://example.com/agents"),
        ("BASE_URL", "http://["),
        ("PRIVACY_URL", "ftp://example.com/policy"),
        ("TRUSTED_PROXIES", "-1"),
        ("PHONE_REGIONS", "RU,XX"),
        ("PHONE_REGIONS", ","),
        ("PHONE_REGIONS_ONLY", "perhaps"),
        ("EXPIRY_INTERVAL_SECONDS", "0"),
        ("NOTIFICATIONS", "pigeon"),
        ("SMS_PROVIDER", "pigeon"),
        ("SMS_FALLBACK_PROVIDER", "pigeon"),
        ("SMS_FALLBACK_URL", "gateway"),
        ("TELEGRAM_GATEWAY_URL", "gateway"),
        ("CALL_IN_URL", "gateway"),
        ("OIDC_ISSUER", "id.example.com"),
        ("OIDC_ISSUER", "http://id.example.com"),
        ("OIDC_ISSUER", "https://id.example.com/.well-known/openid-configuration"),
    ],
)
def test_a_bad_value_is_one_line_that_names_its_variable(load, name, value):
    with pytest.raises(SettingsError, match=rf"\APORTAL_{name}: [^\n]+\Z"):
        load(**{name: value})


def test_every_bad_value_is_reported_and_no_secret_is_quoted(load):
    with pytest.raises(SettingsError, match=r"PORTAL_DATABASE_URL.*PORTAL_SECRET_KEY") as error:
        load(DATABASE_URL="mysql://portal:hunter2@db/portal", SECRET_KEY="hunter2")
    assert "hunter2" not in str(error.value)


def test_an_outside_database_needs_a_secret_key(load):
    with pytest.raises(SettingsError, match="PORTAL_SECRET_KEY is required"):
        load(DATABASE_URL="postgresql://db/portal")


def test_secrets_stay_out_of_the_repr(load):
    settings = load(
        DATABASE_URL="postgres://portal:hunter2@db/portal",
        SECRET_KEY="hunter2" * 3,
        METRICS_TOKEN="hunter2",
    )
    assert "data_dir" in repr(settings)
    assert "hunter2" not in repr(settings)


def test_values_are_read_as_people_write_them(load):
    settings = load(
        BASE_URL="https://agents.example.com/", PHONE_REGIONS="kz, ru,", TRUSTED_PROXIES=""
    )
    assert settings.base_url == "https://agents.example.com"
    assert settings.phone_regions == ("KZ", "RU")
    assert settings.trusted_proxies == 0


OUTSIDE = {"DATABASE_URL": "postgresql://db/portal", "SECRET_KEY": "a key that only tests use"}


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({}, "/srv/portal/backups"),
        ({"BACKUP_DIR": ""}, "/srv/portal/backups"),
        ({"BACKUP_DIR": "off"}, None),
        ({"BACKUP_DIR": "OFF"}, None),
        ({"BACKUP_DIR": "/mnt/copies"}, "/mnt/copies"),
        (OUTSIDE, None),
        (OUTSIDE | {"BACKUP_DIR": "/mnt/copies"}, "/mnt/copies"),
    ],
)
def test_the_embedded_database_has_daily_backups_by_default(load, variables, folder):
    assert load(DATA_DIR="/srv/portal", **variables).backup_dir == (folder and Path(folder))


def test_an_https_address_needs_a_count_of_proxies_and_none_is_one_such(load):
    load(BASE_URL="http://localhost").require_trusted_proxies()
    with pytest.raises(SettingsError, match="PORTAL_TRUSTED_PROXIES is required"):
        load(BASE_URL="https://agents.example.com", TRUSTED_PROXIES="").require_trusted_proxies()
    for count in "01":
        load(TRUSTED_PROXIES=count).require_trusted_proxies()


SASL = {
    "KAFKA_SASL_MECHANISM": "PLAIN",
    "KAFKA_SASL_USERNAME": "a",
    "KAFKA_SASL_PASSWORD": "hunter2",
}
TLS = {"KAFKA_SECURITY_PROTOCOL": "SSL"}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"KAFKA_BOOTSTRAP_SERVERS": "SSL://kafka:9093"}, "must look like"),
        ({"KAFKA_SECURITY_PROTOCOL": "TLS"}, "'SASL_SSL'"),
        ({"KAFKA_SECURITY_PROTOCOL": "SASL_SSL"}, "needs PORTAL_KAFKA_SASL_MECHANISM"),
        (SASL | {"KAFKA_SASL_MECHANISM": "GSSAPI"}, "'SCRAM-SHA-512'"),
        (SASL, "with SASL"),
        (SASL | TLS, "with SASL"),
        ({"KAFKA_SSL_CAFILE": __file__}, "with SSL"),
        (TLS | {"KAFKA_SSL_CAFILE": "/nowhere.pem"}, "PORTAL_KAFKA_SSL_CAFILE: "),
        (TLS | {"KAFKA_SSL_CAFILE": __file__}, "cannot be loaded"),
        (TLS | {"KAFKA_SSL_KEYFILE": __file__}, "needs PORTAL_KAFKA_SSL_CERTFILE"),
        ({"JWKS_URL": "https://id.example.com/keys", "JWT_ISSUER": "id"}, "go together"),
        ({"JWKS_URL": "file:///keys.json"}, "PORTAL_JWKS_URL: "),
    ],
)
def test_security_that_is_half_set_up_stops_the_start(load, variables, words):
    with pytest.raises(SettingsError, match=words) as error:
        load(**variables)
    assert "hunter2" not in str(error.value)


def test_the_second_provider_borrows_nothing_from_the_first(load):
    with pytest.raises(SettingsError, match="smsru provider needs PORTAL_SMS_FALLBACK_API_KEY"):
        load(
            SMS_PROVIDER="smsc", SMS_API_KEY="one", SMS_SENDER="Dom", SMS_FALLBACK_PROVIDER="smsru"
        )

    settings = load(SMS_FALLBACK_API_KEY="s3cret")

    second = settings.as_the_fallback_sees_them()
    assert (second.sms_provider, second.sms_api_key, second.sms_sender) == ("smsru", "s3cret", "")
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize("given", ["ISSUER", "CLIENT_ID", "CLIENT_SECRET", "NAME", "ONLY"])
def test_half_of_the_platforms_sign_in_is_refused(load, given):
    value = "true" if given == "ONLY" else "https://id.example.com"
    with pytest.raises(SettingsError, match=f"PORTAL_OIDC_{given} also needs PORTAL_OIDC_"):
        load(**{f"OIDC_{given}": value})


def test_the_platform_is_called_by_its_host_unless_it_is_named(load):
    whole = {"OIDC_ISSUER": "https://id.example.com/a", "OIDC_CLIENT_ID": "portal"}
    assert load(**whole, OIDC_CLIENT_SECRET="secret").platform_name == "id.example.com"
    assert load(OIDC_NAME="PIN").platform_name == "PIN"
