"""Which options count as changed, and how a bot's settings are reported."""

import pytest

from oxo_engine import InputError
from oxo_protocol import Option
from oxo_protocol.text import normalise_version
from oxo_server.launch.options import changed_options, exceeds_nodes
from oxo_server.storage.conditions import describe_options, rated_version

DECLARED = [
    Option("Seed", "spin", 0),
    Option("Depth", "spin", 1, min=1, max=9),
    Option("Book", "check", False),
    Option("Style", "combo", "CALM", choices=["calm", "Wild"]),
    Option("C", "float", 1, min=0, max=2.5),
]


@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ("", ""),
        ("depth=+01 BOOK=off style=Calm", ""),
        ("style=wild depth=03 book=yes", "Book=true Depth=3 Style=Wild"),
        ("depth=3 DEPTH=1", ""),
        ("seed=0", "Seed=0"),
        ("c=1.00", ""),
        ("c=25E-2", "C=0.25"),
        ("c=-0", "C=0.0"),
    ],
)
def test_changed_options_have_one_spelling(typed, changed):
    pairs = [tuple(tuple(word.split("=")) for word in text.split()) for text in (typed, changed)]
    assert changed_options(DECLARED, pairs[0]) == pairs[1]


def test_a_wrong_option_is_refused():
    with pytest.raises(InputError, match="from 1 to 9"):
        changed_options(DECLARED, [("Depth", "10")])


@pytest.mark.parametrize("text", ["2.51", "-0.1", "nan", "inf", "1e999", "1_0", ""])
def test_a_float_must_be_a_number_in_its_range(text):
    with pytest.raises(InputError, match=r"a number from 0 to 2\.5"):
        changed_options(DECLARED, [("C", text)])


def version_with_options(version, options):
    return rated_version(version, describe_options(options)) or None


def test_changed_options_join_the_version():
    assert version_with_options("1.2", [("Depth", "3")]) == "1.2, Depth=3"
    assert version_with_options(None, [("Book", "true"), ("Depth", "3")]) == "Book=true, Depth=3"
    assert (version_with_options("1.2", []), version_with_options(None, [])) == ("1.2", None)
    long = [version_with_options("1", [("Path", "x" * 4000 + end)]) for end in "ab"]
    assert max(map(len, long)) <= 256
    assert normalise_version(long[0]) != normalise_version(long[1])


def test_only_a_large_overshoot_exceeds_a_node_limit():
    assert [exceeds_nodes(nodes, 100) for nodes in (0, 214, 215, 50_000)] == [0, 0, 1, 1]
    assert not exceeds_nodes(64, 1)
