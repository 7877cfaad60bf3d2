import pytest

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of
from tests.unit.spec.samples import LOCAL, STATIC, loaded, refusal

MISTAKES = [
    ("swap: 4", "os.swap", "like 512M"),
    ("zram: true", "os.zram", "not a size"),
    ("dns_servers: [192.0.2.11, 192.0.2.12, 192.0.2.13, 192.0.2.14]", "os.dns_servers", "at most 3"),
    ("dns_servers: [127.0.0.53]", "os.dns_servers", "loopback"),
    ("ssh_max_auth_tries: 1", "os.ssh_max_auth_tries", "2 or more"),
    ("ssh_max_auth_tries: 2", "os.ssh_max_auth_tries", "ssh.private_key"),
    ("authorized_keys: [ssh-rsa AAAAC3NzaC1lZDI1NTE5]", "os.authorized_keys", ".pub"),
    ('authorized_keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 a\\nb"]', "os.authorized_keys", ".pub"),
    ("packages: [--purge]", "os.packages", "package's name"),
    ("packages: [openssh-server-]", "os.packages", "package's name"),
    ("before_install: [' ']", "os.before_install", "not a command"),
]


@pytest.mark.parametrize(("text", "key", "words"), MISTAKES)
def test_a_mistake_is_refused_by_name(tmp_path, text, key, words):
    (problem,) = refusal(tmp_path, f"{STATIC}os: {{{text}}}").problems
    assert problem.key.startswith(key)
    assert words in f"{problem.message} {problem.fix}"


def test_local_machines_refuse_what_belongs_to_the_kernel(tmp_path):
    text = LOCAL + "    os: {zram: 1G}\nos: {swap: 1G, selinux: permissive, harden_ssh: true, ssh_max_auth_tries: 2}"
    keys = {problem.key for problem in refusal(tmp_path, text).problems}
    assert keys == {"pools.work.os.zram", "os.swap", "os.selinux"}


def test_a_host_of_yours_takes_them(tmp_path):
    loaded(tmp_path, STATIC + "ssh: {private_key: {env: KEY}}\nos: {swap: 4Gi, zram: false, ssh_max_auth_tries: 2}")


def test_keys_are_inherited_one_by_one():
    pools = {"all": {"os": {"zram": "2G"}, "hosts": {"a": {"address": "192.0.2.1", "os": {"swap": False}}}}}
    document = {"version": "1", "name": "demo", "providers": {"rack": {"type": "static"}}, "pools": pools}
    (node,) = nodes_of(ClusterSpec.model_validate(document | {"os": {"swap": "1G", "packages": ["jq"]}}))
    assert (node.os.swap, node.os.zram, node.os.packages, node.os.selinux) == (False, "2G", ("jq",), None)
