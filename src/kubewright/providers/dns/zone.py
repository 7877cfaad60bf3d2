"""Changes to one zone. Each starts from what the zone holds at that moment, so it can run twice."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubewright.errors import KubewrightError, RefusedError
from kubewright.providers.dns.base import Change, Mark, RecordSet, Service
from kubewright.spec.values import is_ip

_CHALLENGE_TTL = 10


@dataclass(frozen=True)
class Edit:
    """Of the addresses, or the one host, that a name leads to."""

    name: str
    add: frozenset[str] = frozenset()
    remove: frozenset[str] | None = frozenset()  # None for all.
    ttl: int | None = None  # None leaves it as it is.


def type_of(value: str) -> str:
    return "CNAME" if not is_ip(value) else "AAAA" if ":" in value else "A"


def require_free(records: Iterable[RecordSet], name: str, domain: str, mark: Mark, *, for_host: bool) -> None:
    """A CNAME has its name to itself. Only Cloudflare allows one at the top of a zone, and answers with addresses."""
    for item in (item for item in records if item.name == name and item.mark != mark):
        if item.mark == mark._replace(is_tofus=True) and not for_host:
            continue  # Both are weighted, so one can take over from the other with no gap.
        if item.type in ("A", "AAAA", "CNAME") or (name != domain and (for_host or item.type == "NS")):
            raise RefusedError(
                f"There is a record {name} ({item.type}) that kubewright did not make for this cluster.",
                cause=f"It is of the cluster {item.mark.cluster} with the id {item.mark.cluster_id}."
                if item.mark
                else "",
                fix="Delete it, or choose another name.",
            )


@dataclass(frozen=True)
class Zone:
    domain: str
    id: str
    service: Service = field(repr=False, compare=False)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, repr=False, compare=False)

    async def edit(self, mark: Mark, edits: Sequence[Edit]) -> None:
        await self._change(lambda records: [x for edit in edits for x in self._changes(records, mark, edit)])

    @contextlib.asynccontextmanager
    async def published(self, texts: Mapping[str, Sequence[str]]) -> AsyncIterator[None]:
        """Those TXT records are on all its servers while this lasts. Someone else's may be at the same names."""
        quoted = {name: frozenset(f'"{text}"' for text in values) for name, values in texts.items()}
        try:
            await self._change(lambda records: _text_changes(records, quoted, frozenset.union))
            if texts:
                await self.service.spread()
            yield
        finally:
            await self._change(lambda records: _text_changes(records, quoted, frozenset.difference))

    async def _change(self, needed: Callable[[list[RecordSet]], list[Change]]) -> None:
        """After an error it looks again: the answer may have been lost, or someone else may have been quicker."""
        async with self._turn:
            for is_last in (False, True):
                changes = needed(await self.service.records(self.id))
                try:
                    if changes:
                        await self.service.change(self.id, changes)
                    break
                except KubewrightError:
                    if is_last:
                        raise

    def _changes(self, records: list[RecordSet], mark: Mark, edit: Edit) -> Iterator[Change]:
        own = {item.type: item for item in records if item.name == edit.name and item.mark == mark}
        values = {x for item in own.values() for x in item.values - edit.remove} if edit.remove is not None else set()
        if edit.add:
            for_host = not all(map(is_ip, edit.add))
            require_free(records, edit.name, self.domain, mark, for_host=for_host)
            values = {*edit.add, *(() if for_host else filter(is_ip, values))}
        wanted = {kind: frozenset(x for x in values if type_of(x) == kind) for kind in map(type_of, values)}
        yield from (Change(old, None) for kind, old in own.items() if kind not in wanted)
        for kind, answers in sorted(wanted.items()):
            old = own.get(kind)
            new = replace(old or RecordSet(edit.name, kind, 0, answers, mark), values=answers)
            if (new := replace(new, ttl=edit.ttl or new.ttl)) != old:
                yield Change(old, new)


def _text_changes(
    records: list[RecordSet],
    texts: Mapping[str, frozenset[str]],
    combine: Callable[[frozenset[str], frozenset[str]], frozenset[str]],
) -> list[Change]:
    present = {item.name: item for item in records if item.type == "TXT"}
    changes = []
    for name, ours in texts.items():
        item = present.get(name) or RecordSet(name, "TXT", _CHALLENGE_TTL, frozenset())
        if (values := combine(item.values, ours)) != item.values:
            changes.append(Change(present.get(name), replace(item, values=values) if values else None))
    return changes
