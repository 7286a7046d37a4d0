"""The mock compares JSON as JSON."""

from unittest.mock import ANY

import pytest


@pytest.mark.parametrize(
    ("sent", "other"), [(0, False), (True, 1), ([0], [False]), ([{"a": 1}], [{"a": True}]), (False, 0.0)]
)
def test_a_boolean_is_no_number(start, sent, other):
    peer = start("http", rules=[{"when": {"params": {"arguments": {"n": other}}}, "do": "error"}])
    assert "result" in peer.call(arguments={"n": sent})
    journal = peer.server.journal
    journal.assert_called("t", {"n": sent})
    journal.assert_called("t", {"n": ANY})
    with pytest.raises(AssertionError):
        journal.assert_called("t", {"n": other})
    with pytest.raises(AssertionError):
        journal.assert_requested("tools/call", params={"arguments": {"n": other}})


def test_a_whole_number_equals_its_fraction(start):
    peer = start("http")
    peer.call(arguments={"n": 1.0})
    assert peer.server.journal.assert_called("t", {"n": 1})
