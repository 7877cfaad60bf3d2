"""The file's keys for where machines come from, and for what a cloud puts around them."""

from typing import Annotated, Literal

from pydantic import Field

from kubewright.spec import aws_keys, cloud_values, values
from kubewright.spec.aws_keys import KeyPair
from kubewright.spec.base import Secret, Section, or_false
from kubewright.spec.chart_values import FreeValues
from kubewright.spec.machine_keys import DISK, CloudInit, Disk

ProviderType = Literal["local", "static", "hetzner", "aws", "google", "azure", "cloudflare"]
Protectable = Literal["machines", "volumes", "floating_ips", "balancers"]


class ProviderNetwork(Section):
    """The machines' private network. It is fixed at creation."""

    range: values.StackRanges | None = Field(
        None, description="On `local`, a free /24 unless set. At a cloud, 10.0.0.0/16; with `existing`, a part of it."
    )
    existing: cloud_values.Id | None = Field(None, description="The id of a network of yours. It is never deleted.")
    subnets: aws_keys.SubnetsOrNames | None = Field(
        None, description="AWS: one of yours for each zone, by id or as `Name=TAG`."
    )
    stack: Literal["ipv4", "dual", "ipv6"] | None = Field(None, description="AWS: as `network.pods`, unless set.")
    name: aws_keys.Title | None = Field(None, description="AWS: the VPC's `Name` tag.")
    subnet_names: dict[values.Name, aws_keys.Title] | None = Field(None, description="AWS: their `Name` tags, by zone.")
    subnet_ranges: dict[values.Name, cloud_values.Range] | None = Field(
        None, description="AWS: parts of `range`, by zone. A sixteenth for each, unless set."
    )
    extra: FreeValues | None = Field(None, description="AWS: more arguments of `aws_vpc`.")


class Nat(Section):
    """A small server through which nodes with no public address reach out, and kubewright reaches them."""

    machine: values.Name = Field("cx23", description="Its server type.")
    location: values.Name | None = Field(None, description="That of the first control plane, unless set.")
    subnet: cloud_values.Range | None = Field(None, description="Within the provider's network.")
    labels: values.Tags | None = Field(None, description="For its server, over the provider's.")


class Provider(Section):
    """Where machines come from."""

    unsupported = ("extra",)
    type: ProviderType = Field(description="`local` makes containers under Podman; `static` takes your machines.")
    network: Annotated[ProviderNetwork | Literal[False] | None, or_false(ProviderNetwork)] = Field(
        None,
        description="`false`: Hetzner's nodes talk between their public addresses, and AWS's take the default VPC.",
    )
    token: Secret | None = Field(None, description="A read and write token of the project. `HCLOUD_TOKEN` unless set.")
    endpoint: values.Url | None = Field(None, description="Another address for the API.")
    region: values.Name | None = Field(None, description="Required, but Hetzner's follows from the locations.")
    project: cloud_values.Word | None = Field(None, description="Google: its id.")
    credentials: Secret | None = Field(
        None, description="Google: a service account's key, in place of the usual chain."
    )
    subscription: cloud_values.Uuid | None = Field(None, description="Azure: its id. The login's, unless set.")
    resource_group: cloud_values.Word | None = Field(
        None, description="Azure: the cluster's name, unless set. One that exists is yours, and is never deleted."
    )
    profile: cloud_values.Word | None = Field(None, description="AWS: one in `~/.aws`, in place of the usual chain.")
    access_key: Secret | None = Field(None, description="AWS: in place of the usual chain.")
    secret_key: Secret | None = Field(None, description="Goes with `access_key`.")
    account: aws_keys.Account | None = Field(None, description="AWS: credentials of any other are refused.")
    key_pair: Annotated[KeyPair | Literal[False] | None, or_false(KeyPair)] = Field(
        None, description="AWS: or `false`."
    )
    nat: Nat | None = Field(None, description="With it, nodes have no public address unless their pool asks for one.")
    ssh_keys: cloud_values.Words | None = Field(
        None, description="The project's keys that new servers also take: names, ids, or selectors like `team=ops`."
    )
    reverse_dns: cloud_values.DnsName | None = Field(
        None, description="A domain. Each server's public IPv4 address resolves to its name under it."
    )
    labels: values.Tags | None = Field(None, description="For all that kubewright makes there. AWS calls them tags.")
    protect: tuple[Protectable, ...] | None = Field(
        None, description="What nobody can delete in the console or by the API. kubewright lifts it to delete them."
    )

    @property
    def is_cloud(self) -> bool:
        """Whether it makes machines elsewhere."""
        return self.type not in ("local", "static", "cloudflare")

    @property
    def hetzner_token(self) -> Secret:
        return self.token or Secret(env="HCLOUD_TOKEN")


