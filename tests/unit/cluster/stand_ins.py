"""Entries that have only the hooks which nodes depend on, so that these tests hold whatever the catalogue has."""

from kubewright.spec.catalogue import ENTRIES
from kubewright.spec.catalogue.entry import Addon, Chart


def turn_on(monkeypatch, name, role="platform", *, host_programs=(), **hooks):
    """Each hook is given as what it returns."""
    members = {"name": name, "role": role, "namespace": name, "origin": Chart(name, "https://example.test", "1.0.0")}
    members |= {"host_programs": host_programs, "is_default": classmethod(lambda cls, cluster: True)}
    members |= {hook: lambda self, *_, answer=answer: answer for hook, answer in hooks.items()}
    monkeypatch.setitem(ENTRIES, name, type("StandIn", (Addon,), members | {"__module__": __name__}))
