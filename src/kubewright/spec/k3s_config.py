"""The keys of k3s's config.yaml."""

from kubewright.spec.rancher_config import ConfigKeys, shaped

EVERY_NODE = shaped(
    flags="""alsologtostderr debug disable-default-registry-endpoint enable-pprof nonroot-devices prefer-bundled-bin
        protect-kernel-defaults""",
    lists="airgap-extra-registry kube-proxy-arg node-external-dns node-external-ip node-internal-dns",
    texts="""default-runtime flannel-cni-conf flannel-conf image-credential-provider-bin-dir
        image-credential-provider-config image-service-endpoint log pause-image resolv-conf snapshotter v vmodule""",
)
SERVERS_ONLY = shaped(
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
    "kubernetes.token": "token token-file",
    "kubewright restore": "cluster-reset cluster-reset-restore-path",
    "network.plugin and network.wireguard": "flannel-backend",
    "network.pods": "cluster-cidr",
    "network.services": "service-cidr",
    "os.selinux": "selinux",
    "": """advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port bind-address cluster-init
        config container-runtime-endpoint data-dir datastore-cafile datastore-certfile datastore-endpoint
        datastore-keyfile disable-agent disable-apiserver disable-apiserver-lb disable-controller-manager disable-etcd
        disable-scheduler docker https-listen-port kine-tls lb-server-port node-name rootless secrets-encryption server
        supervisor-port vpn-auth vpn-auth-file with-node-id write-kubeconfig""",
}
OWNED = {key: instead for instead, keys in INSTEAD.items() for key in keys.split()}
KEYS = ConfigKeys(
    title="k3s", every_node=EVERY_NODE, servers_only=SERVERS_ONLY, cluster_wide=AGREED, since=SINCE, owned=OWNED
)
