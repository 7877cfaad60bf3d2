"""Compute Engine, as a cloud of plain machines."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from kubewright.errors import KubewrightError
from kubewright.providers.base import disowned
from kubewright.providers.google import machines, names, network, offer
from kubewright.providers.google.account import Account, Json
from kubewright.providers.google.finding import Finder, path_of
from kubewright.providers.tofu_machines.cloud import Kind
from kubewright.providers.tofu_machines.sight import Machine, Offer, Sight, Volume
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.tofu.config import Block

_SECONDS, _POLL_SECONDS = 600, 2
_WAKING = {"TERMINATED": "start", "STOPPED": "start", "SUSPENDED": "resume"}


class Compute:
    title: ClassVar[str] = "Google"
    tofu_provider: ClassVar[str] = "google"
    kinds: ClassVar[Mapping[str, Kind]] = names.KINDS
    pinned: ClassVar[tuple[str, ...]] = ("project", "region")

    def __init__(self, settings: Provider, reader: SecretReader) -> None:
        self._settings = settings
        self._account = Account(settings, reader)

    async def variables(self) -> Mapping[str, str]:
        return await self._account.variables()

    def provider_settings(self) -> Mapping[str, Any]:
        return self._account.provider_settings()

    async def find(self, cluster: str, scope: str) -> Sight:
        return await Finder(self._account, self._settings, cluster, scope).sight()

    async def look_up(self, spec: ClusterSpec) -> Offer:
        return await offer.look_up(self._account, spec)

    def imagined(self, spec: ClusterSpec) -> Offer:
        return offer.imagined(spec)

    def blocks(self, wishes: Wishes) -> Iterator[Block]:
        *vpc, subnet = network.network(wishes)
        yield from (*vpc, subnet, *network.firewall(wishes, subnet.arguments["network"]))
        for name in wishes.nodes:
            yield from machines.machine(wishes, name, subnet)

    def first_boot(self, wishes: Wishes) -> dict[str, str]:
        return {f"startup-scripts/{name}.sh": machines.first_boot(wishes, name) for name in wishes.nodes}

    async def start(self, machine: Machine) -> None:
        """One that is still stopping cannot be started yet, and one that is starting need not be."""
        deadline = time.monotonic() + _SECONDS
        while (status := (await self._read(machine.found.id))["status"]) != "RUNNING":
            if time.monotonic() > deadline:
                raise KubewrightError(f"{machine.name} is still {status} after {_SECONDS} s.", fix="Run apply again.")
            if verb := _WAKING.get(status):
                await self._change(f"{machine.found.id}/{verb}", None, f"Google cannot start {machine.name}.")
            await asyncio.sleep(0 if verb else _POLL_SECONDS)

    async def hand_over(self, volume: Volume) -> None:
        assert volume.found
        disk = await self._read(volume.found.id)
        body = {"labels": disowned(disk.get("labels", {})), "labelFingerprint": disk["labelFingerprint"]}
        await self._change(f"{volume.found.id}/setLabels", body, f"Google cannot relabel {volume.name}.")

    async def _read(self, path: str) -> Json:
        return self._there(path, await self._account.get("compute", path))

    async def _change(self, path: str, body: Json | None, failure: str) -> None:
        operation = self._there(path, await self._account.request("POST", "compute", path, {}, body))
        deadline = time.monotonic() + _SECONDS
        fix = "Run the command again later."
        while operation["status"] != "DONE":
            if time.monotonic() > deadline:
                raise KubewrightError(failure, cause=f"It has not ended after {_SECONDS} s.", fix=fix)
            await asyncio.sleep(_POLL_SECONDS)
            operation = await self._read(path_of(operation))
        if errors := operation.get("error", {}).get("errors"):
            raise KubewrightError(failure, cause="\n".join(error["message"] for error in errors), fix=fix)

    def _there(self, path: str, item: Json | None) -> Json:
        if item is None:
            raise KubewrightError(f"Google no longer has {path}.", fix="Run the command again.")
        return item
