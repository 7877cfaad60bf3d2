"""AWS for the tests: moto, in threads of this process, with what it lacks mended."""

import functools
import io
import json
import os
import threading
from datetime import datetime
from urllib.parse import parse_qs

import pytest

from tests.rig.buckets import serve

REGION, DEBIAN = "eu-west-1", "136693071363"


def image(number, name, created, architecture="x86_64", owner=DEBIAN):
    return {
        "ami_id": f"ami-{number:08x}",
        "name": name,
        "owner_id": owner,
        "creation_date": f"{created}T00:00:00.000Z",
        "architecture": architecture,
        "description": name,
        "state": "available",
        "public": True,
        "root_device_type": "ebs",
        "root_device_name": "/dev/sda1",
        "sriov": "simple",
        "virtualization_type": "hvm",
        "hypervisor": "xen",
        "image_type": "machine",
        "platform": None,
    }


IMAGES = [
    image(1, "debian-13-amd64-20260101-1", "2026-01-01"),
    image(2, "debian-13-amd64-20260601-1", "2026-06-01"),
    image(3, "debian-13-arm64-20260601-1", "2026-06-01", "arm64"),
    image(4, "debian-13-amd64-20261201-1", "2026-12-01", owner="111111111111"),  # A stranger's, with the same name.
]


class Aws:
    """`before` and `after` see each request's action and form. An answer from `before` takes moto's place."""

    def __init__(self):
        from moto.iam.models import iam_backends
        from moto.server import DomainDispatcherApplication, create_backend_app

        iam_backends.clear()  # An earlier request to a bucket makes them too, without the managed policies.
        self._moto, self._one_at_a_time = DomainDispatcherApplication(create_backend_app), threading.RLock()
        self.actions, self.before, self.after = [], lambda action, form: None, lambda action, form: None
        self.services = {}  # By name: applications that take moto's place.
        self._server, self._clients = serve(self), {}
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    def __call__(self, environ, start_response):
        from werkzeug import Request

        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        form = {key: values[0] for key, values in parse_qs(body.decode()).items()}
        self.actions.append(action := form.get("Action", f"{request.method} {request.path}"))
        if refusal := self.before(action, form):
            start_response("400 Bad Request", [("Content-Type", "text/xml")])
            error = f"<Error><Code>{refusal[0]}</Code><Message>{refusal[1]}</Message></Error>"
            is_ec2 = "/ec2/" in request.headers["Authorization"]
            return [
                (
                    f"<Response><Errors>{error}</Errors></Response>"
                    if is_ec2
                    else f"<ErrorResponse>{error}</ErrorResponse>"
                ).encode()
            ]
        scope = request.headers.get("Authorization", "")
        service = next((app for name, app in self.services.items() if f"/{name}/aws4_request" in scope), self._moto)
        with self._one_at_a_time:
            answer = list(service(environ, start_response))
        self.after(action, form)
        return answer

    def client(self, service):
        import boto3

        if service not in self._clients:
            session = boto3.Session("test", "test", region_name=REGION)
            self._clients[service] = session.client(service, endpoint_url=self.endpoint)
        return self._clients[service]

    def hosted_zone(self, domain):
        return self.client("route53").create_hosted_zone(Name=domain, CallerReference=domain)["HostedZone"]["Id"]

    def publish_image(self, name):
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.ec2.models import ec2_backends
        from moto.ec2.models.amis import Ami

        backend = ec2_backends[DEFAULT_ACCOUNT_ID][REGION]
        made = Ami(backend, **image(len(backend.amis) + 100, name, "") | {"creation_date": datetime(2027, 1, 1)})
        backend.amis[made.id] = made

    def instances(self):
        """The living ones, by name."""
        found = [x for item in self.client("ec2").describe_instances()["Reservations"] for x in item["Instances"]]
        pairs = [(tags(x).get("Name"), x) for x in found if x["State"]["Name"] != "terminated"]
        assert len(dict(pairs)) == len(pairs), "a machine was made twice"
        return dict(pairs)

    def census(self):
        """The ids of all that a cluster may leave behind."""
        lists = {
            "ec2": {
                "describe_vpcs": "Vpcs[].VpcId",
                "describe_subnets": "Subnets[].SubnetId",
                "describe_internet_gateways": "InternetGateways[].InternetGatewayId",
                "describe_route_tables": "RouteTables[].RouteTableId",
                "describe_security_groups": "SecurityGroups[].GroupId",
                "describe_key_pairs": "KeyPairs[].KeyName",
                "describe_addresses": "Addresses[].AllocationId",
                "describe_network_interfaces": "NetworkInterfaces[].NetworkInterfaceId",
            },
            "elbv2": {
                "describe_load_balancers": "LoadBalancers[].LoadBalancerArn",
                "describe_target_groups": "TargetGroups[].TargetGroupArn",
            },
            "elb": {"describe_load_balancers": "LoadBalancerDescriptions[].LoadBalancerName"},
            "iam": {"list_roles": "Roles[].RoleName", "list_instance_profiles": "InstanceProfiles[].Arn"},
        }
        import jmespath

        ids = {x["InstanceId"] for x in self.instances().values()}
        for service, calls in lists.items():
            client = self.client(service)
            ids.update(x for call, path in calls.items() for x in jmespath.search(path, getattr(client, call)()))
        return ids

    def close(self):
        from moto.core.base_backend import BackendDict
        from moto.iam.models import iam_backends

        self._server.shutdown()
        self._server.server_close()
        iam_backends.clear()  # A reset would load the managed policies once more.
        BackendDict.reset()


