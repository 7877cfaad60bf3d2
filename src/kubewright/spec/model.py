"""The file's types. The JSON Schema and docs/file.md are made from them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from kubewright.spec import cloud_values, values
from kubewright.spec.addon_keys import Addons
from kubewright.spec.aws_keys import InstanceProfile
from kubewright.spec.base import Secret, Section, or_false
from kubewright.spec.cloud_keys import Autoscale, Balancer, Firewall, Provider, Server
from kubewright.spec.dns_keys import Zone
from kubewright.spec.kubernetes_keys import Kubernetes, Network, PoolKubernetes
from kubewright.spec.managed.aks_keys import AksPool
from kubewright.spec.managed.eks_keys import EksPool
from kubewright.spec.managed.gke_keys import GkePool
from kubewright.spec.managed.keys import BASE_OR_SETTINGS, Domain, Kubestack
from kubewright.spec.mesh_keys import Endpoint
from kubewright.spec.os_keys import Os
from kubewright.spec.values import invalid
from kubewright.spec.workload_keys import Workload

Role = Literal["control-plane", "worker", "balancer"]


class Login(Section):
    user: values.UserName = Field("root", description="Root, or a user with sudo that asks for no password.")
    port: values.Port = Field(22, description="1 to 65535.")
    private_key: Secret | None = Field(
        None, description="Without it: a generated key on `local`; the agent and `~/.ssh` on `static`."
    )
    passphrase: Secret | None = Field(None, description="Unlocks the key. Without it: the agent, or a prompt.")


class Bastion(Login):
    """A machine to jump through. It uses the host's key unless it names its own."""

    address: values.Address = Field(description="An IP address, a name, or an alias in `~/.ssh/config`.")


def _no_bastion(value: Any) -> Any:
    return None if values.is_false(value) else value


class Ssh(Login):
    """How to log in. Inherited key by key: cluster, then pool, then host. `~/.ssh/config` fills in what is unset."""

    allow: values.Ranges | None = Field(None, description="At the top level: who the cloud's firewall lets in.")
    bastion: Annotated[
        Bastion | None, BeforeValidator(_no_bastion, json_schema_input_type=Bastion | Literal[False] | None)
    ] = Field(None, description="`false` drops an inherited one.")


class Api(Section):
    """How you reach the API, on port 6443. Nodes do not depend on it: each has a proxy of its own."""

    address: values.ApiAddress | None = Field(
        None, description="Goes into the certificate and the kubeconfig. You point it at the control planes."
    )
    floating_address: values.Ip | None = Field(
        None, description="On `static`: a free address on the control planes' segment, held by a healthy one."
    )
    balancer: values.Name | None = Field(
        None, description="One of `balancers`, which then leads to the control planes."
    )
    allow: values.Ranges | None = Field(None, description="Who the cloud's firewall lets in. With `[]`, nobody.")


class Host(Section):
    """A machine of yours. Its key is the node's name."""

    address: values.Address = Field(description="For SSH: an IP address, a name, or an alias in `~/.ssh/config`.")
    node_address: values.StackIps | None = Field(None, description="The address that other nodes use for it.")
    mesh_endpoint: Endpoint | None = Field(
        None, description="Where other sites find it, as `address` or `address:port`. `false` behind NAT: it dials out."
    )
    ssh: Ssh = Field(Ssh(), description="Over the pool's.")
    labels: values.Labels = Field({}, description="Over the pool's.")
    annotations: values.Annotations = Field({}, description="Over the pool's.")
    os: Os | None = Field(None, description="Over the pool's.")
    kubernetes: PoolKubernetes | None = Field(None, description="Over the pool's.")


class NodeSettings(Server):
    """A node of a cloud's pool that differs from the others. It is named `<cluster>-<pool>-<key>-<n>`."""

    labels: values.Labels = Field({}, description="Over the pool's.")
    annotations: values.Annotations = Field({}, description="Over the pool's.")
    taints: values.Taints | None = Field(None, description="In place of the pool's.")
    os: Os | None = Field(None, description="Over the pool's.")
    kubernetes: PoolKubernetes | None = Field(None, description="Over the pool's.")


