"""Grouping clients' IP addresses, so that limits can be applied to each source."""

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

_IPV6_HOST_BITS = 64  # A subscriber has at least a /64, so all of one counts as one source.


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Origins:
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
