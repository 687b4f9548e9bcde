"""A script that calls a release's commands keeps working, and its files are read as they were."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.releases.probes import commands
from tests.releases.support import assert_none, differences, recording, run_oxo


def test_every_command_takes_the_arguments_that_it_took(release):
    old, new = recording(release, "flags"), commands.flags()
    # An argument that was required may become optional.
    for arguments in old.values():
        for facts in arguments.values():
            if facts.get("required"):
                del facts["required"]
    if release.name == "0.1.0":
        # This flag still takes one number, and may now be given again.
        old["export"]["--event"]["takes"] = "many"
    assert_none(differences(old, new))
    assert_none(
        f"`{command}` has the new requirement {name}"
        for command in old
        for name, facts in new[command].items()
        if facts.get("required") and name not in old[command]
    )
    assert_none(
        f"`{command}` takes only some values for {name}"
        for command in old
        for name, facts in old[command].items()
        if "choices" in new[command][name] and "choices" not in facts
    )


def test_the_commands_give_the_results_that_they_gave(release):
    old = recording(release, "outputs")
    if release.name == "0.1.0":
        # This result was wrong: it gave a certainty of 1.0 from two games.
        old["sprt result"]["los"] = 0.875
    assert_none(differences(old, commands.outputs(release)))


def test_unfinished_events_end_with_the_games_of_an_unbroken_run(release):
    whole = recording(release, "unfinished")
    before, after = commands.resume_events(release)
    assert before.keys() < after.keys() == whole.keys()
    assert_none(differences(whole, after))


@pytest.mark.usefixtures("scratch")
def test_a_config_file_may_name_a_certificate_and_its_key(capsys):
    Path("server.toml").write_text('port = 0\ntls_cert = "chain.pem"\ntls_key = "key.pem"')
    run_oxo("serve", "--config", "server.toml", status=2)
    assert "chain.pem" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "status", "text"),
    [
        ("oxo_server perft oxomium 1", 0, "9\n"),
        # Making a book takes too long for a test, so this only gets as far as its usage.
        ("oxo_bots.training.book oxo-a", 1, "oxomium, ultimate, ultimate-count"),
    ],
)
def test_the_modules_can_be_run(command, status, text):
    words = [sys.executable, "-P", "-m", *command.split()]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert text in done.stdout + done.stderr
