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
    assert "hunter2" not in repr(settings)


def test_values_are_read_as_people_write_them(load):
    settings = load(
        BASE_URL="https://agents.example.com/", PHONE_REGIONS="kz, ru,", TRUSTED_PROXIES=""
    )
    assert settings.base_url == "https://agents.example.com"
    assert settings.phone_regions == ("KZ", "RU")
    assert settings.trusted_proxies == 0
