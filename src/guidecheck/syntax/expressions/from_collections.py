"""Defines the filters of Ansible's collections that validation files use most: those for addresses, and a few more."""

import ipaddress
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

_Interface = ipaddress.IPv4Interface | ipaddress.IPv6Interface


def _is_network(address: _Interface) -> bool:
    return address.network.num_addresses > 1 and address.ip == address.network.network_address


def _is_host(address: _Interface) -> bool:
    return not _is_network(address) or address.network.num_addresses == 2


_QUERIES: dict[str, Callable[[_Interface], object]] = {
    "address": lambda address: str(address.ip) if _is_host(address) or address.version == 6 else None,
    "bool": lambda address: True,
    "broadcast": lambda address: str(address.network[-1]) if address.network.num_addresses > 2 else None,
    "host": lambda address: str(address) if _is_host(address) else None,
    "net": lambda address: str(address) if _is_network(address) else None,
    "netmask": lambda address: str(address.netmask),
    "network": lambda address: str(address.network.network_address),
    "prefix": lambda address: address.network.prefixlen,
    "size": lambda address: address.network.num_addresses,
    "subnet": lambda address: str(address.network),
    "version": lambda address: address.version,
}


def ipaddr(value: object, query: object = "", version: int | None = None) -> object:
    """Return what the query asks of an address, or false if it is none. A list gives the answers that there are."""
    if isinstance(value, list | tuple):
        return [found for each in value if (found := ipaddr(each, query, version))]
    is_number = str(value).isdecimal() and bool(value)
    try:
        read = ipaddress.IPv6Interface if version == 6 else ipaddress.ip_interface
        address = read(int(str(value)) if is_number else str(value))
    except ValueError:
        return False
    if version not in (None, address.version):
        return False
    written = str(address if "/" in str(value) else address.ip)
    if (query := str(query)) in _QUERIES:
        return _QUERIES[query](address)
    if not query:
        return written
    try:
        within = ipaddress.ip_network(query if "/" in query else "", strict=False)
    except ValueError:
        raise ValueError(f"ipaddr takes a network or one of {', '.join(_QUERIES)} here, not {query!r}") from None
    is_inside = address.network[0] in within and address.network[-1] in within
    return (str(address) if is_number else written) if is_inside else None


def _without(data: object, target: Iterable[str]) -> object:
    if isinstance(data, Mapping):
        return {key: _without(each, target) for key, each in data.items() if key not in target}
    return [_without(each, target) for each in data] if isinstance(data, list) else data


_OF_UTILS: dict[str, Callable[..., Any]] = {
    "ipaddr": ipaddr,
    "ipv4": partial(ipaddr, version=4),
    "ipv6": partial(ipaddr, version=6),
}
FROM_COLLECTIONS: dict[str, Callable[..., Any]] = {
    **{
        prefix + name: each
        for name, each in _OF_UTILS.items()
        for prefix in ("", "ansible.netcommon.", "ansible.utils.")
    },
    "ansible.utils.remove_keys": _without,
    "community.general.counter": lambda items: dict(Counter(items)),
}
