"""Applies and deletes plain objects, in an order that works."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Collection, Iterable
from dataclasses import dataclass

from kubewright.addons import handover, health, waiting
from kubewright.addons.kube import ApiError, Kube
from kubewright.addons.objects import CRD, JOB, NAMESPACE, Object, Ref, dig, is_ours, manager_of, owned, release_of
from kubewright.engine.gathering import each_of
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError, combined

_RUNNING = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod")
_HOOKS = ("admissionregistration.k8s.io", "apiregistration.k8s.io")
_PASSING = ("failed calling webhook", "error looking up service account", "is being terminated")
_KIND_SECONDS = 60  # An operator may make its CRDs only once it runs.


def _wave(ref: Ref) -> int:
    """A webhook comes last: until its pods run, it would turn all else away."""
    if ref.type in (CRD, NAMESPACE):
        return 0
    if ref.group in _HOOKS:
        return 4
    if ref.is_custom:
        return 3
    return 2 if ref.kind in _RUNNING else 1


def _in_waves(refs: Iterable[Ref]) -> list[list[Ref]]:
    return [list(wave) for _, wave in itertools.groupby(sorted(refs, key=_wave), key=_wave)]


def _managers(item: Object) -> set[str]:
    return {share.get("manager") for share in dig(item, "metadata", "managedFields") or ()}


async def _all(work: Iterable[Awaitable[None]]) -> None:
    """Each runs to its end, and all failures are told together."""
    _, failures = await each_of(dict(enumerate(work)))
    if errors := list(failures.values()):
        raise errors[0] if len(errors) == 1 else combined(f"{len(errors)} objects failed.", errors[:10])


@dataclass(frozen=True)
class Applier:
    kube: Kube
    cluster: str
    name: str
    timeout: int
    report: Report
    sensitive: Collection[str] = ()

    async def apply(self, items: Iterable[Object]) -> None:
        by_ref = {Ref.of(item): item for item in items}
        waves = _in_waves(by_ref)
        if waves and _wave(waves[0][0]) == 0:
            await _all(self._apply(by_ref[ref]) for ref in waves[0])
            await waiting.until_healthy(self.kube, waves.pop(0), self.name, self.timeout, self.report)
        await self.make_namespaces(ref.namespace for ref in by_ref)
        for wave in waves:
            await _all(self._apply(by_ref[ref]) for ref in wave)

    async def make_namespaces(self, names: Iterable[str]) -> None:
        """With no label, so they stay: others may have put things in them."""
        for ref in {Ref(*NAMESPACE, "", name) for name in names if name}:
            if await self.kube.get(ref, only_metadata=True) is None:
                await self.kube.apply(ref.bare("v1"), manager_of(ref, self.name))

    async def delete(self, refs: Iterable[Ref]) -> None:
        """What has a finalizer goes while its operator still runs."""
        for wave in reversed(_in_waves(refs)):
            await _all(map(self.kube.delete, wave))
            await waiting.until_gone(self.kube, wave, self.timeout, self.report)

    async def _apply(self, item: Object) -> None:
        ref = Ref.of(item)
        deadline = time.monotonic() + self.timeout
        await self._wait_for_kind(item)
        while True:
            try:
                live = await self.kube.get(ref, only_metadata=ref.type != JOB)
                if live and is_ours(live) and ref.type == JOB and await self._has_to_run_again(item, live):
                    await self.delete([ref])
                labelled = owned(item, self.cluster) if live is None or is_ours(live) else item
                await self.kube.apply(labelled, manager_of(ref, self.name))
                if live and is_ours(live) and not release_of(live) and "helm" in _managers(live):
                    await handover.drop_fields(self.kube, ref, "helm")
                return
            except ApiError as error:
                if time.monotonic() > deadline or not any(text in error.cause for text in _PASSING):
                    raise self._explained(ref, error) from None
            self.report(f"waiting until the API takes {ref}")
            await asyncio.sleep(2)

    async def _has_to_run_again(self, job: Object, live: Object) -> bool:
        """A Job can neither change nor start over."""
        try:
            await self.kube.apply(owned(job, self.cluster), manager_of(Ref.of(job), self.name), dry_run=True)
        except ApiError as error:
            return "immutable" in error.cause
        return health.has_failed(live)

    def _explained(self, ref: Ref, error: ApiError) -> KubewrightError:
        if "immutable" in error.cause or "updates to statefulset spec" in error.cause:
            cause = "A field of it cannot change."
            fix = "Give it a new name, or delete it with kubectl and run apply again."
            return KubewrightError(error.what, cause=cause if ref.kind == "Secret" else error.cause[-400:], fix=fix)
        if ref.kind in ("Secret", *self.sensitive) and error.status in (400, 422, 500):
            cause = "Its answer may quote a secret, so it is not shown."
            return KubewrightError(
                error.what, cause=cause, fix="Check its keys, and that its values are text or base64."
            )
        return error

    async def _wait_for_kind(self, item: Object) -> None:
        deadline = time.monotonic() + (seconds := min(self.timeout, _KIND_SECONDS))
        for attempt in itertools.count():
            if self.kube.serves(item):
                return
            if time.monotonic() > deadline:
                what = f"The cluster has no kind {item['kind']} in {item['apiVersion']} after {seconds} s."
                raise KubewrightError(what, fix="Check its spelling, or name what brings its CRD under needs.")
            await asyncio.sleep(min(attempt / 4, 2))
            await self.kube.discover()
