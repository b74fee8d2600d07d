"""The signed cookie that holds a browser's CSRF secret, when clocks disagree."""

import time

import pytest
import time_machine

DAY = 24 * 3600


@pytest.mark.parametrize(
    ("seconds_ahead", "status"), [(2, 200), (DAY, 200), (-29 * DAY, 200), (-31 * DAY, 400)]
)
def test_a_form_works_unless_its_cookie_is_too_old(world, agency, seconds_ahead, status):
    with time_machine.travel(time.time() + seconds_ahead):
        form = world.browser().open("/sign-in")

    assert form.submit("Получить код", phoneNumber=agency.owner.phone).status_code == status
