"""A loopback stand-in for Bitrix24's REST API, as an incoming webhook reaches it.

It follows the makers' documents (bitrix24/b24restdocs on GitHub) and has never been compared with
a live account. "Undocumented" marks what the boxed edition's source does; "a guess" is just that.
"""

import json
import operator
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl, urlsplit

from tests.support.fake_provider import Raw, Reply, fake_provider

SECRET = "k3x9standin7w2qz"
MAKER = ROOT = 1
PAGE = BATCH = BURST = 50
CALLS_A_SECOND = 2
MOSCOW = timezone(timedelta(hours=3))

# This one comes in the account's language.
EMAIL_TAKEN = {
    "ru": "Пользователь с таким email уже существует",
    "en": "A user with this email already exists",
}

# The fields that each scope shows, less the rarely used ones.
_BRIEF = {
    *("ID", "XML_ID", "ACTIVE", "USER_TYPE", "NAME", "LAST_NAME", "SECOND_NAME", "TITLE"),
    *("IS_ONLINE", "TIME_ZONE", "DATE_REGISTER", "WORK_POSITION", "WORK_CITY"),
    *("PERSONAL_GENDER", "PERSONAL_BIRTHDAY", "PERSONAL_CITY", "PERSONAL_PROFESSION"),
    *("UF_DEPARTMENT", "UF_EMPLOYMENT_DATE", "UF_PHONE_INNER"),
}
_BASIC = _BRIEF | {
    *("EMAIL", "PERSONAL_MOBILE", "PERSONAL_PHONE", "PERSONAL_NOTES"),
    *("WORK_PHONE", "WORK_COMPANY", "WORK_DEPARTMENT", "WORK_NOTES"),
}
_FULL = _BASIC | {"LAST_LOGIN", "PERSONAL_WWW"}
_FIELDS_BY_SCOPE = {"user": _FULL, "user_basic": _BASIC, "user_brief": _BRIEF}
_WRITABLE = _FULL - {"ID", "USER_TYPE", "IS_ONLINE", "DATE_REGISTER", "LAST_LOGIN"}
_DATES = ("DATE_REGISTER", "LAST_LOGIN", "PERSONAL_BIRTHDAY", "UF_EMPLOYMENT_DATE")
_PEOPLE = ("employee", "extranet")  # bots and the like are never listed, and take no seat


class _Refusal(Exception):
    def __init__(self, status, body):
        self.status, self.body = status, body


def _error(status, code, text, **more):
    return _Refusal(status, {"error": code, "error_description": text, **more})


def _bad_argument(text, argument=""):
    return _error(400, "ERROR_ARGUMENT", text, argument=argument)


def _access_denied():
    return _error(400, "ERROR_CORE", "access_denied")


def _no_scope(status=401, token="webhook"):
    text = f"The request requires higher privileges than provided by the {token} token"
    return _error(status, "insufficient_scope", text)


