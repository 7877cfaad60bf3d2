"""A folder's clusters, each with its environments."""

import contextlib
from collections.abc import Sequence
from typing import cast

from kubewright.errors import InputError
from kubewright.importers.kubestack import aks, eks, gke
from kubewright.importers.kubestack.features import features_of
from kubewright.importers.kubestack.modules import Module, is_wanted, kind_of
from kubewright.importers.kubestack.owners import owner_of
from kubewright.importers.kubestack.reading import name_of
from kubewright.importers.kubestack.table import TABLE
from kubewright.importers.kubestack.workspace import Secrets, Workspace
from kubewright.importers.source import Document, Draft, Source
from kubewright.importers.terraform.folder import Terraform
from kubewright.importers.terraform.syntax import Block
from kubewright.importers.values import Unknown, leaves

_CLOUDS = {"aws/cluster": eks.document, "azurerm/cluster": aks.document, "google/cluster": gke.document}
_PROVIDERS = ("aws", "azurerm", "google")
_REHEARSE = "`kubewright apply --rehearse` brings any environment up on this machine."


def recognises(source: Source) -> bool:
    return bool(source.terraform and any(source.terraform.modules(is_wanted)))


def convert(source: Source) -> list[Draft]:
    folder = _Folder(source)
    secrets = Secrets(source, {})
    found = [x for x in folder.first if x.kind in _CLOUDS]
    if not found:
        raise _no_cluster(source)
    drafts = [_draft(folder, cluster, secrets) for cluster in found]
    _name(drafts)
    source.note(
        "At the cloud, clusters and DNS zones get the names that the running ones have, and kubewright takes none "
        "over. To run both side by side, change kubestack.prefix."
    )
    if others := folder.terraform.others(is_wanted):
        source.note(f"These are not converted: {', '.join(others)}.")
    return drafts


def _is_cluster(block: Block) -> bool:
    return kind_of(block).endswith(("/cluster", "/cluster-local"))


class _Folder:
    """It is worked out again for each environment if anything in it asks for the workspace."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.terraform = cast(Terraform, source.terraform)
        self._known: dict[str, tuple[Terraform, list[Module]]] = {}
        self._varies = True
        with contextlib.suppress(InputError):  # A count may depend on it. Any other fault comes up again.
            plain, modules = self._evaluated("")
            values = [*(x.call.arguments for x in modules), *(plain.providers(name) for name in _PROVIDERS)]
            self._varies = any(isinstance(x, Unknown) and "--workspace" in x.causes for x in leaves(values))
        self.first = (
            [Module(call, source) for call in self.terraform.calls(_is_cluster)] if self._varies else self._known[""][1]
        )

    def _evaluated(self, workspace: str) -> tuple[Terraform, list[Module]]:
        if workspace not in self._known:
            terraform = self.terraform.in_workspace(workspace)
            self._known[workspace] = terraform, [Module(call, self._source) for call in terraform.calls(is_wanted)]
        return self._known[workspace]

    def workspace(self, cluster: Module, environment: str, secrets: Secrets) -> Workspace:
        terraform, modules = self._evaluated(environment if self._varies else "")
        clusters = [x for x in modules if _is_cluster(x.call.block)]
        parts = []
        cluster = next((x for x in clusters if x.place == cluster.place), cluster)
        kustomizations = terraform.providers("kustomization") if clusters[1:] else {}
        for module in modules:
            owner = module if module in clusters else owner_of(module, clusters, kustomizations)
            if owner is None or owner.kind not in _CLOUDS:
                self._report(module, owner)
            elif owner is cluster and module is not cluster:
                parts.append(module)
                self._report_environments(module, cluster)
        return Workspace(environment, cluster, parts, terraform, secrets)

    def _report(self, module: Module, owner: Module | None) -> None:
        if module.kind.startswith("scaleway/"):
            self._source.settings(TABLE, module.call.arguments, module.kind, module.place)
        elif owner is module:
            self._source.note(f"{module.place} is a local cluster, and is left out. {_REHEARSE}")
        elif owner:
            self._source.note(f"{module.place} is left out along with {owner.place}.")
        else:
            fix = "Refer to the cluster's module in it or in its provider, and import again."
            self._source.note(f"{module.place} is left out, since nothing tells which cluster it is for. {fix}")

    def _report_environments(self, part: Module, cluster: Module) -> None:
        if not part.kind.endswith("elb-dns"):
            for key, own in part.configuration.items():
                if own and key not in (*cluster.configuration, part.base_key):
                    self._source.note(f"The settings of {part.place} for {key} are left out: its cluster lacks {key}.")


def _draft(folder: _Folder, cluster: Module, secrets: Secrets) -> Draft:
    names: dict[str, str] = {}
    for key in dict.fromkeys((cluster.base_key, *cluster.configuration)):
        names[key] = name_of(key, names.values())
        if names[key] != key:
            cluster.source.note(f"The environment {key} is now called {names[key]}.")
    if "loc" in names:
        cluster.source.note(f"The environment loc is now in the cloud like the others. {_REHEARSE}")
    base = names[cluster.base_key]
    documents = {name: _document(folder.workspace(cluster, key, secrets), base) for key, name in names.items()}
    return Draft(documents.pop(base), documents)


def _document(space: Workspace, base: str) -> Document:
    document = _CLOUDS[space.cluster.kind](space)
    prefix = name_of(space.old.text("name_prefix", space.cluster.label))
    # An environment does not inherit the workspace, so with the base's here, none is written for it.
    style = {"prefix": prefix, "workspace": None if base == "apps" else base}
    return {"name": prefix, **document, "kubestack": style, **features_of(space, document)}


def _name(drafts: Sequence[Draft]) -> None:
    """By as much of prefix, service and region as tells them apart."""
    bases = [draft.base for draft in drafts]
    words = [(x["name"], x["kubernetes"]["distribution"], x["providers"]["cloud"]["region"] or "") for x in bases]
    taken: list[str] = []
    for base, own in zip(bases, words, strict=True):
        size = next((n for n in (1, 2) if sum(x[:n] == own[:n] for x in words) == 1), 3)
        base["name"] = name_of("-".join(own[:size]), taken)
        taken.append(base["name"])


def _no_cluster(source: Source) -> InputError:
    kinds = {kind_of(block) for block in cast(Terraform, source.terraform).modules(is_wanted)}
    what = f"{source.path} is Kubestack's, and has no cluster on EKS, AKS or GKE."
    if any(kind.endswith("-local") or kind.startswith("kind/") for kind in kinds):
        fix = f"Import the folder with the cloud's module, or change cluster-local to cluster. {_REHEARSE}"
        return InputError(what, cause="Its cluster is a local one.", fix=fix)
    if "scaleway/cluster" in kinds:
        return InputError(what, cause="kubewright has no Scaleway.", fix="Keep Kubestack for it.")
    return InputError(what, fix="Name the folder that calls the cluster's module.")
