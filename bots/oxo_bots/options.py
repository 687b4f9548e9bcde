"""The option that `mcts` and `best` share, and how both read the value of an option."""

from oxo_clients import Option, Turn

MIN_MB = 16
"""The smallest tree. Half of it holds the children of every node on the longest possible path."""
DEFAULT_MB, MAX_MB = 256, 4096
MEMORY = Option("MemoryMB", "spin", DEFAULT_MB, min=MIN_MB, max=MAX_MB)


def spin_value(turn: Turn, option: Option) -> int:
    """The value of an integer option, clamped to its range.

    Only our own runner checks values before it sends them. Another referee may send anything.
    """
    assert option.min is not None
    assert option.max is not None
    wanted = turn.options.get(option.name)
    value = wanted if isinstance(wanted, int) else int(option.default)
    return int(min(max(value, option.min), option.max))
