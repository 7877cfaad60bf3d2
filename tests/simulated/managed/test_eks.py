"""What OpenTofu says of EKS's settings, and what kubewright sees and refuses at AWS before OpenTofu runs."""

import asyncio
from pathlib import Path

import pytest

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.masking import Masker
from kubewright.providers.eks.service import Eks
from kubewright.providers.managed import Wishes
from kubewright.spec.managed.naming import site_of
from kubewright.spec.secrets import SecretReader
from kubewright.spec.writing import to_yaml
from tests.rig.aws import REGION
from tests.rig.eks import ACCOUNT, document, tagged, vpc_with_subnets
from tests.simulated.managed.settings import complaints_about, examples_of, shown_settings, with_settings
from tests.unit.spec.samples import loaded

ID = "0123456789abcdef"
IAM, KEY = f"arn:aws:iam::{ACCOUNT}", f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
POLICY = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
RANGES = {f"{REGION}a": "10.0.200.0/24", f"{REGION}b": "10.0.201.0/24"}
SUBNETS = ["subnet-0000000a", "subnet-0000000b"]
VPC = {"providers.cloud.network.existing": "vpc-0000000a"}
ENTRY = {"kubernetes.eks.access.x": {"principal": f"{IAM}:role/ops", "policy": "view"}}
IDENTITY = {"kubernetes.eks.pod_identities.x": {"policies": [POLICY]}}
DOMAIN, KUBESTACK = {"domain.base": "example.com"}, {"kubestack": {}}
SCALED = {"pools.work.count": None, "pools.work.autoscale": {"min": 1, "max": 9}}
PRIVATE = {"pools.work.public_ipv4": False}
CASES = {
    "protect": (True, '"deletion_protection": true'),
    "kubernetes.version": ("1.35", '"version": "1.35"'),
    "network.services": ("172.20.0.0/16", "172.20.0.0/16"),
    "api.allow": (["198.51.100.0/24", "10.8.0.0/16"], '"public_access_cidrs": ["198.51.100.0/24"]'),
    "domain.base": ("example.com", '"*.c.example.com"'),
    "domain.ingress": (True, "aws_route53_record", DOMAIN | {"domain.ingress": False}),
    "kubestack.prefix": ("reed", '"reed-apps-eu-west-1"', KUBESTACK),
    "kubestack.workspace": ("ops", '"c-ops-eu-west-1"', KUBESTACK),
    "kubestack.delimiter": ("", '"cappseu-west-1"', KUBESTACK),
    "kubestack.label_namespace": ("example.com/", '"example.com/cluster_name"', KUBESTACK),
    "providers.cloud.region": ("us-east-2", "us-east-2a"),
    "providers.cloud.labels": ({"team": "shop"}, '"team": "shop"'),
    "providers.cloud.network.range": ("10.8.0.0/16", "10.8.16.0/20"),
    "providers.cloud.network.existing": ("vpc-0000000a", "vpc-0000000a"),
    "providers.cloud.network.subnets": (SUBNETS, SUBNETS[1], VPC),
    "providers.cloud.network.name": ("ours", '"Name": "ours"'),
    "providers.cloud.network.extra": ({"instance_tenancy": "dedicated"}, "dedicated"),
    "kubernetes.eks.zones": ([f"{REGION}a", f"{REGION}d"], f"{REGION}d"),
    "kubernetes.eks.nat": ("single", f"aws_nat_gateway.{REGION}a.id", PRIVATE),
    "kubernetes.eks.subnet_ranges": (RANGES, "10.0.201.0/24", {"kubernetes.eks.zones": list(RANGES)}),
    "pools.work.eks.subnet_ranges": (RANGES, "10.0.201.0/24", {"kubernetes.eks.zones": list(RANGES)}),
    "kubernetes.eks.ingress_subnets": (
        SUBNETS,
        SUBNETS[1],
        VPC | DOMAIN | {"kubernetes.eks.ingress_subnets": SUBNETS[0]},
    ),
    "kubernetes.eks.creator_is_admin": (
        *(True, "kubewright-creator"),
        ENTRY | {"kubernetes.eks.access.x.policy": "cluster-admin", "kubernetes.eks.creator_is_admin": False},
    ),
    "kubernetes.eks.access.x.principal": (f"{IAM}:user/ann", ":user/ann", ENTRY),
    "kubernetes.eks.access.x.policy": ("admin-view", "AmazonEKSAdminViewPolicy", ENTRY),
    "kubernetes.eks.access.x.namespaces": (["shop"], '"namespaces": ["shop"]', ENTRY),
    "kubernetes.eks.access.x.groups": (["${readers}"], "$${readers}", ENTRY),
    "kubernetes.eks.access.x.username": ("ops:{{SessionName}}", "ops:{{SessionName}}", ENTRY),
    "kubernetes.eks.role": (f"{IAM}:role/plane", ":role/plane"),
    "kubernetes.eks.node_policies": (POLICY, POLICY),
    "kubernetes.eks.pod_identities.x.namespace": ("shop", '"namespace": "shop"', IDENTITY),
    "kubernetes.eks.pod_identities.x.service_account": ("reports", '"service_account": "reports"', IDENTITY),
    "kubernetes.eks.pod_identities.x.policies": (POLICY, POLICY),
    "kubernetes.eks.pod_identities.x.role": (f"{IAM}:role/pods", ":role/pods"),
    "kubernetes.eks.oidc": (True, "aws_iam_openid_connect_provider", {"kubernetes.eks.oidc": False}),
    "kubernetes.eks.secrets_key.existing": (KEY, KEY),
    "kubernetes.eks.logs.types": ("audit", '["audit"]'),
    "kubernetes.eks.logs.days": (400, '"retention_in_days": 400'),
    "kubernetes.eks.addons.x.version": ("v1.2.3-eksbuild.4", "v1.2.3-eksbuild.4"),
    "kubernetes.eks.addons.x.values": ({"replicas": 3, "text": "${x}"}, "$${x}"),
    "kubernetes.eks.extra": ({"upgrade_policy": {"support_type": "STANDARD"}}, "support_type"),
    "pools.work.count": (7, '"desired_size": 7'),
    "pools.work.autoscale.min": (4, '"min_size": 4', SCALED),
    "pools.work.autoscale.max": (40, '"max_size": 40', SCALED),
    "pools.work.machine": (["m7g.large", "m6g.large"], '["m7g.large", "m6g.large"]'),
    "pools.work.location": (f"{REGION}d", f"public-{REGION}d.id"),
    "pools.work.image": ("bottlerocket", "BOTTLEROCKET_x86_64"),
    "pools.work.spot": (True, '"SPOT"'),
    "pools.work.subnet": ("100.64.0.0/16", "100.64.32.0/19"),
    "pools.work.public_ipv4": (False, "aws_nat_gateway"),
    "pools.work.labels": ({"tier": "web"}, '"tier": "web"'),
    "pools.work.taints": (["CriticalAddonsOnly:NoExecute"], "NO_EXECUTE"),
    "pools.work.extra": ({"node_repair_config": {"enabled": True}}, "node_repair_config"),
    "pools.work.disk.size": (85, '"volume_size": 85'),
    "pools.work.disk.type": ("gp2", "gp2"),
    "pools.work.disk.iops": (4000, '"iops": 4000'),
    "pools.work.disk.throughput": (250, '"throughput": 250'),
    "pools.work.disk.key": (KEY, KEY),
    "pools.work.eks.initial_count": (6, '"desired_size": 6', SCALED),
    "pools.work.eks.release": ("1.33.5-20260101", "1.33.5-20260101"),
    "pools.work.eks.subnets": (SUBNETS, SUBNETS[0], VPC),
    "pools.work.eks.security_groups": ("sg-0000000a", 'cluster_security_group_id}", "sg-0000000a"', VPC),
    "pools.work.eks.role": (f"{IAM}:role/nodes", ":role/nodes"),
    "pools.work.eks.metadata.tokens": ("optional", '"http_tokens": "optional"'),
    "pools.work.eks.metadata.hops": (2, '"http_put_response_hop_limit": 2'),
    "pools.work.eks.metadata.ipv6": (True, "http_protocol_ipv6"),
    "pools.work.eks.tags": ({"cost": "web"}, '"cost": "web"'),
    "pools.work.eks.template": ({"key_name": "ops"}, '"key_name": "ops"'),
}
LOGINS = [f"providers.cloud.{key}" for key in ("profile", "access_key.env", "access_key.file", "account")]
LOGINS += [f"providers.cloud.secret_key.{key}" for key in ("env", "file")]


