"""Facts, preflight and the choice of address, from literal answers."""

import json

import pytest

from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts import addresses, preflight
from kubewright.hosts.facts import Link, Owner, parse

NOW = 1_800_000_000
NAT = "198.51.100.15"


def device(name, *entries, flags=("UP",)):
    return {"ifname": name, "flags": flags, "mtu": 1450, "addr_info": entries}


def address(text, **more):
    family, length = ("inet6", 64) if ":" in text else ("inet", 24)
    return {"family": family, "local": text, "prefixlen": length, "scope": "global"} | more


def facts(**changes):
    sections = {
        "clock": NOW,
        "os": "debian\n\n12\nDebian GNU/Linux 12 (bookworm)",
        "architecture": "x86_64",
        "identity": "machine\nboot",
        "memory": 4_000_000,
        "cpus": 2,
        "disk": 20_000_000,
        "cgroups": "cgroup2fs",
        "traits": "systemd\niproute",
        "routes4": '[{"dst": "default", "dev": "eth0"}]',
        **dict.fromkeys(("links", "routes6", "listening", "owner", "joined", "occupants", "components"), ""),
    } | changes
    return parse("".join(f"\n@@{name}\n{text}\n" for name, text in sections.items()), NOW - 1, NOW + 1)


def problems(control_plane=True, kubernetes="1.34", **changes):
    found = preflight.host_problems(
        "db1", facts(**changes), control_plane=control_plane, ports=[6443, 10250], kubernetes=kubernetes
    )
    return [error.what for error in found]


def test_only_lasting_addresses_of_live_interfaces_count():
    passing = (address("2001:db8::2", temporary=True), address("2001:db8::3", dadfailed=True))
    links = [
        device("lo", address("127.0.0.1", scope="host")),
        device("eth0", address("192.0.2.11"), address("fe80::1", scope="link")),
        device("eth1", address("2001:db8::1"), *passing),
        device("eth2", address("203.0.113.1"), flags=()),
        {},
    ]
    routes = [{"dst": "default", "dev": "eth0", "metric": 9}, {"dst": "default", "nexthops": [{"dev": "eth1"}]}]
    assert facts(links=json.dumps(links), routes6=json.dumps(routes)).links == (
        Link("eth0", "192.0.2.11", "192.0.2.0/24", 1450, True),
        Link("eth1", "2001:db8::1", "2001:db8::/64", 1450, True),
    )


def test_an_owner_and_its_components_are_read():
    found = facts(owner="1f shop db1", components="kernel ab working\nproxy cd stopped", architecture="aarch64")
    assert (found.owner, found.architecture) == (Owner("1f", "shop", "db1"), "arm64")
    assert found.components == {"kernel": ("ab", "working"), "proxy": ("cd", "stopped")}


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("system", "family"),
    [
        ("debian\n\n11", "debian"),
        ("debian\n\n", "debian"),
        ("ubuntu\ndebian\n22.04", "debian"),
        ("rhel\nfedora\n8.10", "rhel"),
        ("rocky\nrhel centos fedora\n9.4", "rhel"),
        ("almalinux\nrhel centos fedora\n10.0", "rhel"),
        ("ol\nfedora\n9.4", "rhel"),
        ("sles\nsuse\n15.6", "suse"),
        ("opensuse-leap\nsuse opensuse\n15.6", "suse"),
    ],
)
def test_supported_systems_pass(system, family, architecture):
    assert problems(os=f"{system}\nTitle", architecture=architecture) == []
    assert preflight.family_of(facts(os=f"{system}\nTitle").system) == family