class Volume(Section):
    """A disk for each node of the pool. A node's successor takes it over."""

    size: cloud_values.Gigabytes = Field(description="In GB. It can grow.")
    mount: cloud_values.MountPoint = Field(description="Where the node mounts it.")
    filesystem: Literal["ext4", "xfs"] = Field("ext4", description="For a volume that is still blank.")


class FloatingIp(Section):
    """An IPv4 address for each node of the pool. A node's successor takes it over."""

    reverse_dns: cloud_values.DnsName | None = Field(None, description="The name that the address resolves to.")


class Accelerator(Section):
    """GPUs on each node."""

    type: values.Name = Field(description="Like `nvidia-tesla-t4`.")
    count: values.PositiveCount = Field(1, description="How many.")


class Server(Section):
    node_name: values.Name | None = Field(
        None, description="What stands before a node's number. A change makes new nodes, which take nothing over."
    )
    machine: Annotated[cloud_values.MachineType | None, cloud_values.OR_SEVERAL, cloud_values.AS_WRITTEN] = Field(
        None, description="Like `cx23`. EKS takes a list too. A change replaces the nodes."
    )
    location: cloud_values.Names | None = Field(None, description="Like `fsn1` or a zone. A list spreads the nodes.")
    image: cloud_values.Word | None = Field(
        None, description="`debian-13` unless set. A system's name, an image's id, or a snapshot's description."
    )
    subnet: cloud_values.Range | None = Field(None, description="Within the provider's network.")
    public_ipv4: bool | None = Field(None, description="True, unless the provider has `nat`.")
    public_ipv6: bool | None = Field(None, description="True, unless the provider has `nat`.")
    machine_backups: bool | None = Field(None, description="The cloud's daily backups of the whole disk.")
    placement_group: cloud_values.GroupName | None = Field(
        None, description="Nodes of one group are on different hardware. One for each role, unless named or `false`."
    )
    volumes: dict[values.Name, Volume] | None = Field(None, description="By a name of your choice.")
    floating_ip: Annotated[FloatingIp | Literal[False] | None, or_false(FloatingIp)] = Field(
        None, description="`true` is enough."
    )
    disk: Annotated[Disk | None, DISK] = Field(None, description="Not on Hetzner. Its size in GB is enough.")
    spot: bool | None = Field(None, description="Not on Hetzner. Cheaper, and it may be taken away.")
    gpu: Accelerator | None = Field(None, description="Google: for a machine whose type comes with none.")
    private_ip: values.Ip | None = Field(
        None, description="AWS: one node's fixed address. Its successor takes it over."
    )
    target_groups: aws_keys.TargetGroups | None = Field(
        None, description="AWS: yours that the nodes enter, by ARN or as `Name=TAG`."
    )
    security_groups: aws_keys.Groups | None = Field(
        None, description="AWS: yours, beside the `firewall`, by id or as `Name=TAG`."
    )
    cloud_init: CloudInit | None = Field(None, description="AWS, Azure: more for new machines' first boot. No secrets.")
    extra: FreeValues | None = Field(
        None, description="More arguments of the machine's resource, or a managed pool's. A change replaces the nodes."
    )


