"""The file's keys for the machines' operating system."""

from kubewright.spec.base import Section


class Os(Section):
    """The operating system of a node. Inherited key by key: cluster, then pool, then host or node."""
