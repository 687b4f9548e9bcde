"""`oxo bot`: runs a house bot as a program, for any referee to launch."""

from oxo_bots.house import HOUSE_BOTS, run_house_bot
from oxo_engine.errors import InputError, unknown_name_message


def bot(name: str, /) -> None:
    """Run a house bot on standard input and output.

    Parameters
    ----------
    name
        random, greedy, mcts or best.
    """
    if name.lower() not in HOUSE_BOTS:
        raise InputError(unknown_name_message("house bot", name, HOUSE_BOTS))
    run_house_bot(name.lower())
