import pytest

from tests.unit.spec.catalogue.files import derived, mistakes


@pytest.mark.parametrize(("keys", "workers", "replicas"), [("", 1, 1), ("", 2, 2), ("", 5, 3), ("replicas: 1", 5, 1)])
def test_webhooks_have_a_pod_a_node_and_never_block_a_drain(tmp_path, keys, workers, replicas):
    assert derived(tmp_path, f"kyverno: {{{keys}}}", workers=workers)["admissionController"] == {"replicas": replicas}
    gatekeeper = derived(tmp_path, f"gatekeeper: {{{keys}}}", workers=workers)
    assert gatekeeper["replicas"] == replicas > gatekeeper["pdb"]["controllerManager"]["minAvailable"]


def test_kyvernos_policies_outlive_it(tmp_path):
    assert derived(tmp_path, "kyverno: {}")["crds"]["annotations"] == {"helm.sh/resource-policy": "keep"}


@pytest.mark.parametrize(
    ("distribution", "socket"),
    [("kubeadm", "/run/containerd/containerd.sock"), ("k3s", "/run/k3s/containerd/containerd.sock")],
)
def test_node_agents_find_containerd(tmp_path, distribution, socket):
    falco, tetragon = (
        derived(tmp_path, f"{name}: {{}}", kubernetes=f"distribution: {distribution}") for name in ("falco", "tetragon")
    )
    assert falco["collectors"]["containerEngine"]["engines"]["cri"] == {"sockets": [socket]}
    assert tetragon == {"tetragon": {"clusterName": "demo", "cri": {"socketHostPath": socket}}}


def test_falco_watches_tainted_nodes_and_builds_no_module_unasked(tmp_path):
    values = derived(tmp_path, "falco: {}")
    assert (values["tolerations"], values["driver"]) == ([{"operator": "Exists"}], {"kind": "modern_ebpf"})
    assert derived(tmp_path, "falco: {driver: kmod}")["driver"] == {"kind": "kmod"}


def test_trivy_reports_from_a_severity_up_with_a_scan_a_node(tmp_path):
    values = derived(tmp_path, "trivy-operator: {severity: high, ignore_unfixed: true}", workers=2)
    assert values["trivy"] == {"severity": "HIGH,CRITICAL", "ignoreUnfixed": True}
    assert values["operator"] == {"scanJobsConcurrentLimit": 2}


def test_vaults_operator_gets_a_connection_only_with_an_address(tmp_path):
    domain = "config: {ClusterConfiguration: {networking: {dnsDomain: corp.test}}}"
    plain = derived(tmp_path, "vault-secrets-operator: {}", kubernetes=domain)
    assert plain == {"controller": {"kubernetesClusterDomain": "corp.test"}}
    values = derived(tmp_path, "vault-secrets-operator: {address: 'https://vault.example.com:8200'}")
    assert values["defaultVaultConnection"] == {"enabled": True, "address": "https://vault.example.com:8200"}


@pytest.mark.parametrize(("sync", "rotation"), [(True, False), (False, True)])
def test_the_secrets_store_syncs_and_rotates_when_asked(tmp_path, sync, rotation):
    values = derived(tmp_path, f"secrets-store-csi: {{sync_secrets: {sync}, rotation: {rotation}}}")
    assert values == {"syncSecret": {"enabled": sync}, "enableSecretRotation": rotation}


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("falco", "driver", "ebpf"),
        ("trivy-operator", "severity", "bad"),
        ("vault-secrets-operator", "address", "vault"),
    ],
)
def test_mistakes_are_refused_at_their_key(tmp_path, name, key, value):
    assert list(mistakes(tmp_path, f"{name}: {{{key}: {value}}}")) == [f"{name}.{key}"]