def tags(item):
    return {tag["Key"]: tag["Value"] for tag in item.get("Tags", ())}


def _mend_interfaces(monkeypatch):
    """moto overlooks three things that a launch says inside its interface."""
    from moto.ec2.models.instances import Instance

    prepare = Instance.prep_nics

    def prep_nics(self, nic_spec, **options):
        for nic in nic_spec:
            nic.setdefault("DeleteOnTermination", True)
            options["ipv6_address_count"] = nic.get("Ipv6AddressCount") or options.get("ipv6_address_count")
        prepare(self, nic_spec, **options)
        self.security_groups = list(self.nics[0].group_set)

    monkeypatch.setattr(Instance, "prep_nics", prep_nics)


def _mend_ipv6_subnets(monkeypatch):
    """moto cannot find one by its association, and wraps that one's state twice."""
    from moto.ec2.models.subnets import Subnet

    other_value = Subnet.get_filter_value

    def get_filter_value(self, name, method_name=None):
        is_ours = name == "ipv6-cidr-block-association.association-id"
        return next(iter(self.ipv6_cidr_block_associations), "") if is_ours else other_value(self, name)

    def associations(self):
        return [x | {"ipv6CidrBlockState": {"state": "associated"}} for x in self.ipv6_cidr_block_associations.values()]

    monkeypatch.setattr(Subnet, "get_filter_value", get_filter_value)
    monkeypatch.setattr(Subnet, "ipv6_cidr_block_association_set", property(associations))


@functools.cache
def _managed_policies():
    """Of the services that clusters use. moto takes seconds to load all of AWS's, and does so for each test."""
    from moto.iam.aws_managed_policies import aws_managed_policies_data

    services = tuple(f"Amazon{name}" for name in ("EBS", "EC2", "EKS", "S3", "SSM"))
    return json.dumps(
        {name: x for name, x in json.loads(aws_managed_policies_data).items() if name.startswith(services)}
    )


@pytest.fixture
def aws(monkeypatch, tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    (images := tmp_path_factory.mktemp("aws") / "images.json").write_text(json.dumps(IMAGES))
    variables = {
        "AWS_ACCESS_KEY_ID": "TESTACCESSKEY",
        "AWS_SECRET_ACCESS_KEY": "MARKER-aws-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MOTO_AMIS_PATH": str(images),
        "MOTO_IAM_LOAD_MANAGED_POLICIES": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("moto.iam.models.aws_managed_policies_data", _managed_policies())
    _mend_interfaces(monkeypatch)
    _mend_ipv6_subnets(monkeypatch)
    yield (service := Aws())
    service.close()
