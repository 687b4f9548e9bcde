"""`oxo train`: trains a network by self-play, and then tests it in a match."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from oxo_bots.best.kernels.network import LANES, MAX_GROUPS
from oxo_bots.best.weights import network_name
from oxo_bots.house import require_game
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.training.kernels import TRAINING_KERNELS
from oxo_bots.training.plan import RANDOM, SHIPPED, Plan
from oxo_bots.training.run import PlayChunks, TrainingRun
from oxo_cli.events import match
from oxo_cli.events.flags import GameFlags, RunFlags, SprtFlags
from oxo_cli.search import notify
from oxo_cli.values import read_sprt, within
from oxo_engine import InputError, get_game
from oxo_server.errors import JobError
from oxo_server.launch.pool import usable_cores
from oxo_server.model.event import MAX_GAMES
from oxo_server.stats.sprt import DEFAULT_ERROR_RATE

_MAX_WINDOW_POSITIONS = 20_000_000  # This many positions take under 4 GB.
_MAX_THREADS = 1024
_WIDTHS = (LANES, MAX_GROUPS * LANES)


def train(
    *,
    game: str = "oxomium",
    dir: Path | None = None,
    start: str = SHIPPED,
    generations: int = 40,
    positions: int = 100_000,
    nodes: int | None = None,
    reuse: int = 10,
    window: int = 20,
    rate: float = 0.0005,
    hindsight: float = 0.6,
    seed: int = 1,
    sprt: str = "0,15",
    test_games: int = 4000,
    test_nodes: int = 500,
    width: int | None = None,
    threads: int | None = None,
    dask: str | None = None,
) -> None:
    """Train a network for `best` by self-play, and test it against the one that it started from.

    Run the same command again to resume.

    Parameters
    ----------
    game
        The game. One network plays all the OXO games, and trains on them all.
    dir
        The folder for the run and its network; the default is train-NETWORK.
    start
        The weights to start from: shipped, random, or a network's file.
    generations
        Rounds of self-play and learning.
    positions
        New positions in each generation.
    nodes
        The nodes for each move of self-play; the default is 100, or 1 in OXO.
    reuse
        How many times a position is learnt from, on average.
    window
        How many generations of positions are kept.
    rate
        The learning rate at the start. It falls steadily to a fiftieth.
    hindsight
        The lambda of TD(lambda): the share of a position's target that comes from the next one's.
    seed
        Decides the random weights and the games.
    sprt
        ELO0,ELO1 for the test.
    test_games
        The maximum number of games in the test; 0 for no test.
    test_nodes
        The nodes for each move of the test.
    width
        The size of the first layer, with --start random: 128, the default, or 256.
    threads
        The threads to use on this machine; the default is one for each core.
    dask
        Do the self-play on the Dask cluster whose scheduler has this address.
    """
    rules = get_game(game)
    require_game("best", rules)
    if nodes is None:
        nodes = 1 if rules.has_dice else 100
    if width is not None and (start != RANDOM or width not in _WIDTHS):
        raise InputError("width must be 128 or 256, and only goes with --start random")
    plan = Plan(
        game=rules.name,
        start=start,
        generations=within("generations", generations, 1, 1_000_000),
        positions=within("positions", positions, 100, _MAX_WINDOW_POSITIONS),
        nodes=within("nodes", nodes, 1, 1_000_000),
        reuse=within("reuse", reuse, 1, 1000),
        window=within(
            "with so many positions, window", window, 1, _MAX_WINDOW_POSITIONS // positions
        ),
        rate=within("rate", rate, 0, 0.1),
        hindsight=within("hindsight", hindsight, 0, 1),
        seed=within("seed", seed, 0, 2**63),
        width=width,
    )
    read_sprt(sprt, DEFAULT_ERROR_RATE, DEFAULT_ERROR_RATE, "normalized")
    within("test-games", test_games, 0, MAX_GAMES)
    within("test-nodes", test_nodes, 1, 10**9)
    threads = usable_cores() if threads is None else within("threads", threads, 1, _MAX_THREADS)
    folder = dir or Path(f"train-{network_name(rules)}")
    try:
        training_run = _run_training(plan, folder, threads, dask)
    except OSError as error:
        file = f" ({error.filename})" if error.filename else ""
        raise JobError(f"cannot write in {folder}: {error.strerror}{file}") from None
    print(f"The network is {training_run.new_file}. To play with it: --set best.Networks={folder}")
    if test_games:
        sides = [f"new.Networks={folder}", f"old.Networks={training_run.old_file.parent}"]
        games = GameFlags(
            game=rules.name,
            games=test_games,
            nodes=test_nodes,
            set=sides,
            seed=str(seed),
            openings=None if rules.has_dice else "random:6",
            paired_dice=rules.has_dice,
        )
        run = RunFlags(db=folder / "test.db")
        match(
            "new=best", "old=best", game_flags=games, sprt_flags=SprtFlags(sprt=sprt), run_flags=run
        )


def _open_cluster(address: str | None) -> AbstractContextManager[PlayChunks | None]:
    if address is None:
        return nullcontext()
    # This import hashes every file of the release, which a local run has no need of.
    from oxo_cli.train_cluster import cluster_self_play

    return cluster_self_play(address, notify)


def _run_training(plan: Plan, folder: Path, threads: int, dask: str | None) -> TrainingRun:
    with _open_cluster(dask) as cluster, TrainingRun.open(plan, folder) as training_run:
        load_kernels(notify, TRAINING_KERNELS)
        if training_run.generations_done:
            print(f"Resuming after generation {training_run.generations_done}.")
        for number, error, seconds in training_run.run(threads, cluster):
            progress = f"Generation {number} of {plan.generations}"
            print(f"{progress}: error {error:.4f}, {seconds:,.0f} s of CPU so far", flush=True)
    return training_run
