"""The DNS, behind an interface small enough to replace in a test."""

import asyncio
import socket
from typing import Protocol

from reins.ground.findings import RefutedError, TransientError, UncheckedError

# A machine whose resolver denies every name would otherwise refute every answer.
CANARY = "iana.org"


class Dns(Protocol):
    """Both methods give [] for a domain or a record that does not exist, and raise OSError if unsure."""

    async def addresses(self, host: str) -> list[str]: ...

    async def mail_hosts(self, domain: str) -> list[str]: ...


class SystemDns:
    async def addresses(self, host: str) -> list[str]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            if error.errno not in (socket.EAI_NONAME, socket.EAI_NODATA):
                raise
            return []
        return [str(address[0]) for *_, address in found]

    async def mail_hosts(self, domain: str) -> list[str]:
        from dns import asyncresolver, exception, resolver

        try:
            records = await asyncresolver.resolve(domain, "MX", search=False, lifetime=5)
        except (resolver.NXDOMAIN, resolver.NoAnswer):
            return []
        except exception.DNSException as error:
            raise OSError(type(error).__name__) from error
        return [r.exchange.to_text() for r in sorted(records, key=lambda r: (r.preference, r.exchange))]


class Names:
    """Turns what a Dns says into findings."""

    def __init__(self, dns: Dns | None) -> None:
        self._dns = dns or SystemDns()
        self._may_be_offline = dns is None

    async def addresses(self, host: str) -> list[str]:
        return await self._ask("addresses", host, f"no such host: {host}")

    async def mail_hosts(self, domain: str) -> list[str]:
        hosts = await self._ask("mail_hosts", domain, f"{domain} has no MX record")
        if hosts == ["."]:  # RFC 7505
            raise RefutedError(f"{domain} declares that it takes no mail")
        return [host.rstrip(".") for host in hosts]

    async def _ask(self, question: str, name: str, absent: str) -> list[str]:
        ask = getattr(self._dns, question)
        try:
            answer: list[str] = await ask(_ascii(name))
            if not answer and self._may_be_offline and not await ask(CANARY):
                raise UncheckedError("this machine's DNS knows no public names")
        except OSError as error:
            raise TransientError(f"the DNS did not answer for {name}") from error
        if not answer:
            raise RefutedError(absent)
        return answer


def _ascii(name: str) -> str:
    from yarl import URL

    try:
        encoded = URL.build(scheme="http", host=name).raw_host or ""
        encoded.encode("idna")  # refuses empty and overlong labels
    except ValueError:
        encoded = ""
    if not encoded.strip(".") or len(encoded) > 253:
        raise RefutedError(f"{name!r} is not a domain name")
    return encoded
