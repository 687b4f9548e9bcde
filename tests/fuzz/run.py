"""Fuzz the parsers with atheris. An input that breaks one is saved in found/, for the tests."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

OURS = ["oxo_engine", "oxo_protocol", "oxo_clients", "oxo_server", "oxo_cli", "tomllib", "shlex"]
with atheris.instrument_imports(include=OURS):
    from tests.fuzz.parsers import PARSERS, check
    from tests.fuzz.seeds import seeds

FOUND = Path(__file__).with_name("found")
# This is the fuzzer's dictionary: tokens that random mutation would hardly ever produce.
WORDS = ["nan", "inf", "1e999", "9" * 30, "-1", "null", "true", "[]", "{}", "\\u0000", "\\u001b"]
WORDS += ["\\ud800", "\\n", "~x", "..", "1979-05-27", "\ufeff", "\u202e", "²", "x" * 300]


def fuzz(parser, seconds):
    FOUND.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        corpus, words = Path(name, "corpus"), Path(name, "words")
        corpus.mkdir()
        for number, seed in enumerate(seeds()[parser]):
            (corpus / str(number)).write_bytes(seed)
        spelt = ("".join(f"\\x{byte:02x}" for byte in word.encode()[:60]) for word in WORDS)
        words.write_text("".join(f'"{word}"\n' for word in spelt))
        flags = [f"-max_total_time={seconds}", f"-artifact_prefix={FOUND}/{parser}-"]
        flags += [f"-dict={words}", "-timeout=20", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], *flags, str(corpus)], partial(_one_input, parser))
        atheris.Fuzz()


def _one_input(parser, data):
    check(parser, data)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parser", nargs="?", choices=PARSERS)
    arguments.add_argument("--seconds", type=int, default=60, help="for each parser")
    chosen = arguments.parse_args()
    if chosen.parser:
        fuzz(chosen.parser, chosen.seconds)
    broken = []
    for parser in PARSERS:  # libFuzzer ends its process, so each gets one.
        print(f"== {parser}", flush=True)
        command = [sys.executable, "-m", __spec__.name, parser, "--seconds", str(chosen.seconds)]
        broken += [parser] * bool(subprocess.call(command))
    sys.exit(f"broken: {', '.join(broken)}" if broken else 0)


if __name__ == "__main__":
    main()
