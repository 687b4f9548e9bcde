"""Splitting lines, decoding messages and typed commands, and checking names."""

import json
from itertools import pairwise
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

import oxo_protocol as oxi
from oxo_protocol import LineSplitter, ProtocolError, decode_client_message, decode_server_message
from oxo_protocol.codec import CLIENT_TYPES
from oxo_protocol.text import checked_name, closest_name, name_key, printable
from oxo_protocol.typed import parse_command


def test_fields_that_do_not_apply_are_left_out_but_null_seats_are_not():
    assert json.loads(oxi.encode(oxi.Go(1, "7", ("e5",), nodes=5))) == {
        "type": "go",
        "id": 1,
        "game_id": "7",
        "legal": ["e5"],
        "nodes": 5,
    }
    assert b'"seat":null' in oxi.encode(oxi.NewGame("7", "ultimate", None, ("a", "b"), False))
    assert b'"winner":null' in oxi.encode(oxi.Result("7", None, "aborted", []))


def test_what_a_later_release_adds_is_ignored():
    assert decode_client_message(b'{"type":"list","page":{"n":2}}') == oxi.List()
    assert decode_server_message(b'{"type":"fireworks"}') is None
    result = b'{"type":"result","game_id":"1","winner":0,"reason":"bribe","moves":[]}'
    assert decode_server_message(result).reason == "bribe"


@pytest.mark.parametrize(
    ("line", "code", "request_type", "cause"),
    [
        (b"hello", "malformed", None, "JSON object"),
        (b"[1]", "malformed", None, "JSON object"),
        (b'{"type":"id","name":"\xff"}', "malformed", "id", "bad id"),
        (b'{"type":"bestmove"}', "malformed", "bestmove", "`move`"),
        (b'{"type":"list","offset":' + b"9" * 4000 + b"}", "malformed", "list", "offset"),
        (b'{"type":"info","score":35', "malformed", None, "JSON object"),
        (b'{"type":"seek","game":"a","seat":2}', "malformed", "seek", "seat"),
        (b'{"type":"list","x":' + b"[" * 5000, "malformed", None, "nest"),
        (b'{"type":"' + b"x" * 5000 + b'"}', "malformed", "x" * 32 + "...", "send: id"),
        (None, "limit", None, "65536"),
    ],
    ids=range(10),
)
def test_a_bad_line_gets_a_short_error(line, code, request_type, cause):
    with pytest.raises(ProtocolError, match=cause) as caught:
        decode_client_message(line)
    assert (caught.value.code, caught.value.request) == (code, request_type)
    assert len(str(caught.value)) < 400


def test_brackets_in_a_string_are_not_nesting():
    text = '\\"' + "[{" * 500
    assert decode_client_message(oxi.encode(oxi.Info(string=text))).string == text


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists
)
FIELDS = sorted({field for kind in get_args(oxi.ClientMessage) for field in kind.__struct_fields__})
OBJECTS = st.builds(
    lambda kind, fields: json.dumps(fields | {"type": kind}).encode(),
    st.sampled_from(CLIENT_TYPES),
    st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3),
)


@pytest.mark.parametrize("read", [decode_client_message, parse_command])
@given(line=st.binary(max_size=30) | OBJECTS)
def test_any_line_is_a_message_or_a_protocol_error(read, line):
    try:
        message = read(line)
    except ProtocolError as error:
        message = error.to_message()
        assert message.message.isprintable()
    assert message is None or json.loads(oxi.encode(message))["type"]


@given(cuts=st.lists(st.integers(0, 40)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(cuts):
    stream = b"\xef\xbb\xbfone\r\n\r\n \t\n two words \nlast"
    edges, splitter = [0, *sorted(cuts), 99], LineSplitter()
    lines = [ln for a, b in pairwise(edges) for ln in splitter.feed(stream[a:b])]
    assert lines + splitter.finish() == [b"one", b"two words", b"last"]


def test_a_line_that_is_too_long_is_reported_once_and_at_once():
    splitter, longest = LineSplitter(), b"x" * oxi.MAX_LINE_BYTES
    assert splitter.feed(longest + b"\r\n") == [longest]
    assert splitter.feed(longest + b"x") == [None]
    assert splitter.feed(longest) + splitter.feed(b"x\nnext\n") == [b"next"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ID Ann  Lee", oxi.Id("Ann Lee", live=True)),
        ("seek oxo-a Ann Lee seat=1 TC=5+1", oxi.Seek("oxo-a", "Ann Lee", 1, "5+1")),
        ("watch 1-2", oxi.Watch("1-2")),
        ("Resign", oxi.Resign()),
        ("o@c3", oxi.BestMove("o@c3")),
        ("help", None),
    ],
)
def test_typed_commands(line, message):
    assert parse_command(line.encode()) == message


@pytest.mark.parametrize(
    "name", ["", " ", "a\n", "a\x1b[2J", "a\u202eb", "=SUM", "\u3164", "a" * 41]
)
def test_a_name_that_could_mislead_is_refused(name):
    with pytest.raises(ProtocolError, match="a name is"):
        checked_name(name)


def test_names_that_look_alike_are_one_name():
    assert name_key("Ann\u00a0 \uff2cee ") == name_key("ann lee")


@given(text=st.text())
def test_any_text_can_be_made_a_name_or_shown(text):
    assert checked_name(closest_name(text))
    assert printable(text).isprintable()
