"""What the searching bots' options have in common."""

from oxo_clients import Option, Turn

LEAST_MB = 16
"""For a tree. Half of it then holds the children of the longest path that there can be."""
DEFAULT_MB, MOST_MB = 256, 4096
MEMORY = Option("MemoryMB", "spin", DEFAULT_MB, min=LEAST_MB, max=MOST_MB)


def spin_value(turn: Turn, option: Option) -> int:
    """The nearest to what was set. Only the runner checks values, and anyone may send one."""
    assert option.min is not None
    assert option.max is not None
    wanted = turn.options.get(option.name)
    value = wanted if isinstance(wanted, int) else int(option.default)
    return min(max(value, option.min), option.max)
