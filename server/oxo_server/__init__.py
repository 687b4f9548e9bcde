"""The referee, the server, events and storage.

Nothing here is exported: programs use it through the `oxo` command and the OXI protocol.
docs/architecture.md describes the folders, and the one direction in which they import each other.
"""

__all__: list[str] = []
