"""A version is tidied once, and then stays as it is."""

import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from oxo_protocol.text import MAX_VERSION_CHARS, normalise_version, printable

# Escapes end in these letters, which the combining marks can join.
PIECES = [*"\n\t\r\x0c\x1e\u200e\U000e007a nx0\u0301\u0307\u0323\u00a8\ufb01", "a" * 50]
BACKSLASHES = ["\\", "\uff3c", "\\n", "\\x0", "\\u200"]


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map("".join)


@given(texts(PIECES + BACKSLASHES) | st.text())
@example("v2\n\u0301")
def test_tidying_a_version_twice_changes_nothing(text):
    once = normalise_version(text)
    assert normalise_version(once) == once
    assert once is None or (once.isprintable() and len(once) <= MAX_VERSION_CHARS)


@given(texts(PIECES[:-1]))
@example("v2\n\u0301")
def test_a_bot_keeps_the_version_that_release_0_1_0_stored(text):
    stored = " ".join(printable(unicodedata.normalize("NFKC", text), 256).split())
    if 0 < len(stored) <= MAX_VERSION_CHARS:
        assert normalise_version(text) == normalise_version(stored) == stored
