"""From all the manifests of an input to their clusters."""

from kubewright.errors import InputError
from kubewright.importers.claudie.cluster import cluster_document
from kubewright.importers.claudie.documents import manifests_in
from kubewright.importers.claudie.fleet import report_idle_settings
from kubewright.importers.claudie.manifest import Manifest
from kubewright.importers.claudie.names import Variables
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document, Draft, Source
from kubewright.importers.tables import Kind

_OWN_NAMES = (
    "Nodes have kubewright-pool and kubewright-provider in place of claudie.io/nodepool and its like, and there is no"
    " storage class longhorn-PROVIDER-zone. Change the workloads that name them."
)
_HOSTS_IN_USE = (
    "A host cannot be in two clusters. Take it out of Claudie's and install its system anew, or list others."
)


def convert(source: Source) -> list[Draft]:
    variables = Variables(source)
    documents = dict[str, Document]()
    for root in manifests_in(source):
        manifest = Manifest(root, source)
        for name in manifest.clusters:
            wish = f"{'k8s-' * name[0].isdigit()}{name}"  # Google wants a letter first.
            key = free_name(wish, documents, "cluster", longest=32)
            if document := cluster_document(manifest, name, key, variables):
                documents[key] = document
        for pool in manifest.pools.values():
            report_idle_settings(pool)
        manifest.report_the_unused()
    lacking = [f"- {x.place}: {x.fate.detail}" for x in source.findings() if x.fate.kind == Kind.not_supported]
    if lacking and not documents:
        what = f"{source.path} has no cluster that kubewright can build."
        raise InputError(what, cause="\n".join(lacking), fix="Correct the manifest, and import it again.")
    if any("hosts" in pool for document in documents.values() for pool in document["pools"].values()):
        source.note(_HOSTS_IN_USE)
    source.note(_OWN_NAMES)
    return [Draft(document) for document in documents.values()]
