"""The stand-in for Bitrix24, tried with its makers' library and then with plain requests."""

import ssl
from urllib.parse import urlsplit

import pytest
import requests
import trustme
from b24pysdk import BitrixWebhook, Client, errors

from tests.support.bitrix24 import EMAIL_TAKEN, running_bitrix24

IVAN = {"EMAIL": "ivan@example.com", "NAME": "Иван", "UF_DEPARTMENT": [1]}


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The library speaks only HTTPS."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    path = tmp_path_factory.mktemp("tls") / "authority.pem"
    authority.cert_pem.write_to_path(path)
    return context, path


@pytest.fixture
def b24(tls, monkeypatch):
    context, path = tls
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(path))
    with running_bitrix24(context) as account:
        yield account


@pytest.fixture
def sdk(b24):
    return client_for(b24.webhook_url)


def client_for(webhook_url):
    url = urlsplit(webhook_url)
    token = url.path.removeprefix("/rest/").rstrip("/")
    return Client(BitrixWebhook(domain=url.netloc, webhook_token=token), max_retries=1)


def refusal(request, kind=errors.BitrixAPIBadRequest):
    with pytest.raises(kind) as raised:
        request.call()
    return raised.value.response.status_code, raised.value.error, raised.value.error_description


def post(b24, method, **params):
    return requests.post(b24.webhook_url + method, json=params).json()


def ids(users):
    return [int(user["ID"]) for user in users]


def test_the_library_learns_whose_webhook_it_has(b24, sdk):
    assert sdk.profile().result["ADMIN"] is True
    assert sdk.profile().value.name == "Анна"
    assert sdk.user.current().result["ID"] == "1"
    assert sdk.scope().result == ["department", "user"]
    b24.is_admin = False
    assert sdk.user.admin().result is False


def test_the_library_pages_through_users(b24, sdk):
    for _ in range(119):
        b24.add_user()
    first, last = sdk.user.get().response, sdk.user.get(start=100).response
    assert (len(first.result), first.next, first.total) == (50, 50, 120)
    assert (len(last.result), last.next, last.total) == (20, None, 120)
    assert ids(sdk.user.get().as_list().result) == list(range(1, 121))
    assert ids(sdk.user.get().as_list_fast().result) == list(range(1, 121))


def test_the_library_adds_dismisses_and_takes_back(b24, sdk):
    ivan = sdk.user.add(IVAN | {"XML_ID": "portal-7"}).result
    for active, is_active in [("N", False), ("Y", True), (False, False), ("false", True)]:
        assert sdk.user.update({"ID": ivan, "ACTIVE": active}).result is True
        [found] = sdk.user.get(filter={"=XML_ID": "portal-7"}).result
        assert (found["ID"], found["ACTIVE"]) == (str(ivan), is_active)
    assert b24.users[ivan]["NAME"] == "Иван"
    assert "LAST_NAME" not in found


def test_a_tag_in_xml_id_lasts_until_the_first_sign_in(b24, sdk):
    b24.accept_invitation(sdk.user.add(IVAN | {"XML_ID": "portal-7"}).result)
    assert sdk.user.get(filter={"=XML_ID": "portal-7"}).result == []
    assert sdk.user.get(filter={"=EMAIL": IVAN["EMAIL"]}).result[0]["LAST_LOGIN"]


def test_the_library_lists_departments(b24, sdk):
    sales = b24.add_department("Продажи")
    for number in range(60):
        b24.add_department(f"Офис {number}", parent=sales)
    departments = sdk.department.get().as_list().result
    assert len(departments) == 62
    assert "PARENT" not in departments[0]
    assert sdk.department.get(parent=1).result == [
        {"ID": "2", "NAME": "Продажи", "SORT": 500, "PARENT": "1"}
    ]


@pytest.mark.parametrize(("halt", "done"), [(False, ["new", "found"]), (True, ["new"])])
def test_the_library_sends_a_batch(b24, sdk, halt, done):
    calls = {
        "new": sdk.user.add(IVAN),
        "again": sdk.user.add(IVAN),
        "found": sdk.user.get(filter={"ID": "$result[new]"}),
    }
    answer = sdk.call_batch(calls, halt=halt).result
    assert list(answer.result) == done
    assert halt or ids(answer.result["found"]) == [2]
    assert answer.result_error["again"]["error_description"] == EMAIL_TAKEN["ru"]
    assert b24.calls[0][0] == "batch"
    assert b24.calls[1] == ("user.add", IVAN | {"UF_DEPARTMENT": ["1"]})


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"EMAIL": "ivan"}, "wrong_email"),
        ({"EMAIL": "Gone@example.com"}, EMAIL_TAKEN["ru"]),
        ({"UF_DEPARTMENT": []}, "no_extranet_field"),
        ({"EXTRANET": "Y"}, "no_sonet_group_for_extranet"),
        ({"NAME": ["Иван"]}, "invalid_type_field"),
        ({"PERSONAL_MOBILE": None}, "invalid_type_field"),
    ],
)
def test_adding_is_refused(b24, sdk, fields, text):
    b24.add_user(EMAIL="gone@example.com", ACTIVE=False)
    assert refusal(sdk.user.add(IVAN | fields)) == (400, "ERROR_ARGUMENT", text)
    assert len(b24.users) == 2


def test_only_active_people_take_seats(b24, sdk):
    b24.seats = 2
    b24.add_user(ACTIVE=False)
    b24.add_user(USER_TYPE="bot")
    sdk.user.add(IVAN).call()
    assert refusal(sdk.user.add(IVAN)) == (400, "ERROR_ARGUMENT", "user_count_exceeded")


