"""Which tests get the marker `slow` by themselves."""

import pytest

from tests.support.slow import starts_programs

TESTS = """
def serving(): return Installation()
def test_by_a_helper(): serving()
def test_by_a_fixture(tab): pass
def test_plain(world): world.invite()
"""


@pytest.mark.parametrize(
    ("names", "is_slow"),
    [
        (["test_by_a_helper"], True),
        (["test_by_a_fixture", "tab"], True),
        (["test_plain", "broker"], True),
        (["test_plain", "world"], False),
    ],
)
def test_a_test_is_slow_if_anything_it_uses_starts_a_program(tmp_path, names, is_slow):
    (tmp_path / "conftest.py").write_text("def tab(): return sync_playwright()")
    (path := tmp_path / "test_sample.py").write_text(TESTS)
    assert starts_programs(path, names) == is_slow
