"""An operator checks the SMS provider, and reads what the SMS have cost."""

from collections.abc import Iterator
from datetime import timedelta

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import SHELL, Operator, authorize_operator
from portal.accounts.users import PhoneRequest
from portal.companies.directory import list_companies
from portal.companies.models import Company
from portal.console.sms_usage import Usage, usage_by_month
from portal.core.db.paging import MAX_PAGE_SIZE
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import transaction
from portal.core.phones import mask_phone
from portal.sms.providers.base import SendResult
from portal.sms.sender.trial_message import send_trial_sms

MONTHS = 12

_TESTS = Counter("test sms", [Limit(10, timedelta(hours=1))])


def send_test_sms(by: Operator, fields: object, route: str | None = None) -> SendResult:
    """Outside a transaction."""
    with transaction():
        authorize_operator(by)
        phone = PhoneRequest.read(fields).phone_number
        if by != SHELL:
            _TESTS.check()
            _TESTS.hit()
        log_action(by, OperatorAction.TEST_SMS_SENT, detail=mask_phone(phone))
    return send_trial_sms(phone, route)


def usage_of_each(by: Operator, search: str | None) -> Iterator[tuple[Company, Usage]]:
    """Outside a transaction. Months with no SMS are left out."""
    cursor = None
    while True:
        with transaction():
            page = list_companies(by, {"q": search, "cursor": cursor, "limit": MAX_PAGE_SIZE})
            usage = usage_by_month([company.id for company in page.items], MONTHS)
        yield from ((c, month) for c in page.items for month in usage[c.id] if month.messages)
        if not (cursor := page.next_cursor):
            return
