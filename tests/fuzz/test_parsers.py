from pathlib import Path

import pytest

from tests.fuzz.parsers import PARSERS, check
from tests.fuzz.seeds import seeds

FOUND = sorted(Path(__file__).with_name("found").glob("*-*"))
SEEDS = seeds()


@pytest.mark.parametrize("parser", PARSERS)
def test_the_seeds_are_valid(parser):
    assert [check(parser, seed) for seed in SEEDS[parser]] == [True] * max(len(SEEDS[parser]), 1)


@pytest.mark.parametrize("file", FOUND, ids=lambda file: file.name[:30])
def test_what_the_fuzzer_found_is_refused_clearly(file):
    assert not check(file.name.partition("-")[0], file.read_bytes())