class Bitrix24:
    """One account. User 1 made the webhook, and department 1 is the root."""

    def __init__(self, url):
        self.webhook_url = f"{url}/rest/{MAKER}/{SECRET}/"
        self.users = {}
        self.departments = {ROOT: {"NAME": "Компания", "SORT": 500}}
        self.calls = []  # (method, params as sent); a batch comes before its inner calls
        self.refused_for_rate = 0

        self.scopes = {"user", "department"}
        self.is_admin = True
        self.is_paid = True
        self.unpaid_status = 403  # 401 in the later documents
        self.seats = None
        self.language = "ru"
        self.keeps_xml_id = True  # user.add and user.update do not promise to
        self.clock = time.monotonic

        self._is_expired = False
        self._failures = defaultdict(deque)
        self._slow = set()
        self._answers_to_lose = []
        self._bucket, self._leaked_at = 0, 0
        self._lock = threading.RLock()
        self.add_user(NAME="Анна", LAST_NAME="Админова", EMAIL="admin@b24.example")

    def add_user(self, **fields):
        """Checks nothing. A field that is missing or None is left out of answers."""
        with self._lock:
            user_id = max(self.users, default=0) + 1
            is_employee = fields.get("USER_TYPE", "employee") == "employee"
            self.users[user_id] = {
                "ID": user_id,
                "ACTIVE": True,
                "USER_TYPE": "employee",
                "UF_DEPARTMENT": [ROOT] if is_employee else [],
                "DATE_REGISTER": datetime.now(MOSCOW).date().isoformat(),
                "IS_ONLINE": "N",
                **fields,
            }
            return user_id

    def add_department(self, name, parent=ROOT):
        with self._lock:
            department_id = max(self.departments) + 1
            self.departments[department_id] = {"NAME": name, "SORT": 500, "PARENT": parent}
            return department_id

    def accept_invitation(self, user_id):
        """Undocumented: the first sign-in puts the person's Bitrix24.Network id in XML_ID."""
        now = datetime.now(MOSCOW).isoformat(timespec="seconds")
        self.users[user_id].update(XML_ID=str(10_000 + user_id), LAST_LOGIN=now)

    def expire_webhook(self):
        self._is_expired = True

    def fail_next(self, method, status, body, times=1):
        """In place of the work. In a batch a dict fails the one call, and text the whole batch."""
        self._failures[method].extend([(status, body)] * times)

    def too_slow(self, method):
        """Blocks the method. None lifts every block."""
        self._slow = self._slow | {method} if method else set()

    def lose_next_answer(self, method):
        """The work is done, but the connection closes unanswered. In a batch, for all of it."""
        self._answers_to_lose.append(method)

    def reply_to(self, request, query):
        with self._lock:
            earlier = len(self.calls)
            try:
                status, body = 200, self._serve(request, query)
            except _Refusal as refusal:
                status, body = refusal.status, refusal.body
            for method, _ in self.calls[earlier:]:
                if method in self._answers_to_lose:
                    self._answers_to_lose.remove(method)
                    return Raw()
            if isinstance(body, str | bytes):
                return Reply(body, status, (("Content-Type", "text/html"),))
            kind = "application/json; charset=utf-8"
            return Reply(json.dumps(body), status, (("Content-Type", kind),))

    def _serve(self, request, query):
        self._count_against_rate()
        webhook, _, method = request.path.rstrip("/").rpartition("/")
        method, params = method.lower().removesuffix(".json"), _params(request, query)
        self.calls.append((method, params))
        if not re.fullmatch(r"/rest/[^/]+/[^/]+", webhook):
            raise _error(401, "NO_AUTH_FOUND", "Wrong authorization data")
        is_live = not self._is_expired and self.users[MAKER]["ACTIVE"]
        if webhook != f"/rest/{MAKER}/{SECRET}" or not is_live:
            raise _error(401, "INVALID_CREDENTIALS", "Invalid request credentials")
        if not self.is_paid:
            text = "REST is available only by subscription"
            raise _error(self.unpaid_status, "ACCESS_DENIED", text)
        return self._call(method, params)

    def _count_against_rate(self):
        second = int(self.clock())  # it leaks once a second, not steadily
        passed = max(0, second - self._leaked_at)  # a new clock may be behind the old one
        self._bucket, self._leaked_at = max(0, self._bucket - passed * CALLS_A_SECOND), second
        if self._bucket >= BURST:
            self.refused_for_rate += 1
            raise _error(503, "QUERY_LIMIT_EXCEEDED", "Too many requests")
        self._bucket += 1

    def _call(self, method, params):
        if self._failures[method]:
            raise _Refusal(*self._failures[method].popleft())
        if method in self._slow:
            text = "Method is blocked due to operation time limit"
            raise _error(429, "OPERATION_TIME_LIMIT", text)
        methods = {
            "batch": self._batch,
            "department.get": self._department_get,
            "profile": self._profile,
            "scope": self._scope,
            "user.add": self._user_add,
            "user.admin": self._user_admin,
            "user.current": self._user_current,
            "user.get": self._user_get,
            "user.update": self._user_update,
        }
        if method not in methods:
            raise _error(404, "ERROR_METHOD_NOT_FOUND", "Method not found!")
        return methods[method](_upper(params)) | {"time": _timing()}

    def _profile(self, params):
        maker = self.users[MAKER]
        names = ("NAME", "LAST_NAME", "PERSONAL_GENDER", "TIME_ZONE")
        fields = {name: maker.get(name) or "" for name in names}
        return {"result": {"ID": str(MAKER), "ADMIN": self.is_admin, **fields}}

    def _scope(self, params):
        more = {*_FIELDS_BY_SCOPE, "department", "crm"} if _is_true(params.get("FULL")) else set()
        return {"result": sorted({*self.scopes, *more})}

    def _user_admin(self, params):
        return {"result": self.is_admin}

    def _user_current(self, params):
        return {"result": self._shown(MAKER, self._readable() - {"USER_TYPE"})}

    def _user_get(self, params):
        readable = self._readable()
        conditions = params["FILTER"] if isinstance(params.get("FILTER"), dict) else params
        conditions = _upper(conditions)
        # Undocumented: an employee of no department is hidden otherwise.
        sees_all = self.is_admin and (_is_true(params.get("ADMIN_MODE")) or "ID" in conditions)
        users = [
            self._shown(user_id, readable)
            for user_id, user in sorted(self.users.items())
            if user["USER_TYPE"] in _PEOPLE
            and (sees_all or user["UF_DEPARTMENT"] or user["USER_TYPE"] == "extranet")
        ]
        for key, wanted in conditions.items():
            prefix, name = re.fullmatch(r"(\W*)(.*)", key).groups()
            if name == "NAME_SEARCH":
                users = [user for user in users if _has_name(user, wanted)]
            elif name in readable:  # any other condition is dropped without a word
                users = [user for user in users if _matches(user, prefix, name, wanted)]
        if isinstance(params.get("SORT"), str) and isinstance(params.get("ORDER"), str):
            users = _sorted(users, params["SORT"], params["ORDER"])
        select = params.get("SELECT")
        if select and isinstance(select, list) and "*" not in select:
            names = {n for n in readable if n in select or ("UF_*" in select and n[:3] == "UF_")}
            users = [{n: value for n, value in user.items() if n in names} for user in users]
        page = _page(users, params)
        return page if page["result"] else {"result": []}  # with no total

    def _user_add(self, params):
        self._need_full_scope(status=401)
        if not self.is_admin:
            raise _access_denied()
        is_extranet = params.get("EXTRANET") == "Y"
        if is_extranet and not params.get("SONET_GROUP_ID"):
            raise _bad_argument("no_sonet_group_for_extranet")
        for name, value in params.items():  # undocumented: null and numbers are refused too
            if name.startswith(("WORK_", "PERSONAL_")) and name in _WRITABLE:
                _refuse_type_unless(isinstance(value, str), name)
        fields = self._to_save(params)
        fields["EMAIL"] = fields.get("EMAIL", "").strip()
        if not _is_email(fields["EMAIL"]):
            raise _bad_argument("wrong_email")
        # Undocumented: seats come first, so repeating the call that took the last one ends here.
        seated = sum(u["ACTIVE"] and u["USER_TYPE"] in _PEOPLE for u in self.users.values())
        if self.seats is not None and seated >= self.seats:
            raise _bad_argument("user_count_exceeded")
        if is_extranet:
            fields |= {"USER_TYPE": "extranet", "UF_DEPARTMENT": []}
        elif not fields.get("UF_DEPARTMENT"):
            raise _bad_argument("no_extranet_field")
        if self._holders_of(fields["EMAIL"]):
            raise _bad_argument(EMAIL_TAKEN[self.language])
        return {"result": self.add_user(**fields)}

    def _user_update(self, params):
        """Taking someone back needs no free seat: no such refusal is documented."""
        self._need_full_scope(status=400)
        user_id = _number(params.get("ID"))
        # For an id that nobody has, this is a guess.
        if user_id not in self.users or not (self.is_admin or user_id == MAKER):
            raise _access_denied()
        fields = self._to_save(params)
        if not self.is_admin:  # undocumented
            fields = {n: v for n, v in fields.items() if n not in ("ACTIVE", "UF_DEPARTMENT")}
        if "EMAIL" in fields:  # the texts are guesses
            if not _is_email(fields["EMAIL"]):
                raise _error(400, "ERROR_CORE", "Неверный email.<br>")
            if self._holders_of(fields["EMAIL"]) - {user_id}:
                raise _error(400, "ERROR_CORE", f"{EMAIL_TAKEN[self.language]}<br>")
        self.users[user_id].update(fields)
        return {"result": True}

    def _department_get(self, params):
        if "department" not in self.scopes:
            raise _no_scope()
        departments = [
            {"ID": str(department_id)}
            | {name: value if name == "SORT" else str(value) for name, value in fields.items()}
            for department_id, fields in self.departments.items()
        ]
        for name in params.keys() & {"ID", "NAME", "PARENT", "UF_HEAD"}:
            departments = [d for d in departments if _matches(d, "=", name, params[name])]
        if isinstance(params.get("SORT"), str):
            departments = _sorted(departments, params["SORT"], params.get("ORDER", "ASC"))
        return _page(departments, params)

    def _batch(self, params):
        commands = params.get("CMD") or {}
        commands = commands if isinstance(commands, dict) else dict(enumerate(commands))
        parts = {name: {} for name in ("result", "error", "total", "next", "time")}
        for place, (key, command) in enumerate(commands.items()):
            try:
                answer = self._call_in_batch(place, command, parts["result"])
            except _Refusal as refusal:
                if not isinstance(refusal.body, dict):
                    raise
                answer = {"error": {n: v for n, v in refusal.body.items() if n != "argument"}}
            for name, value in answer.items():
                parts[name][str(key)] = value
            if "error" in answer and _is_true(params.get("HALT")):
                break
        results = {"result": _php_array(parts.pop("result"))}
        return {"result": results | {f"result_{n}": _php_array(p) for n, p in parts.items()}}

    def _call_in_batch(self, place, command, results):
        if place >= BATCH:
            raise _error(400, "ERROR_BATCH_LENGTH_EXCEEDED", "Max batch length exceeded")
        method, _, query = command.partition("?")
        pairs = parse_qsl(query, keep_blank_values=True)
        params = _php_fields((name, _with_results(value, results)) for name, value in pairs)
        method = method.lower()
        self.calls.append((method, params))
        if method == "batch":
            text = "Method is not allowed for batch usage"
            raise _error(405, "ERROR_BATCH_METHOD_NOT_ALLOWED", text)
        return self._call(method, params)

    def _readable(self):
        for scope, fields in _FIELDS_BY_SCOPE.items():
            if scope in self.scopes:
                return fields
        raise _no_scope()

    def _need_full_scope(self, status):
        if self._readable() is not _FULL:
            raise _no_scope(status, token="access")

    def _shown(self, user_id, names):
        user = self.users[user_id]
        user = user | {"ID": str(user_id)} | {name: _moment(user.get(name)) for name in _DATES}
        return {name: value for name, value in user.items() if name in names and value is not None}

    def _holders_of(self, email):
        """The dismissed keep their addresses."""
        return {i for i, u in self.users.items() if (u.get("EMAIL") or "").lower() == email.lower()}

    def _to_save(self, params):
        fields = {}
        for name, value in params.items():
            if name not in _WRITABLE or (name == "XML_ID" and not self.keeps_xml_id):
                continue
            if name == "ACTIVE":
                fields[name] = _is_active(value)
            elif name == "UF_DEPARTMENT":
                fields[name] = [_number(each) for each in _as_list(value) if _is_true(each)]
            elif name == "UF_EMPLOYMENT_DATE":
                # Not documented as writable. A guess: only the site's own format is understood.
                if day := re.fullmatch(r"(\d\d)\.(\d\d)\.(\d{4})", str(value)):
                    fields[name] = "-".join(reversed(day.groups()))
            else:
                _refuse_type_unless(not isinstance(value, list | dict), name)
                fields[name] = "" if value is None else str(value)
        return fields


