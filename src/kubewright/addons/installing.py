"""Carries a change out. Each part can run twice, and the receipt says done only at the very end."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from kubewright.addons import handover, helm, receipts, releases, waiting
from kubewright.addons.applying import Applier
from kubewright.addons.building import Built, cluster_wide_kinds
from kubewright.addons.changes import Change
from kubewright.addons.kube import Kube
from kubewright.addons.objects import NAMESPACE, Ref, manager_of, placed
from kubewright.addons.receipts import Receipt
from kubewright.digests import digest_of
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.spec.catalogue import ENTRIES
from kubewright.tools import process, programs


def receipt_for(built: Built) -> Receipt:
    bundle = built.bundle
    return Receipt(
        name=bundle.name,
        is_addon=bundle.workload is None,
        namespace=bundle.namespace,
        has_release=built.installation is not None,
        version=bundle.version,
        timeout=bundle.timeout,
        needs=bundle.needs,
        objects=tuple(built.own),
        values=digest_of(built.installation.values) if built.installation else "",
        sensitive=bundle.workload.sensitive if bundle.workload else (),
        secrets=built.secrets,
        done=built.digest,
    )


@dataclass
class Installer:
    kube: Kube
    cluster: str
    change: Change
    folder: Path
    report: Report

    async def remove(self) -> None:
        old = self.change.receipt
        assert old
        await receipts.write(self.kube, self.cluster, old.model_copy(update={"done": ""}))
        applier = self._applier(old)
        entry = ENTRIES.get(old.name) if old.is_addon else None
        await applier.apply(item for item in (entry.farewell if entry else ()) if self.kube.serves(item))
        # A custom resource may need its operator in order to go, and a hook may need all else.
        await applier.delete(ref for ref in self.change.losses.deletes if ref.is_custom)
        await self._uninstall()
        await applier.delete(self.change.losses.deletes)
        await receipts.delete(self.kube, old.name)

    async def begin(self) -> None:
        """All but waiting."""
        built, old = self.change.built, self.change.receipt
        assert built
        if old and self.change.uninstalls:
            await receipts.write(self.kube, self.cluster, old.model_copy(update={"done": ""}))
            await self._uninstall()
        built = await self._completed(built)
        new = receipt_for(built)
        both = {
            key: (*getattr(new, key), *(getattr(old, key) if old else ())) for key in ("secrets", "needs", "sensitive")
        }
        both["objects"] = (*built.everything, *self.change.losses.deletes)
        unfinished = new.model_copy(update={key: tuple(dict.fromkeys(x)) for key, x in both.items()} | {"done": ""})
        await receipts.write(self.kube, self.cluster, unfinished)
        if new.release and Ref(*NAMESPACE, "", new.namespace) in map(Ref.of, built.released or ()):
            await handover.namespace_for(self.kube, new.release)
        await self._applier(new).apply(item for item in built.first if Ref.of(item) not in self.change.skips)
        if built.installation:
            await self._install(built, new)
            if old and built.bundle.prerequisites and set(old.secrets) - set(new.secrets):
                await self._restart(built)

    async def finish(self) -> None:
        assert self.change.built
        built = await self._completed(self.change.built)
        new = receipt_for(built)
        applier = self._applier(receipt_for(built))
        await self.kube.discover()
        release = await releases.read(self.kube, new.name, new.namespace) if new.has_release else None
        refs = [*placed(release.objects if release else (), new.namespace, ()), *map(Ref.of, built.first)]
        await waiting.until_healthy(self.kube, refs, new.name, new.timeout, self.report)
        await applier.apply(built.last)
        await applier.delete(self.change.losses.deletes)
        await self._run_command(built)
        await receipts.write(self.kube, self.cluster, new)

    async def _completed(self, built: Built) -> Built:
        """A chart that could not be rendered for the plan may have CRDs."""
        if built.installation is None or built.released is not None:
            return built
        rendered = await built.installation.render(
            self.kube, await self.kube.version(), is_upgrade=self.change.is_upgrade
        )
        whole = built.with_chart(rendered)
        return whole.placed(cluster_wide_kinds(self.kube, [whole]))

    def _applier(self, receipt: Receipt) -> Applier:
        return Applier(self.kube, self.cluster, receipt.name, receipt.timeout, self.report, receipt.sensitive)

    async def _prepare_release(self, receipt: Receipt) -> None:
        def is_spared(ref: Ref) -> bool:
            either = {ref.placed(receipt.namespace, ()), ref._replace(namespace="")}
            return not either.isdisjoint(self.change.losses.spares)

        release = (receipt.name, receipt.namespace)
        await handover.from_release(self.kube, self.cluster, release, self.change.losses.hands_over)
        await releases.make_ready(self.kube, receipt.name, receipt.namespace, is_spared)

    async def _uninstall(self) -> None:
        if (old := self.change.receipt) and self.change.uninstalls:
            self.report("running helm uninstall")
            await self._prepare_release(old)
            await helm.uninstall(self.kube, old.name, old.namespace, old.timeout)

    async def _install(self, built: Built, receipt: Receipt) -> None:
        assert built.installation
        await self._applier(receipt).make_namespaces([receipt.namespace])
        await self._prepare_release(receipt)
        await releases.forget_if_never_deployed(self.kube, receipt.name, receipt.namespace)
        self.report("running helm upgrade")
        try:
            await built.installation.install(self.kube, receipt.timeout, takes_over=bool(self.change.takes_over))
        except KubewrightError as error:
            # A hook may fail because of its own pod, or because of the ones that it waits for.
            is_of_hook = re.search("(pre|post)-(install|upgrade)", error.cause)
            refs = map(Ref.of, [*built.hooks, *(built.released or ())] if is_of_hook else ())
            cause = "\n".join([error.cause, await waiting.described(self.kube, await waiting.unwell(self.kube, refs))])
            fix = "Mend the cause above, then run apply again."
            raise KubewrightError(f"Helm cannot install {receipt.name}.", cause=cause.strip(), fix=fix) from None
        for ref in self.change.takes_over:
            await handover.drop_fields(self.kube, ref, manager_of(ref, receipt.name))

    async def _restart(self, built: Built) -> None:
        """Its pods have read the old secret, and Helm does not know that it changed."""
        template = {"metadata": {"annotations": {"kubewright-restarted": datetime.now(UTC).isoformat()}}}
        for ref in (ref for ref in map(Ref.of, built.released or ()) if ref.type == ("apps", "Deployment")):
            await self.kube.merge(ref, {"spec": {"template": template}})

    async def _run_command(self, built: Built) -> None:
        if not (command := built.bundle.workload and built.bundle.workload.after):
            return
        self.report("running its after command")
        path = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{programs.folder()}"
        own = {"KUBECONFIG": str(self.kube.kubeconfig), "KUBECACHEDIR": str(self.kube.kubeconfig.parent), "PATH": path}
        environment = {**os.environ, **built.variables, **own}
        try:
            await process.run(
                "sh", "-ec", command, timeout=built.bundle.timeout, environment=environment, folder=self.folder
            )
        except KubewrightError as error:
            what = f"The after command of {built.bundle.name}{error.what.partition(command)[2]}"
            raise KubewrightError(what, cause=error.cause, fix="Mend it. The next apply runs it again.") from None
