from tests.events.conftest import memory_bots

__all__ = ["memory_bots"]
