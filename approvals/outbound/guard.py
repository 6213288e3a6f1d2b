"""Which addresses Argus may connect to."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Networks = Sequence[IPv4Network | IPv6Network]
REFUSED = "The host has no public address, and ARGUS_OUTBOUND_ALLOW does not list it."

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NOT_PUBLIC = (
    # Older Pythons count parts of these as global.
    IPv4Network("192.0.0.0/24"),
    IPv6Network("2001::/23"),
    IPv6Network("2002::/16"),
    # Azure's host agent has a public number, but answers only inside a machine.
    IPv4Network("168.63.129.16/32"),
)


def permits(address: str, allowed: Networks, *, encrypted: bool = True) -> bool:
    """A public address over TLS, or any address that the operator has allowed. A name is never permitted."""
    try:
        parsed = _unwrapped(ip_address(address))
    except ValueError:
        return False
    return any(parsed in network for network in allowed) or (encrypted and _is_public(parsed))


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address.ipv4_mapped or address in _NAT64 else address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _NOT_PUBLIC)
