"""The real provider, planner and OpenTofu against moto. Only the hosts are the model's."""

from dataclasses import dataclass, replace

from kubewright.cluster.planning.planner import make_plan, settle
from kubewright.cluster.workspace import provider_for
from kubewright.masking import Masker
from kubewright.spec.secrets import SecretReader
from kubewright.store.store import Store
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
