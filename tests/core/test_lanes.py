import pytest

from portal.core.lanes import Lane


class FailingTogether(Lane):
    def __init__(self, width):
        super().__init__(width)
        self._waiting = [self._fail] * width

    def _next_tasks(self, limit):
        tasks, self._waiting = self._waiting, []
        return tasks

    def _fail(self):
        raise ConnectionError


def test_tasks_that_fail_together_interrupt_the_lane_once(world):
    lane = FailingTogether(8)
    with world.app.app_context():
        assert lane.step()
        lane.close()

        with pytest.raises(ConnectionError):
            lane.step()
        assert not lane.step()