@pytest.mark.parametrize(
    "system",
    [
        "alpine\n\n3.20",
        "arch\n\n",
        "debian\n\n10",
        "raspbian\ndebian\n10",
        "ubuntu\ndebian\n20.04",
        "centos\nrhel fedora\n7",
        "amzn\ncentos rhel fedora\n2",
        "sles_sap\nsuse\n12.5",
    ],
)
def test_other_and_older_systems_are_named(system):
    assert problems(os=f"{system}\nTitle") == ["db1 runs Title."]


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"memory": 1_024_000}, "db1 has 1000 MiB of memory."),
        ({"cpus": 1}, "db1 has 1 CPU."),
        ({"disk": 1_024_000}, "db1 has 1000 MiB free in /var/lib."),
        ({"architecture": "riscv64"}, "db1 is a riscv64 machine."),
        ({"traits": ""}, "db1 does not run systemd."),
        ({"traits": "systemd\nimmutable"}, "db1 has a read-only system, which takes no packages."),
        ({"clock": NOW + 61}, "The clock of db1 is 60 s ahead of this machine's."),
        ({"clock": NOW - 61}, "The clock of db1 is 60 s behind this machine's."),
        ({"cgroups": "tmpfs", "kubernetes": "1.35"}, "db1 uses cgroup v1."),
        ({"listening": 'LISTEN 0 511 [::]:6443 [::]:* users:(("nginx",pid=7,fd=6))'}, "On db1, nginx uses port 6443."),
        ({"listening": "LISTEN 0 9 *:22 *:*\nLISTEN 0 9 *:10250 *:*"}, "On db1, another program uses port 10250."),
        ({"occupants": "/usr/bin/k3s"}, "db1 already has Kubernetes or a container runtime: /usr/bin/k3s."),
    ],
)
def test_each_problem_is_named(changes, what):
    assert problems(**changes) == [what]


def test_a_worker_may_be_smaller():
    assert len(problems(memory=1_024_000, cpus=1)) == 2
    assert problems(memory=1_024_000, cpus=1, control_plane=False) == []


def test_a_nodes_own_programs_are_no_problem():
    assert problems(owner="1f shop db1", occupants="/usr/bin/kubelet", listening="LISTEN 0 9 *:6443 *:*") == []


@pytest.mark.parametrize(
    ("owner", "words"),
    [("", None), ("1f shop db1", None), ("1f shop db2", "node db2"), ("2e shop db1", "id 2e"), ("2e blog a", "blog")],
)
def test_a_host_with_another_owner_is_refused(owner, words):
    found = preflight.ownership_problems(facts(owner=owner), Owner("1f", "shop", "db1"))
    assert [(type(error), words in error.what) for error in found] == ([(RefusedError, True)] if words else [])


def machine(*others):
    """A virtual machine whose default route leads through the NAT address that all of them have."""
    devices = [device(f"eth{number}", address(text)) for number, text in enumerate((NAT, *others))]
    return facts(links=json.dumps(devices))


def chosen(host, family=4, **options):
    shared = addresses.shared_addresses([host, machine("192.0.2.12")])
    options = {"given": (), "declared": (), "ssh_address": "db1.example.com", "unusable": shared} | options
    return addresses.choose("db1", host.links, family, **options).address


@pytest.mark.parametrize("options", [{}, {"declared": ["192.0.2.0/24"]}, {"ssh_address": NAT}])
def test_f08_the_shared_address_is_never_used(options):
    assert chosen(machine("192.0.2.11"), **options) == "192.0.2.11"


def test_f08_override_goes_before_network_before_ssh_address_before_default_route():
    host, options = machine("192.0.2.11", "203.0.113.1", "10.0.0.1"), {"unusable": ()}
    assert chosen(host, **options) == NAT
    assert chosen(host, **(options := options | {"ssh_address": "10.0.0.1"})) == "10.0.0.1"
    assert chosen(host, **(options := options | {"declared": ["203.0.113.0/24"]})) == "203.0.113.1"
    assert chosen(host, given=["192.0.2.11"], **options) == "192.0.2.11"


def test_f08_each_family_is_chosen_on_its_own():
    host, given = machine("192.0.2.11", "2001:db8::a", "2001:db8:1::1"), ["2001:DB8:0::A"]
    assert [chosen(host, family, given=given) for family in (4, 6)] == ["192.0.2.11", "2001:db8::a"]


@pytest.mark.parametrize(
    ("options", "what"),
    [
        ({}, "several IPv4 addresses of its own"),
        ({"declared": ["198.51.100.0/24"]}, "no IPv4 address in 198.51.100.0/24"),
        ({"given": ["10.0.0.1"]}, "no IPv4 address equal to 10.0.0.1"),
    ],
)
def test_f08_an_unclear_choice_stops_and_lists_the_addresses(options, what):
    with pytest.raises(KubewrightError) as raised:
        chosen(machine("192.0.2.11", "203.0.113.1"), **options)
    assert raised.value.what == f"db1 has {what}."
    assert raised.value.cause == f"It has: {NAT} on eth0 (shared), 192.0.2.11 on eth1, 203.0.113.1 on eth2."