def _refuse_type_unless(is_right, name):
    if not is_right:
        raise _bad_argument("invalid_type_field", name)


def _is_email(text):
    return re.fullmatch(r"[^@\s]+@[\w-]+(\.[\w-]+)+", text) is not None


def _moment(value):
    """A date goes out with a time and a zone, and a missing one as empty text."""
    text = value.isoformat() if hasattr(value, "isoformat") else value or ""
    return f"{text}T03:00:00+03:00" if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else text


def _timing():
    now = datetime.now(MOSCOW)
    moment, text = now.timestamp(), now.isoformat(timespec="seconds")
    return {
        "start": moment,
        "finish": moment,
        "duration": 0,
        "processing": 0,
        "date_start": text,
        "date_finish": text,
        "operating_reset_at": int(moment) + 600,
        "operating": 0,
    }


def _page(rows, params):
    start = _number(params.get("START"))
    if start < 0:  # asks not to count
        return {"result": rows[:PAGE], "total": 0}
    following = {"next": start + PAGE} if start + PAGE < len(rows) else {}
    return {"result": rows[start : start + PAGE], **following, "total": len(rows)}


def _sorted(rows, name, order):
    if order.upper() not in ("ASC", "DESC"):
        raise _bad_argument(f'Invalid order "{order}"')
    name, is_falling = name.upper(), order.upper() == "DESC"
    return sorted(rows, key=lambda row: _comparable(name, row.get(name)), reverse=is_falling)