class Pool(Server):
    """Nodes that are alike. They are named `<cluster>-<pool>-<n>`, by `node_name`, or by their key under `hosts`."""

    role: Role = Field(
        "worker",
        description="A cluster needs an odd number of control planes. A [balancer](balancers.md) runs no Kubernetes.",
    )
    provider: values.Name | None = Field(None, description="Needed when the file has several.")
    count: values.Count | None = Field(None, description="How many machines to make. 1 unless set.")
    autoscale: Autoscale | None = Field(None, description="On `hetzner`, GKE, EKS and AKS, in place of `count`.")
    hosts: dict[values.HostName, Host] | None = Field(None, description="On `static`: the machines.")
    nodes: dict[values.Name, NodeSettings] | None = Field(None, description="On a cloud, in place of `count`.")
    instance_profile: Annotated[InstanceProfile | Literal[False] | None, or_false(InstanceProfile)] = Field(
        None, description="AWS: or `false`."
    )
    schedulable: bool | None = Field(None, description="Control planes take workloads. Without workers they always do.")
    labels: values.Labels = Field({}, description="`node-role.kubernetes.io/` labels work too.")
    annotations: values.Annotations = Field({}, description="Any text.")
    taints: values.Taints = Field((), description="`key=value:Effect` or `key:Effect`.")
    max_surge: values.Count | None = Field(
        None, description="How many new machines `replace` makes before old ones go. 1 unless set."
    )
    max_unavailable: values.PositiveCount = Field(
        1, description="How many workers are upgraded, restarted or drained at once. Control planes go one by one."
    )
    ssh: Ssh = Field(Ssh(), description="Over the cluster's.")
    os: Os | None = Field(None, description="Over the cluster's.")
    kubernetes: PoolKubernetes = Field(PoolKubernetes(), description="Over the cluster's.")
    gke: GkePool | None = Field(None, description="[GKE](gke.md): its own settings.")
    eks: EksPool | None = Field(None, description="[EKS](eks.md): its own settings.")
    aks: AksPool | None = Field(None, description="[AKS](aks.md): its own settings.")


class Bucket(Section):
    url: values.BucketUrl | None = Field(
        None, description="`s3://bucket/path`, `gs://bucket/path` or `az://container/path`. The bucket must exist."
    )
    passphrase: Secret | None = Field(None, description="Encrypts it. Without the passphrase nothing can be read.")
    endpoint: values.Url | None = Field(None, description="For another service with the same API.")
    region: values.Name | None = Field(None, description="For `s3://`.")
    account: values.Name | None = Field(None, description="For `az://`: the storage account.")
    access_key: Secret | None = Field(None, description="For `s3://`, or an HMAC key for `gs://`.")
    secret_key: Secret | None = Field(None, description="Goes with `access_key`.")
    sas_token: Secret | None = Field(None, description="For `az://`.")


class StoreSettings(Bucket):
    """Where the cluster's keys and records are kept. Without `url`, in `.kubewright/` beside the file."""


class Backups(Bucket):
    """Where else backups go, and when. `passphrase` defaults to the store's."""

    schedule: values.Schedule | None = Field(None, description="Five cron fields, in UTC, like `0 */6 * * *`.")
    keep: values.KeptCount = Field(14, description="How many scheduled backups stay, on each disk and in the bucket.")


def _format_version(value: Any) -> int:
    if str(value) != "1":
        raise invalid("This release reads only version 1 of the file.", "Write version: 1, or upgrade kubewright.")
    return 1


class ClusterSpec(Section):
    """One YAML document is one cluster."""

    version: Annotated[Literal[1], BeforeValidator(_format_version)] = Field(description="The file's format.")
    name: values.Name = Field(description="Lower-case letters, digits and `-`.")
    protect: bool = Field(False, description="`destroy` is refused until an `apply` without it.")
    kubernetes: Kubernetes = Field(Kubernetes(), description="Distribution, version and their settings.")
    providers: dict[values.Name, Provider] = Field(description="Where machines come from, by a name of your choice.")
    network: Network = Field(Network(), description="Pod network and address ranges.")
    ssh: Ssh = Field(Ssh(), description="How to log in to the machines.")
    os: Os | None = Field(None, description="The machines' operating system.")
    api: Api = Field(Api(), description="The API's address.")
    pools: dict[values.Name, Pool] = Field(description="The nodes, by a name of your choice.")
    balancers: dict[values.Name, Balancer] | None = Field(None, description="By a name of your choice.")
    firewall: Annotated[Firewall | Literal[False] | None, or_false(Firewall)] = Field(
        None, description="The cloud's, or `false`."
    )
    dns: dict[cloud_values.DnsName, Zone] | None = Field(None, description="Records and certificates, by zone.")
    domain: Annotated[Domain | None, BASE_OR_SETTINGS] = Field(None, description="GKE, EKS, AKS: its base is enough.")
    kubestack: Annotated[Kubestack | Literal[False] | None, or_false(Kubestack)] = Field(
        None, description="GKE, EKS, AKS: Kubestack's names and labels. `true` is enough."
    )
    store: StoreSettings | None = Field(None, description="Where the cluster's keys and records are kept.")
    backups: Backups | None = Field(None, description="Scheduled backups, and a bucket for all backups.")
    addons: Addons | None = Field(None, description="What to install from the catalogue.")
    workloads: dict[values.Name, Workload] | None = Field(None, description="Your own, by a name of your choice.")
