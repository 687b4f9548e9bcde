"""The `oxo` command, which reads flags, calls the other packages and prints the result.

Its exit status is 0 when the job was done, 1 when it failed, and 2 for a wrong call.
"""

import sys

from oxo_bots.house import HOUSE_BOTS, run_house_bot
from oxo_cli.streams import ReaderGoneError, discard_output, guarded_streams, reopen_closed_streams
from oxo_engine import InputError
from oxo_server.errors import JobError, first_cause

# This gives each command's module and summary, under the heading that it has in the help. A module
# is imported only when its command runs.
_COMMANDS = {
    "For players": {
        "play": ("play", "Play in the terminal."),
        "show": ("show", "Step through a stored game."),
        "analyse": ("analyse", "Find a position's best moves, or a game's turning points."),
    },
    "For bot authors": {
        "check": ("check", "Test a bot against the protocol."),
        "match": ("events", "Play a match between two bots, or an SPRT."),
        "tune": ("events", "Tune a bot's parameters by SPSA."),
        "suite": ("suite", "Run a bot on test positions."),
        "make-suite": ("suite", "Make test positions, proven or from a bot's losses."),
        "dataset": ("dataset", "Turn stored games into training data."),
        "convert": ("convert", "Rewrite moves and positions in another notation."),
        "perft": ("perft", "Count move sequences."),
        "stats": ("stats", "Work out Elo and the SPRT from counts of results."),
        "connect": ("connect", "Put a bot on a server."),
    },
    "For organisers": {
        "tournament": ("events", "Play a round robin, gauntlet, Swiss, knockout or tour."),
        "contest": ("contest", "Build, sandbox and play a folder of other people's bots."),
        "ladder": ("ladder", "Add rated games between launched bots to a lasting ladder."),
        "resume": ("events", "Finish an interrupted event, or extend a match."),
        "stop": ("stop", "Stop an event once its games in play have ended."),
        "report": ("report", "Publish results as a static site, with private feedback."),
    },
    "For league keepers": {
        "ratings": ("ratings", "Rate the bots in a database."),
        "events": ("league", "List the stored events."),
        "players": ("league", "List the players and their versions."),
        "games": ("league", "List the stored games."),
        "versus": ("league", "Show two players' results against each other."),
        "league": ("league", "Rename, merge, retire, pin or hide, and undo it."),
        "export": ("records", "Write stored games as JSON Lines."),
        "verify": ("records", "Replay exported games, and check them."),
    },
    "For server operators": {
        "serve": ("serve", "Run the server."),
        "token": ("admin", "Register a name for the ladder, or revoke it."),
        "backup": ("admin", "Copy a database, even while it is in use."),
    },
    "For work on the house bots": {
        "bot": ("bot", "Run a house bot on standard input and output."),
        "train": ("train", "Train the networks of `best` by self-play."),
        "bench": ("bench", "Print the signature and speed of the search of `best`."),
    },
}


def main(arguments: list[str] | None = None) -> None:
    status = 0
    reopen_closed_streams()
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    except* InputError as errors:
        status = _report_error(errors, 2)
    except* JobError as errors:
        status = _report_error(errors, 1)
    except* KeyboardInterrupt:
        status = _report_error(JobError("interrupted"), 1)
    except* ReaderGoneError:
        status = 1
    sys.exit(status)


def _dispatch(arguments: list[str]) -> None:
    if len(arguments) == 2 and arguments[0] == "bot" and arguments[1] in HOUSE_BOTS:
        # We skip the argument parser, whose slow import would delay the bot's answer to `oxi`.
        run_house_bot(arguments[1])
        return

    from cyclopts import App, Group, Parameter

    from oxo_cli.process import prepare_process

    app = App(
        name="oxo",
        help="OXO Arena: a referee and game server for OXOmium, Ultimate Tic-Tac-Toe and OXO.",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_none",
        suppress_keyboard_interrupt=False,
    )
    for place, (heading, commands) in enumerate(_COMMANDS.items()):
        group = Group(heading, sort_key=place)
        for order, (name, (module, about)) in enumerate(commands.items()):
            target = f"{__name__}.{module}:{name.replace('-', '_')}"
            app.command(target, name=name, help=about, group=group, sort_key=order)
    app["--help"].group = app["--version"].group = Group("Flags", sort_key=len(_COMMANDS))
    prepare_process()
    with guarded_streams():
        app(arguments)


def _version() -> str:
    from importlib.metadata import version

    return version("oxo-arena")


def _report_error(errors: BaseException, status: int) -> int:
    try:
        print(f"oxo: {first_cause(errors)}", file=sys.stderr, flush=True)
    except OSError:
        discard_output(sys.stderr)  # Only the exit status is left to report the error.
    return status
