"""The real provider, planner and OpenTofu against moto. Only the hosts are the model's."""

from dataclasses import dataclass, replace

import asyncssh

from kubewright.cluster.planning.planner import make_plan, settle
from kubewright.cluster.workspace import SSH_KEY, provider_for
from kubewright.masking import Masker
from kubewright.spec.secrets import SecretReader
from kubewright.spec.writing import to_yaml
from kubewright.store.store import Store
from kubewright.tofu.engine import Order
from tests.rig.aws import REGION
from tests.simulated.hetzner.cloud import Cloud


def document(control=1, *, provider=None, pools=None, **settings):
    return {
        "version": 1,
        "name": "c",
        "providers": {"cloud": {"type": "aws", "region": REGION} | (provider or {})},
        "pools": {"control": pool(control, role="control-plane")} | (pools or {}),
    } | settings


def pool(count=1, **settings):
    return {"count": count, "machine": "t3.medium"} | settings


@dataclass
class AwsCloud(Cloud):
    store: Store = None

    def connect(self, spec):
        return provider_for(spec, self.record, SecretReader(self.store.beside, Masker()), self.store)

    def make_plan(self, spec, seen, supplies, provider, distribution, intent, addons):
        record = settle(spec, seen, supplies, provider, distribution, intent).record
        inventory = self.runner.run(provider.preview(record, seen.inventory, supplies.public_keys))
        return make_plan(spec, replace(seen, inventory=inventory), supplies, provider, distribution, intent, addons)

    def write(self, file):
        """For the command line. The store has the versions, as after `prepare`."""
        file.write_text(to_yaml(self.spec.model_dump(mode="json", exclude_unset=True)))
        self._provider = self.connect(self.spec)
        self.store.save_prepared(self.release(self.spec.kubernetes.version))
        return file

    def resume(self):
        self.record = self.store.record()
        self.cluster_id = self.record.id
        self.public_key = asyncssh.import_private_key(self.store.secrets()[SSH_KEY]).export_public_key().decode()


def steps_of(plan):
    """OpenTofu's, with their lines."""
    return {step.id: step.diff for step in plan.steps if isinstance(step.action, Order)}


def targets(aws):
    client, names = aws.client("elbv2"), {x["InstanceId"]: name for name, x in aws.instances().items()}
    return {
        group["Port"]: {
            names[x["Target"]["Id"]]
            for x in client.describe_target_health(TargetGroupArn=group["TargetGroupArn"])["TargetHealthDescriptions"]
        }
        for group in client.describe_target_groups()["TargetGroups"]
    }


def records(aws, zone):
    found = {}
    for item in aws.client("route53").list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]:
        if item["Type"] not in ("NS", "SOA"):
            found.setdefault(item["Name"], set()).update(x["Value"] for x in item.get("ResourceRecords", ()))
    return found
