"""Clusters for the networks, the clouds and the ingress controllers to derive from."""

import json

from kubewright.spec.addons import surroundings_of
from kubewright.spec.nodes import resolved
from tests.unit.spec.samples import loaded, refusal

HETZNER = """\
version: 1
name: shop
providers:
  cloud: {type: hetzner}
pools:
  control: {role: control-plane, machine: cx23, location: fsn1}
  work: {count: 2, machine: cx23, location: nbg1}
"""
DUAL_STACK = 'network: {pods: [10.244.0.0/16, "fd00:1::/56"], services: [10.96.0.0/16, "fd00:2::/112"]}\n'


def hetzner(settings):
    return HETZNER.replace("hetzner}", f"hetzner, {settings}}}")


def k3s(bundled=""):
    return f"kubernetes: {{distribution: k3s, bundled: {{{bundled}}}}}\n"


PUBLIC = hetzner("network: false") + k3s() + "network: {wireguard: true}\n"


def cluster_of(folder, text):
    """Each file also shows that what `config` prints of it is valid and means the same."""
    (spec,) = loaded(folder, text).select()
    (again,) = loaded(folder, json.dumps(resolved(spec))).select()
    assert surroundings_of(again) == surroundings_of(spec)
    return surroundings_of(spec)


def values_of(cluster, name):
    return cluster.addons[name].derive(cluster)


def assert_refused(folder, text, key, words):
    (problem,) = refusal(folder, text).problems
    assert problem.key == key
    assert words in f"{problem.message} {problem.fix}"
