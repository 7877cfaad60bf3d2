"""The copy of the store that each control plane keeps, for `recover` and for scheduled backups."""

import contextlib
from collections.abc import Mapping

from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.batch import STATE, sh
from kubewright.hosts.facts import read_sections
from kubewright.hosts.session import Session
from kubewright.store.records import FORMAT, Edition, StoreCopy

PATH = f"{STATE}/store.json"
_EDITION = f"{STATE}/store.edition"
FACTS = f"section edition; cat {_EDITION} 2>/dev/null\n"


def edition_in(sections: Mapping[str, str]) -> Edition | None:
    with contextlib.suppress(ValueError):
        return Edition.model_validate_json(sections.get("edition", ""))
    return None


async def write(session: Session, copy: StoreCopy) -> bool:
    """Only on a host that belongs to the cluster, since it holds every key. Says whether this one does."""
    puts = [sh("put", PATH, 600, copy.model_dump_json()), sh("put", _EDITION, 644, copy.edition.model_dump_json())]
    return "written" in await session.run(_if_ours(copy.cluster_id, *puts, "echo written"), timeout=60)


async def edition_on(session: Session, cluster_id: str) -> Edition | None:
    return edition_in(read_sections(await session.run(_if_ours(cluster_id, FACTS.strip() + " || true"), timeout=60)))


def _if_ours(cluster_id: str, *commands: str) -> str:
    return f"if {sh('grep', '-qs', f'^{cluster_id} ', f'{STATE}/owner')}; then {'; '.join(commands)}; fi"


async def read(session: Session) -> StoreCopy | None:
    return parse(await session.run(f"[ ! -e {PATH} ] || cat {PATH}", timeout=60, quiet=True), session.name)


def parse(text: str, node: str) -> StoreCopy | None:
    if not text.strip():
        return None
    try:
        copy = StoreCopy.model_validate_json(text)
    except ValueError:  # No detail: it would quote the secrets.
        fix = f"If a newer kubewright wrote it, upgrade. Otherwise delete {PATH} there."
        raise KubewrightError(f"The copy of the store on {node} cannot be read.", fix=fix) from None
    if max(copy.format, copy.record.format) > FORMAT:
        raise RefusedError(f"A newer kubewright wrote the copy of the store on {node}.", fix="Upgrade kubewright.")
    return copy
