"""The referee, the server, matches and storage. Its public face is the `oxo` command."""

__all__: list[str] = []
