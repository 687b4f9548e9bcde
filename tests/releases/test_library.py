"""A program that imports a release's exports keeps working. Later releases may only add to them."""

from tests.releases.probes import library
from tests.releases.support import assert_none, differences, recording


def test_every_export_can_be_used_as_it_could(release):
    old, new = recording(release, "exports"), library.exports()
    # An abstract method may gain a body, but a new one would break every subclass.
    for name in old.keys() & new.keys():
        assert {*new[name].pop("abstract", ())} <= {*old[name].pop("abstract", ())}, name
    assert_none(differences(old, new))
    assert_none(
        f"{name} has the new required parameter {parameter}"
        for name in old
        for parameter, facts in new[name].get("parameters", {}).items()
        if "default" not in facts and parameter not in old[name].get("parameters", {})
    )


def test_the_functions_return_what_they_returned(release):
    assert_none(differences(recording(release, "library"), library.results(release)))


def test_every_message_keeps_its_fields(release):
    old, new = recording(release, "messages"), library.messages()
    # A field that old clients had to send may become optional, and one that they could not count
    # on may always be sent.
    for sender, may_change in ("client", True), ("server", False):
        for facts in old[sender].values():
            if facts.get("required") is may_change:
                del facts["required"]
    # A field that clients send may accept more types. A bot is sent an option's value only in the
    # kind that it declared, so that field may too.
    widened = [(old["client"][path], new["client"].get(path)) for path in old["client"]]
    widened.append((old["server"]["setoption.value"], new["server"]["setoption.value"]))
    for was, now in widened:
        if now and {*was["type"].split(" | ")} <= {*now["type"].split(" | ")}:
            was["type"] = now["type"]
    assert_none(differences(old, new))
    assert_none(
        f"clients must send the new field {path}"
        for path, facts in new["client"].items()
        if facts.get("required")
        and path not in old["client"]
        and path.rpartition(".")[0].removesuffix("[]") in old["client"]
    )