def _comparable(name, value):
    if name in ("ID", "PARENT", "SORT", "UF_DEPARTMENT", "UF_HEAD"):
        return _number(value)
    if name in ("ACTIVE", "IS_ONLINE"):
        return _is_active(value)
    text = "" if value is None else str(value)
    return text[:10] if name in _DATES else text.lower()  # that case is ignored is a guess


def _matches(row, prefix, name, wanted):
    if prefix.startswith("!"):
        return not _matches(row, prefix[1:], name, wanted)
    return any(
        _compare(prefix, _comparable(name, has), _comparable(name, wants))
        for has in _as_list(row.get(name))
        for wants in _as_list(wanted)
    )


def _compare(prefix, has, wants):
    orders = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
    if prefix in orders:
        return orders[prefix](has, wants)
    if prefix in ("=", "@") or not isinstance(has, str):
        return has == wants
    if prefix == "%":
        return wants in has
    # With no prefix too, as in the documents' example. That _ is a wildcard is a guess from SQL.
    return re.fullmatch(re.escape(wants).replace("%", ".*").replace("_", "."), has) is not None


def _has_name(user, wanted):
    words = " ".join(user.get(n, "") for n in ("NAME", "LAST_NAME", "SECOND_NAME")).lower().split()
    return all(any(word.startswith(start) for word in words) for start in wanted.lower().split())