def test_each_setting_shows_and_opentofu_takes_them_all(aws, tmp_path):
    made = shown_settings(document(aws.endpoint), CASES, tmp_path, logins=LOGINS)
    examples = examples_of("eks")
    assert len(examples) >= 3 and complaints_about("aws", made | examples) == []


class World:
    """The service on a file, with no planner."""

    def __init__(self, aws, folder, settings, services):
        self.spec = loaded(folder, to_yaml(with_settings(document(aws.endpoint), settings))).select()[0]
        site = site_of(self.spec)
        # AWS's clients are slow to make.
        self.service = services.setdefault(site.provider.account, Eks(site, SecretReader(Path(), Masker())))

    def design(self):
        sight = asyncio.run(self.service.observe(self.spec, {}))
        wishes = Wishes(spec=self.spec, site=site_of(self.spec), cluster_id=ID, sight=sight, version="1.33")
        return self.service.design(wishes)

    def sweep(self, *allow):
        return asyncio.run(self.service.sweep(asyncio.run(self.service.observe(None, {})), allow))


@pytest.fixture
def world(eks, aws, tmp_path):
    services = {}
    return lambda settings=None: World(aws, tmp_path, settings or {}, services)


def own(name):
    return {"kubewright-cluster": "c", "kubewright-cluster-id": ID, "kubewright-resource": name}


