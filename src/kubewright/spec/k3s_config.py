"""`kubernetes.config` for k3s: the keys of its config.yaml, held to those that a role and a version accept."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from kubewright.spec.problems import Fault, KeyPath, quoted, suggest

Shape = Literal["flag", "list", "text"]


def _keys(*, flags: str, lists: str, texts: str) -> dict[str, Shape]:
    shapes: dict[Shape, str] = {"flag": flags, "list": lists, "text": texts}
    return {key: shape for shape, keys in shapes.items() for key in keys.split()}


EVERY_NODE = _keys(
    flags="""alsologtostderr debug disable-default-registry-endpoint enable-pprof nonroot-devices prefer-bundled-bin
        protect-kernel-defaults""",
    lists="airgap-extra-registry kube-proxy-arg node-external-dns node-external-ip node-internal-dns",
    texts="""default-runtime flannel-cni-conf flannel-conf image-credential-provider-bin-dir
        image-credential-provider-config image-service-endpoint log pause-image resolv-conf snapshotter v vmodule""",
)
SERVERS_ONLY = _keys(
    flags="""embedded-registry etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-insecure
        etcd-s3-skip-ssl-verify etcd-snapshot-compress flannel-external-ip flannel-ipv6-masq supervisor-metrics
        tls-san-security""",
    lists="""cluster-dns etcd-arg helm-controller-arg kube-apiserver-arg kube-cloud-controller-manager-arg
        kube-controller-manager-arg kube-scheduler-arg""",
    texts="""cluster-domain default-local-storage-path egress-selector-mode etcd-s3-bucket etcd-s3-bucket-lookup-type
        etcd-s3-config-secret etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-proxy etcd-s3-region
        etcd-s3-retention etcd-s3-timeout etcd-snapshot-dir etcd-snapshot-name etcd-snapshot-reconcile-interval
        etcd-snapshot-retention etcd-snapshot-schedule-cron helm-job-image secrets-encryption-provider
        service-node-port-range servicelb-namespace system-default-registry write-kubeconfig-group
        write-kubeconfig-mode write-kubeconfig-name""",
)
SHAPES = EVERY_NODE | SERVERS_ONLY
# k3s lets no server join that differs from the others in one of these.
AGREED = (
    *("cluster-dns", "cluster-domain", "egress-selector-mode", "embedded-registry", "flannel-external-ip"),
    *("flannel-ipv6-masq", "secrets-encryption-provider", "supervisor-metrics"),
)
# The first minor release whose every patch has the key. k3s skips a key that it does not know.
SINCE = {
    **dict.fromkeys(("etcd-snapshot-reconcile-interval", "secrets-encryption-provider"), 33),
    **dict.fromkeys(("etcd-s3-bucket-lookup-type", "etcd-s3-retention"), 34),
    **dict.fromkeys(("helm-controller-arg", "write-kubeconfig-name"), 37),
}
INSTEAD = {
    "a host's node_address": "advertise-address flannel-iface node-ip",
    "a pool's labels": "node-label",
    "a pool's taints": "node-taint",
    "backups, or etcd-s3-config-secret": "etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token",
    "kube-cloud-controller-manager-arg": "kube-cloud-controller-arg",
    "kube-controller-manager-arg": "kube-controller-arg",
    "kubernetes.bundled": """disable disable-cloud-controller disable-helm-controller disable-kube-proxy
        disable-network-policy""",
    "kubernetes.kubelet_args": "kubelet-arg",
    "kubernetes.registries": "private-registry",
    "kubernetes.tls_names": "tls-san",
    "kubewright restore": "cluster-reset cluster-reset-restore-path",
    "network.plugin and network.wireguard": "flannel-backend",
    "network.pods": "cluster-cidr",
    "network.services": "service-cidr",
    "os.selinux": "selinux",
    "": """advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port bind-address cluster-init
        config container-runtime-endpoint data-dir datastore-cafile datastore-certfile datastore-endpoint
        datastore-keyfile disable-agent disable-apiserver disable-apiserver-lb disable-controller-manager disable-etcd
        disable-scheduler docker https-listen-port kine-tls lb-server-port node-name rootless secrets-encryption server
        supervisor-port token token-file vpn-auth vpn-auth-file with-node-id write-kubeconfig""",
}
OWNED = {key: instead for instead, keys in INSTEAD.items() for key in keys.split()}
_OWNED_ARGUMENTS = {
    "etcd-arg": ("name", "data-dir", "wal-dir", "listen-client-urls", "listen-peer-urls", "force-new-cluster"),
    "kube-apiserver-arg": ("authentication-config", "encryption-provider-config", "etcd-servers", "secure-port"),
    "kube-controller-manager-arg": ("allocate-node-cidrs", "cluster-cidr"),
}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _name(argument: object) -> str:
    return str(argument).lstrip("-").partition("=")[0]


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later over earlier. A component's arguments add to those before them, and replace those of the same name."""
    merged: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items() if item[1] is not None):
        if key.endswith("-arg"):
            renamed = set(map(_name, listed(value)))
            value = [item for item in merged.get(key, ()) if _name(item) not in renamed] + listed(value)
        merged[key] = value
    return merged


def config_faults(config: Mapping[str, Any], path: KeyPath, *, minor: int, has_servers: bool) -> Iterator[Fault]:
    is_whole_cluster = path == ("kubernetes", "config")
    for key, value in config.items():
        where = (*path, key)
        if key in OWNED:
            fix = f"Use {OWNED[key]} instead." if OWNED[key] else "Remove it."
            yield Fault(where, "kubewright decides this itself.", fix, in_key=True)
        elif key not in SHAPES:
            yield Fault(where, "k3s has no such key.", suggest(key, SHAPES), in_key=True)
        elif key in SERVERS_ONLY and not has_servers:
            yield Fault(where, "Only control planes take this.", "Move it to kubernetes.config.", in_key=True)
        elif key in AGREED and not is_whole_cluster:
            yield Fault(where, "This holds for the whole cluster.", "Move it to kubernetes.config.", in_key=True)
        elif minor < SINCE.get(key, 0):
            message = f"Not every k3s 1.{minor} has this key."
            yield Fault(where, message, f"Remove it, or use 1.{SINCE[key]} or newer.", in_key=True)
        elif value is not None:
            yield from _value_faults(key, value, where)


def _value_faults(key: str, value: Any, path: KeyPath) -> Iterator[Fault]:
    items = listed(value) if SHAPES[key] == "list" else [value]
    if any(item is None or isinstance(item, dict | list) for item in items):
        example = "a list like [name=value]" if key.endswith("-arg") else "plain values"
        yield Fault(path, "k3s takes no map or nested list here.", f"Write {example}.")
    elif SHAPES[key] == "flag" and not isinstance(value, bool):
        yield Fault(path, f"{quoted(value)} is neither true nor false.", "Write true or false, with no quotes.")
    else:
        for name in sorted(set(map(_name, items)).intersection(_OWNED_ARGUMENTS.get(key, ()))):
            fix = "Use kubernetes.authentication instead." if name == "authentication-config" else "Remove it."
            yield Fault(path, f"kubewright decides {name} itself.", fix)
