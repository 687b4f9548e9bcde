"""Parsing and formatting a server's address."""

import re

from oxo_protocol.text import printable

DEFAULT_PORT = 7878
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*)):([0-9]{1,5})")


def parse_address(text: str) -> tuple[str, int]:
    """Read `HOST:PORT`, with an IPv6 host in brackets, or raise a ValueError."""
    found = _ADDRESS.fullmatch(text.strip())
    if not found or int(found[3]) > 65535:
        example = format_address("127.0.0.1", DEFAULT_PORT)
        raise ValueError(f"an address is HOST:PORT, like {example}, not '{printable(text, 60)}'")
    return found[1] or found[2], int(found[3])


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
