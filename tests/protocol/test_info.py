"""An `info` with unknown or invalid fields."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxo_protocol import Info, ProtocolError, decode_client_message, encode
from oxo_protocol.info import MAX_EXTRA_BYTES, MAX_EXTRA_FIELDS, PlainInfo, describe_invalid

GOOD = {"depth": 3, "nodes": 50, "score": 0.5, "pv": ["e5"], "string": "hm"}


def read(**fields):
    return decode_client_message(json.dumps(fields | {"type": "info"}).encode())


def test_a_valid_info_is_read_as_it_is():
    assert read(**GOOD) == Info(**GOOD)
    fields = [[(f.name, f.type) for f in msgspec.structs.fields(k)] for k in (PlainInfo, Info)]
    assert fields[0] == fields[1][:-1]


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("score", 35, 35),
        ("score", {"cp": 35}, {"cp": 35}),
        ("score", -0.1, -0.1),
        ("score", True, True),
        ("score", float("nan"), None),
        ("score", 10**400, None),
        ("nodes", 2**63, None),
        ("depth", "9", "9"),
        ("pv", [1, 2], [1, 2]),
        ("string", "\ud800", None),
    ],
    ids=range(10),
)
def test_an_invalid_field_costs_only_itself(name, value, kept):
    info = read(**GOOD | {name: value})
    assert info == Info(**GOOD | {name: None}, extra={f"invalid_{name}": kept})
    assert f"`{name}` must be" in describe_invalid(info)


@pytest.mark.parametrize("value", [b"9" * 5000, b"1e999", b'"\xff"', b"[[[[[1]]]]]", b"-Infinity"])
def test_a_value_that_is_not_safe_to_store_is_counted(value):
    info = decode_client_message(b'{"type":"info","x":%s,"depth":2,"y":[[1]]}' % value)
    assert info == Info(depth=2, extra={"y": [[1]], "omitted_fields": 1})


@pytest.mark.parametrize("name", [b"x", b"pv", b"score", b"type"])
def test_an_info_may_nest_no_deeper_than_any_line(name):
    with pytest.raises(ProtocolError, match="nest"):
        decode_client_message(b'{"type":"info","%s":%s' % (name, b"[" * 30_000))


def test_unknown_fields_are_kept_within_the_limits():
    info = read(depth=1, tree="x" * MAX_EXTRA_BYTES, nps=9, wdl=[1, 2, 3])
    assert info == Info(depth=1, extra={"nps": 9, "wdl": [1, 2, 3], "omitted_fields": 1})
    assert describe_invalid(info) is None
    extra = read(**{f"k{n}": n for n in range(100)}, score=35).extra
    assert (extra["invalid_score"], extra["omitted_fields"]) == (35, 101 - MAX_EXTRA_FIELDS)


def test_an_extra_field_cannot_pose_as_a_real_one():
    info = read(score=0.5, extra={"score": 35, "nps": 9})
    assert info == Info(score=0.5, extra={"invalid_score": 35, "nps": 9})


NAMES = st.sampled_from([*GOOD, "extra", "type", "invalid_score", "omitted_fields"]) | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text().map(lambda t: t * 40),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)


@given(fields=st.dictionaries(NAMES, VALUES, max_size=6))
def test_any_info_is_bounded_and_survives_a_relay(fields):
    info = read(**fields)
    assert info.score is None or 0 <= info.score <= 1
    assert len(msgspec.json.encode(info.extra)) <= MAX_EXTRA_BYTES
    assert not {*GOOD, "extra", "type"} & set(info.extra or ())
    assert decode_client_message(encode(info)) == info
