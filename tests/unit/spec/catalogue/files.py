"""Files with add-ons, and what comes of them."""

from kubewright.spec.addons import surroundings_of
from tests.unit.spec.samples import loaded, refusal


def text_of(addons, workers=3, planes=1, kubernetes=""):
    def hosts(prefix, count, first):
        return ", ".join(f"{prefix}{n}: {{address: 192.0.2.{first + n}}}" for n in range(count))

    return f"""\
version: 1
name: demo
kubernetes: {{{kubernetes}}}
providers:
  rack: {{type: static}}
pools:
  control: {{role: control-plane, hosts: {{{hosts("c", planes, 1)}}}}}
  work: {{hosts: {{{hosts("w", workers, 10)}}}}}
addons: {{{addons}}}
"""


def cluster_with(folder, addons, **shape):
    return surroundings_of(loaded(folder, text_of(addons, **shape)).select()[0])


def asked(folder, method, addons, **shape):
    """What the first of the add-ons answers."""
    cluster = cluster_with(folder, addons, **shape)
    return getattr(cluster.addons[addons.partition(":")[0]], method)(cluster)


def derived(folder, addons, **shape):
    return asked(folder, "derive", addons, **shape)


def warned(folder, addons, **shape):
    return " ".join(asked(folder, "warnings", addons, **shape))


def mistakes(folder, addons, **shape):
    problems = refusal(folder, text_of(addons, **shape)).problems
    return {problem.key.removeprefix("addons."): f"{problem.message} {problem.fix}" for problem in problems}
