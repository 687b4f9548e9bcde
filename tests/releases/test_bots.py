"""Ladders are rated against the house bots, so their seeded moves never change.

The moves of `mcts` do not depend on the processor. Its kernels are compiled without fast-math, so
their arithmetic is exact IEEE. Only a logarithm's last bit may differ, which is far too little to
reorder two moves. `best` does depend on the processor, and may improve, so only its options and the
meaning of its files are pinned.
"""

import pytest

from tests.releases.probes import bots, training
from tests.releases.support import assert_none, differences, recording


@pytest.mark.parametrize("name", ["random", "greedy", "mcts", "best"])
def test_a_house_bot_has_its_options_and_plays_its_seeded_moves(release, name):
    assert_none(differences(recording(release, "bots")[name], bots.house_bot(name)))


@pytest.mark.xdist_group("kernels")
@pytest.mark.parametrize("game", training.NETWORKS)
def test_a_network_means_what_it_meant_and_a_checkpoint_resumes(release, game):
    # The score of a `change` depends on the mark that the search plays after it, which may improve.
    recorded = recording(release, "training")[game]
    scores = {move: score for move, score in recorded.items() if "change:" not in move}
    training.unpack(release)
    assert_none(differences(scores, training.evaluate(game, f"{game}-finished")))

    printed = training.train(game, f"{game}-cut")
    assert printed.count("Generation ") == 1
    # The last generation's games depend on the processor, but it moves the weights very little.
    # The run's first network is far off, so a resume that lost the saved weights would show.
    tolerance = 0.02
    assert_none(differences(scores, training.evaluate(game, f"{game}-cut"), tolerance))
    assert any(differences(scores, training.evaluate(game, f"{game}-cut/start"), 3 * tolerance))