def _with_results(value, results):
    """Fills in `$result[key][field]` from a batch's earlier calls."""

    def look_up(reference):
        found = results
        for key in re.findall(r"\[(.*?)\]", reference[0]):
            found = dict(enumerate(found)) if isinstance(found, list) else found
            found = found.get(key, found.get(_number(key), "")) if isinstance(found, dict) else ""
        return str(found)

    return re.sub(r"\$result(\[.*?\])+", look_up, value)


# How PHP reads and writes values.


def _params(request, query):
    kind = request.headers.get_content_type()
    if kind == "application/json":
        try:
            body = json.loads(request.body)
        except ValueError:
            body = {}
    elif kind == "application/x-www-form-urlencoded":
        body = _php_fields(parse_qsl(request.body, keep_blank_values=True))
    else:
        body = {}
    in_query = _php_fields(parse_qsl(query, keep_blank_values=True))
    return in_query | (body if isinstance(body, dict) else {})


def _php_fields(pairs):
    """`a[b][]=1` is {"a": {"b": ["1"]}}. Of a repeated plain name, the last value stays."""
    fields = {}
    for name, value in pairs:
        *path, last = [name.partition("[")[0], *re.findall(r"\[(.*?)\]", name)]
        level = fields
        for key in path:
            key = key or str(len(level))
            if not isinstance(level.get(key), dict):
                level[key] = {}
            level = level[key]
        level[last or str(len(level))] = value
    return {name: _with_lists(value) for name, value in fields.items()}


def _with_lists(value):
    if not isinstance(value, dict):
        return value
    return _php_array({key: _with_lists(inner) for key, inner in value.items()})


def _php_array(items):
    """A list if it is empty or its keys count up from 0."""
    return list(items.values()) if list(items) == [str(n) for n in range(len(items))] else items


def _upper(params):
    return {name.upper(): value for name, value in params.items()}


def _as_list(value):
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def _number(value):
    digits = re.match(r"-?\d+", str(value))
    return int(digits[0]) if digits else 0


def _is_true(value):
    """The text "false" is true."""
    return bool(value) and value != "0"


def _is_active(value):
    return _is_true(value) and value != "N"


class _Answer:
    """Worked out as it is played, since only the handler has a query's repeated names."""

    def __init__(self, account, request, bugs):
        self.account, self.request, self.bugs = account, request, bugs

    def play(self, handler, closing):
        try:
            reply = self.account.reply_to(self.request, urlsplit(handler.path).query)
        except Exception as bug:  # or it would pass for a lost answer
            self.bugs.append(bug)
            raise
        reply.play(handler, closing)


@contextmanager
def running_bitrix24(tls_context=None):
    """Yields a Bitrix24. It serves plain HTTP unless it is given a server's TLS context."""
    with fake_provider(tls_context) as server:
        account, bugs = Bitrix24(server.url), []
        server.always(lambda request: _Answer(account, request, bugs))
        yield account
    if bugs:
        raise bugs[0]
