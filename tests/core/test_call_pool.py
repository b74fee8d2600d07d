from concurrent.futures import wait

import pytest
from structlog.testing import capture_logs

from portal.core.call_pool import CallPool


class FailingTogether(CallPool):
    def __init__(self, width):
        super().__init__(width)
        self._waiting = [self._fail] * width

    def _next_tasks(self, limit):
        tasks, self._waiting = self._waiting, []
        return tasks

    def _fail(self):
        raise ConnectionError


def test_tasks_that_fail_together_interrupt_the_lane_once_and_none_goes_unsaid(world):
    lane = FailingTogether(8)
    with world.app.app_context(), capture_logs() as logs:
        assert lane.step()
        wait(lane._in_flight)

        with pytest.raises(ConnectionError) as raised:
            lane.step()
        assert not lane.step()
        lane.close()

    errors = [raised.value, *(entry["exc_info"] for entry in logs)]
    assert len(errors) == len({*errors}) == 8


def test_a_lane_that_closes_logs_the_errors_that_no_step_saw(world):
    lane = FailingTogether(3)
    with world.app.app_context(), capture_logs() as logs:
        assert lane.step()
        lane.close()

    assert [entry["event"] for entry in logs] == ["job.failed"] * 3
