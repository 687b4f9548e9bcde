from collections.abc import Callable, Iterator

import pytest

from oxo_bots.best.bot import BestBot
from oxo_bots.best.engine import Engine
from oxo_bots.house import frozen_gc
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.mcts.bot import MctsBot
from oxo_clients import Bot
from oxo_server.launch.program import Program
from tests.bots.process import BotProcess


@pytest.fixture(scope="session")
def kernels() -> None:
    # As in a bot, this keeps Numba's objects from slowing every later collection.
    with frozen_gc():
        load_kernels(print)


@pytest.fixture(scope="session")
def mcts() -> MctsBot:
    bot = MctsBot()
    bot.prepare(print)
    return bot


@pytest.fixture(scope="session")
def best() -> BestBot:
    bot = BestBot()
    bot.prepare(print)
    return bot


@pytest.fixture(scope="session")
def engine() -> Engine:
    with frozen_gc():
        return Engine(print)


@pytest.fixture(scope="session", params=["mcts", "best"])
def searching_bot(request: pytest.FixtureRequest) -> Bot:
    return request.getfixturevalue(request.param)


@pytest.fixture
def launch() -> Iterator[Callable[..., BotProcess]]:
    """Starts house bots, and ends them with the test."""
    launched: list[BotProcess] = []

    def start(name: str) -> BotProcess:
        launched.append(BotProcess(Program("house", (name,)).command))
        return launched[-1]

    yield start
    for bot in launched:
        bot.kill()