def carry_out(*stages):
    for step in (step for stage in stages for step in stage):
        asyncio.run(step.action.run(None, lambda *_: None))


def test_f30_what_the_file_names_and_aws_lacks_fails_in_the_plan(world):
    lacking = {
        "pools.work.eks.role": f"{IAM}:role/nodes",
        "kubernetes.eks.pod_identities.x.policies": f"{IAM}:policy/more",
        "kubernetes.eks.secrets_key.existing": KEY,
    }
    with pytest.raises(InputError) as caught:
        world(lacking | VPC).design()
    for name in (*lacking.values(), *VPC.values()):
        assert name in str(caught.value)


def test_what_is_not_offered_is_named(world):
    settings = {
        "pools.work.machine": ["m5.large", "m5.enormous"],
        "pools.far": {"machine": "m5.large", "location": f"{REGION}f"},
        "kubernetes.eks.zones": [f"{REGION}a", f"{REGION}e"],
    }
    with pytest.raises(InputError) as caught:
        world(settings).design()
    for said in ("no m5.enormous in eu-west-1.", "no m5.large in eu-west-1f", "no control planes in eu-west-1e"):
        assert said in str(caught.value)
    with pytest.raises(InputError, match="no add-on metric-server for Kubernetes"):
        world({"kubernetes.eks.addons.metric-server": {}}).design()


def test_a_brought_network_is_used_as_it_is_and_the_clusters_own_is_not_brought(world, aws):
    vpc, subnets = vpc_with_subnets(aws.client("ec2"))
    brought = {"providers.cloud.network": {"existing": vpc, "subnets": subnets}}
    blocks = world(brought).design().config.blocks
    assert blocks["aws_eks_cluster.main"].arguments["vpc_config"]["subnet_ids"] == subnets
    assert not {block.type for block in blocks.values()} & {"aws_vpc", "aws_subnet", "aws_route", "aws_nat_gateway"}
    with pytest.raises(InputError, match=r"(?s)overlaps the VPC's.*gives its machines no public address"):
        world(brought | {"pools.work.public_ipv4": True, "network.services": "10.0.0.0/20"}).design()
    vpc, _ = vpc_with_subnets(aws.client("ec2"), tags_for=own)
    with pytest.raises(InputError, match=f"{vpc} is this cluster's own"):
        world({"providers.cloud.network.existing": vpc}).design()


