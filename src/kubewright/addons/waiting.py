"""Waits until objects are healthy, or gone."""

import asyncio
import time
from collections.abc import Collection, Iterable

from kubewright.addons import evidence, health
from kubewright.addons.kube import Kube
from kubewright.addons.objects import Object, Ref, dig
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError

_MOST_DESCRIBED = 3


async def _present(kube: Kube, refs: Iterable[Ref]) -> list[Object]:
    return [item for item in await asyncio.gather(*map(kube.get, refs)) if item]


async def unwell(kube: Kube, refs: Iterable[Ref]) -> list[Object]:
    return [item for item in await _present(kube, filter(health.is_watched, refs)) if health.complaint(item)]


async def described(kube: Kube, items: list[Object]) -> str:
    texts = [await evidence.describe(kube, item) for item in items[:_MOST_DESCRIBED]]
    return "\n".join([*texts, *(f"{Ref.of(item)} {health.complaint(item)}." for item in items[_MOST_DESCRIBED:])])


async def until_healthy(kube: Kube, refs: Iterable[Ref], name: str, timeout: int, report: Report) -> None:
    deadline = time.monotonic() + timeout
    pause = 0.2
    said = ""
    while items := await unwell(kube, refs):
        failed = list(filter(health.has_failed, items))
        if failed or time.monotonic() > deadline:
            what = f"{name} has failed." if failed else f"{name} is not healthy after {timeout} s."
            fix = "Mend the cause above, then run apply again." + " If it only needs longer, raise its timeout." * (
                not failed
            )
            raise KubewrightError(what, cause=await described(kube, failed or items), fix=fix)
        pods = await evidence.unwell_pods(kube, items[0])
        text = f"{Ref.of(items[0])} {health.complaint(items[0])}" + (
            f"; a pod {health.pod_state(pods[0])}" if pods else ""
        )
        if text != said:
            report(said := text)
        await asyncio.sleep(pause)
        refs = [Ref.of(item) for item in items]
        pause = min(pause * 1.3, 2)


async def until_gone(kube: Kube, refs: Collection[Ref], timeout: int, report: Report) -> None:
    deadline = time.monotonic() + timeout
    said = ""
    while items := await _present(kube, refs):
        refs = [Ref.of(item) for item in items]
        if time.monotonic() > deadline:
            holds = (
                f"{Ref.of(x)} is held by {', '.join(dig(x, 'metadata', 'finalizers') or ['its content'])}."
                for x in items
            )
            fix = "Remove what still uses it, then run apply again."
            raise KubewrightError(f"{refs[0]} is still there after {timeout} s.", cause="\n".join(holds), fix=fix)
        if (text := f"waiting for {refs[0]} to go") != said:
            report(said := text)
        await asyncio.sleep(0.5)
