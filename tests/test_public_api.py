"""What is exported is promised for good, so a change here must be deliberate."""

import doctest
from importlib import import_module

import pytest

PROMISED = {
    "oxo_engine": """GAMES Game GameRecord IllegalMoveError InputError Limit MoveError Outcome
        Playthrough Position RecordError UnreadableMoveError get_game perft read_boards verify""",
    "oxo_protocol": """MAX_LINE_BYTES PROTOCOL BestMove Challenge ClientMessage Error Go Id Info
        IsReady Ladder Leave LineSplitter List Lobby Moved NewGame Notice OpenSeek Option Oxi
        Playing Position ProtocolError Queued Quit ReadyOk Resign Result Seek ServerMessage
        SetOption Stop Watch Welcome decode_client_message decode_server_message encode
        Accept Cancelled Decline Presence Withdraw""",
    "oxo_clients": "Bot Option Turn run_bot",
    "oxo_bots": "HOUSE_BOTS analyse",
    "oxo_envs": "Batch Encoding IllegalMoveError Symmetry env get_encoding gym_env policy_bot",
    "oxo_server": "",
}


@pytest.mark.parametrize("package", PROMISED)
def test_the_exports_and_their_examples(package):
    module = import_module(package)
    assert {name for name in module.__all__ if hasattr(module, name)} == {
        *PROMISED[package].split()
    }
    assert doctest.testmod(module).failed == 0