def test_a_session_of_a_role_makes_that_role_the_administrator(world, aws, monkeypatch):
    role = aws.client("iam").create_role(RoleName="ops", Path="/sso/", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    keys = aws.client("sts").assume_role(RoleArn=role, RoleSessionName="ann")["Credentials"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    blocks = world().design().config.blocks.values()
    assert [x.arguments["principal_arn"] for x in blocks if x.type == "aws_eks_access_entry"] == [role]


def test_the_token_is_signed_for_this_cluster_and_another_account_is_refused(world, eks, kube_api):
    token = asyncio.run(world().service.credential()).token
    eks.clusters["other"] = {}
    assert not kube_api.accepts(token)
    eks.clusters = {"c": {}}
    assert kube_api.accepts(token)
    with pytest.raises(RefusedError, match="belongs in the account 111111111111"):
        world({"providers.cloud.account": "111111111111"}).design()


def test_a_denial_is_no_absence_unless_the_file_does_without_that_service(world, eks, aws):
    aws.before = lambda action, form: "hostedzone" in action and ("AccessDenied", "Not for you.")
    assert world().design().groups
    with pytest.raises(KubewrightError, match=r"(?s)list_hosted_zones: AccessDenied.*docs/eks.md"):
        world(DOMAIN).design()
    eks.refusals["describe_cluster"] = [("AccessDeniedException", "Not for you.")]
    with pytest.raises(KubewrightError, match="describe_cluster: AccessDenied"):
        world().design()


def test_f28_volumes_and_what_was_brought_or_is_anothers_stay(world, aws):
    ec2, claimed = aws.client("ec2"), {"kubernetes.io/cluster/c": "owned"}
    vpc, subnets = vpc_with_subnets(ec2)
    ec2.create_security_group(
        GroupName="api", Description="x", VpcId=vpc, TagSpecifications=tagged("security-group", own("api"))
    )
    ec2.run_instances(ImageId="ami-00000001", MinCount=1, MaxCount=1, SubnetId=subnets[0])
    retained, namesakes, _ = (
        ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1, TagSpecifications=tagged("volume", tags))["VolumeId"]
        for tags in (claimed | {"kubewright-cluster-id": ID}, claimed, {"kubernetes.io/cluster/c": "shared"})
    )
    cluster = world({"providers.cloud.network.existing": vpc})
    assert [x.address for x in asyncio.run(cluster.service.observe(None, {})).found if "rule" not in x.type] == [
        "aws_security_group.api"
    ]
    sweep = cluster.sweep()
    assert sweep.stages == [] and retained in sweep.warnings[0] and namesakes in sweep.warnings[1]
    carry_out(sweep.before.values())
    assert [step.id for stage in cluster.sweep("delete-data").stages for step in stage] == [f"sweep:{retained}"]


def test_f29_the_controllers_leavings_go_and_anothers_interface_is_named(world, aws):
    ec2, elb, before = aws.client("ec2"), aws.client("elbv2"), aws.census()
    vpc, subnets = vpc_with_subnets(ec2, tags_for=own)
    nat = tagged("natgateway", own(f"{REGION}a"))
    gateway = ec2.create_nat_gateway(SubnetId=subnets[0], ConnectivityType="private", TagSpecifications=nat)[
        "NatGateway"
    ]
    for name, key, value in (
        ("service", "kubernetes.io/cluster/c", "owned"),
        ("ingress", "elbv2.k8s.aws/cluster", "c"),
    ):
        elb.create_load_balancer(Name=name, Type="network", Subnets=subnets, Tags=[{"Key": key, "Value": value}])
    _, theirs = (
        ec2.create_network_interface(
            SubnetId=subnets[0], TagSpecifications=tagged("network-interface", {"cluster.k8s.amazonaws.com/name": name})
        )["NetworkInterface"]["NetworkInterfaceId"]
        for name in ("c", "other")
    )
    sweep = world().sweep()
    with pytest.raises(KubewrightError) as caught:
        carry_out(*sweep.stages, sweep.before.values())
    assert caught.value.cause == f"- {theirs}"
    staying = {vpc, *subnets, theirs, gateway["NatGatewayAddresses"][0]["NetworkInterfaceId"]}
    assert {x for x in aws.census() - before if not x.startswith(("sg-", "rtb-"))} == staying