class Autoscale(Section):
    """The [autoscaler](autoscaling.md) keeps the pool within these totals over all its locations."""

    min: values.Count = Field(0, description="How many nodes stay when there is no work.")
    max: values.PositiveCount = Field(description="It counts towards the limits of the network and the balancers.")


class HealthCheck(Section):
    """How a balancer tries each target's port."""

    interval: cloud_values.Interval = Field(5, description="In seconds.")
    timeout: cloud_values.Timeout = Field(3, description="In seconds.")
    retries: cloud_values.Retries = Field(2, description="Failures until a target gets no more connections.")


class BalancerPort(Section):
    """A port of a balancer."""

    port: values.Port = Field(description="Where it listens.")
    target_port: values.Port | None = Field(None, description="On the nodes. The same, unless set.")
    pools: cloud_values.Names | None = Field(None, description="The workers, unless set.")
    proxy_protocol: bool = Field(False, description="Tells the target the client's address.")
    sticky: bool = Field(False, description="With `pool`: a client's address keeps its target.")
    protocol: Literal["tcp", "udp"] = Field("tcp", description="`udp` with `pool`, or on AWS.")
    allow: values.Ranges | None = Field(
        None, description="With `pool`, or on AWS: who may connect. Anyone, unless set."
    )


class Balancer(Section):
    """A load balancer: the cloud's, or with `pool` [one on machines of the cluster's own](balancers.md)."""

    pool: cloud_values.NameOrSeveral | None = Field(
        None, description="One or more of role `balancer`, in place of the cloud's balancer."
    )
    existing: cloud_values.Id | None = Field(None, description="For `api.balancer`: one that you keep up yourself.")
    machine: values.Name = Field("lb11", description="Its type.")
    location: values.Name | None = Field(None, description="That of the first control plane, unless set.")
    algorithm: Literal["round_robin", "least_connections"] = Field("round_robin", description="How it picks a target.")
    public: bool = Field(True, description="With `false`, only the private network reaches it.")
    health_check: HealthCheck = Field(HealthCheck(), description="For all its ports.")
    ports: dict[values.Name, BalancerPort] = Field({}, description="By a name of your choice.")
    subnets: aws_keys.Subnets | None = Field(None, description="AWS: in a VPC of yours. The nodes', unless set.")
    name: aws_keys.BalancerName | None = Field(None, description="AWS: up to 32 characters. Fixed at creation.")
    extra: FreeValues | None = Field(None, description="AWS: more arguments of `aws_lb`.")


class FirewallRule(Section):
    """It replaces a built-in rule with the same direction, protocol and port."""

    direction: Literal["in", "out"] = Field("in", description="`out` needs an `egress` that is not open.")
    protocol: Literal["tcp", "udp", "icmp", "esp", "gre", "all"] = Field(
        "tcp", description="Only the first two have ports. `all` is not for Hetzner."
    )
    port: cloud_values.Ports | None = Field(None, description="One, or a range like `30000-32767`.")
    ranges: values.Ranges = Field(("0.0.0.0/0", "::/0"), description="Where packets may come from, or go to.")
    pools: cloud_values.Names | None = Field(None, description="Google, Azure: only for these. All, unless set.")


class Firewall(Section):
    """The cloud's firewall on the public addresses. It lets in SSH, the API and ICMP."""

    existing: cloud_values.Id | None = Field(None, description="The id of a firewall whose rules you keep yourself.")
    icmp: bool | None = Field(None, description="Whether the servers answer pings. They do, unless there is a mesh.")
    egress: Literal["open", "restricted", "closed"] = Field(
        "open", description="`restricted` leaves DNS, HTTP(S), NTP and ICMP. On AWS, `closed` leaves only the VPC."
    )
    rules: dict[values.Name, FirewallRule] = Field({}, description="By a name of your choice.")
    name: aws_keys.Title | None = Field(None, description="AWS: the security group's. Fixed at creation.")
    extra: FreeValues | None = Field(None, description="AWS: more arguments of `aws_security_group`.")