def test_changes_need_an_administrator(b24, sdk):
    other = b24.add_user()
    b24.is_admin = False
    for request in sdk.user.add(IVAN), sdk.user.update({"ID": other, "ACTIVE": "N"}):
        assert refusal(request) == (400, "ERROR_CORE", "access_denied")


def test_a_narrow_scope_hides_fields_and_drops_conditions_on_them(b24, sdk):
    b24.scopes = {"user_brief"}
    [maker] = sdk.user.get(filter={"EMAIL": "nobody@example.com"}).result
    assert "EMAIL" not in maker
    b24.scopes = {"user_basic"}
    assert "EMAIL" in sdk.user.current().result
    changes = [sdk.user.add(IVAN), sdk.user.update({"ID": 1}), sdk.department.get()]
    statuses = [refusal(request, errors.BitrixAPIInsufficientScope)[0] for request in changes]
    assert statuses == [401, 400, 401]


def test_a_wrong_or_expired_webhook_is_refused(b24, sdk):
    wrong = client_for(b24.webhook_url.rstrip("/") + "x")
    assert refusal(wrong.profile(), errors.BitrixAPIInvalidCredentials)[0] == 401
    b24.expire_webhook()
    assert refusal(sdk.profile(), errors.BitrixAPIInvalidCredentials)[0] == 401


def test_an_unpaid_account_is_refused(b24, sdk):
    b24.is_paid = False
    assert refusal(sdk.profile(), errors.BitrixAPIAccessDenied)[0] == 403


def test_a_slow_method_is_blocked_alone(b24, sdk):
    b24.too_slow("user.get")
    assert refusal(sdk.user.get(), errors.BitrixAPIOperationTimeLimit)[0] == 429
    sdk.profile().call()
    b24.too_slow(None)
    sdk.user.get().call()


@pytest.mark.slow
def test_a_burst_of_fifty_then_two_a_second(b24, sdk):
    for second, allowed in [(0, 50), (1, 2)]:
        b24.clock = lambda second=second: second
        for _ in range(allowed):
            sdk.user.admin().call()
        assert refusal(sdk.user.admin(), errors.BitrixAPIQueryLimitExceeded)[0] == 503
    assert (len(b24.calls), b24.refused_for_rate) == (52, 2)


def test_a_scripted_failure_does_no_work(b24, sdk):
    body = {"error": "INTERNAL_SERVER_ERROR", "error_description": "Internal server error"}
    b24.fail_next("user.add", 500, body, times=2)
    b24.fail_next("user.add", 502, "<h1>Bad Gateway</h1>")
    for _ in range(2):
        refusal(sdk.user.add(IVAN), errors.BitrixAPIInternalServerError)
    with pytest.raises(errors.BitrixResponseJSONDecodeError):
        sdk.user.add(IVAN).call()
    assert sdk.user.add(IVAN).result == 2


@pytest.mark.parametrize("in_batch", [False, True])
def test_a_lost_answer_leaves_the_work_done(b24, sdk, in_batch):
    b24.lose_next_answer("user.add")
    request = sdk.user.add(IVAN)
    with pytest.raises(errors.BitrixRequestError):
        (sdk.call_batch([request]) if in_batch else request).call()
    assert refusal(sdk.user.add(IVAN))[2] == EMAIL_TAKEN["ru"]


@pytest.mark.parametrize(
    ("params", "found"),
    [
        ({}, [1, 2, 3, 4]),
        ({"ADMIN_MODE": True}, [1, 2, 3, 4, 6]),
        ({"ACTIVE": True, "USER_TYPE": "employee"}, [1, 2]),
        ({"FILTER": {"ACTIVE": False}}, [3]),
        ({"filter": {"NAME": "Ив%"}}, [2]),
        ({"filter": {"=NAME": "Ив%"}}, []),
        ({"filter": {"NAME_SEARCH": "ив"}}, [2]),
        ({"filter": {"!@ID": [1, 2], "<ID": 4}}, [3]),
        ({"filter": {"UF_DEPARTMENT": 7}}, [2]),
        ({"filter": {"NO_SUCH_FIELD": 1}}, [1, 2, 3, 4]),
        ({"sort": "ID", "order": "desc"}, [4, 3, 2, 1]),
    ],
)
def test_who_is_listed(b24, params, found):
    b24.add_user(NAME="Иван", UF_DEPARTMENT=[1, 7])
    b24.add_user(ACTIVE=False)
    b24.add_user(USER_TYPE="extranet")
    b24.add_user(USER_TYPE="bot")
    b24.add_user(UF_DEPARTMENT=[])
    assert ids(post(b24, "user.get", **params)["result"]) == found


def test_an_empty_page_has_no_total(b24):
    assert post(b24, "user.get", start=50).keys() == {"result", "time"}


def test_a_batch_runs_its_first_fifty_calls(b24):
    answer = post(b24, "batch", cmd=["user.admin"] * 51)["result"]
    assert answer["result"] == [True] * 50
    assert answer["result_error"]["50"]["error"] == "ERROR_BATCH_LENGTH_EXCEEDED"
    assert answer["result_next"] == []


def test_parameters_come_in_a_form_or_a_query_over_plain_http():
    fields = [("FILTER[>ID]", "1"), ("select[]", "ID"), ("select[]", "UF_EMPLOYMENT_DATE")]
    with running_bitrix24() as b24:
        b24.add_user(UF_EMPLOYMENT_DATE="2024-03-01")
        in_form = requests.post(b24.webhook_url + "user.get", data=fields)
        in_query = requests.get(b24.webhook_url + "user.get.json", params=fields)
    expected = [{"ID": "2", "UF_EMPLOYMENT_DATE": "2024-03-01T03:00:00+03:00"}]
    assert in_form.json()["result"] == in_query.json()["result"] == expected
