"""Network addresses: reading and writing a server's, and grouping clients' for their limits."""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from oxo_protocol.text import printable

DEFAULT_PORT = 7878
_IPV6_HOST_BITS = 64  # A subscriber has at least a /64, so all of one counts as one source.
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


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AddressGrouper:
    """Maps an IP address to the key that its connections are counted under."""

    def __init__(self, trusted: Iterable[str]) -> None:
        self._trusted = [ip_network(network, strict=False) for network in trusted]

    def of(self, address: str) -> str | None:
        """Return the address's key, or None if it is in a trusted network and has no limit."""
        try:
            ip = ip_address(address)
        except ValueError:
            return "unknown"
        if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
            ip = ip.ipv4_mapped
        if any(ip in network for network in self._trusted):
            return None
        return str(ip if ip.version == 4 else int(ip) >> _IPV6_HOST_BITS)
