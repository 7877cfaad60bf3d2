"""How what is installed is doing now."""

import asyncio

from kubewright.addons import health, receipts, releases, waiting
from kubewright.addons.kube import Kube
from kubewright.addons.objects import CRD, Ref, placed
from kubewright.addons.receipts import Receipt


async def complaints(kube: Kube) -> dict[str, str]:
    """By name. It is empty for one that is healthy."""
    noted = await receipts.read_all(kube)
    return dict(zip(noted, await asyncio.gather(*(_complaint(kube, x) for x in noted.values())), strict=True))


async def _complaint(kube: Kube, receipt: Receipt) -> str:
    release = await releases.read(kube, *receipt.release) if receipt.release else None
    refs = {*receipt.objects, *placed(release.objects if release else (), receipt.namespace, ())}
    if unwell := await waiting.unwell(kube, sorted(ref for ref in refs if ref.type != CRD)):
        return f"{Ref.of(unwell[0])} {health.complaint(unwell[0])}."
    if receipt.release and release is None:
        return "Its release is gone. Run apply."
    return "" if receipt.done else "Its last change did not finish. Run apply."
