import subprocess

from ruamel.yaml import YAML

from kubewright.hosts.cloud_init import user_data

KEY = "ssh-ed25519 AAAA a: #b 'c'"


def config(**changes):
    settings = {"hostname": "no", "user": "root", "port": 22, "public_keys": [KEY + "\n"], "is_immutable": False}
    text = user_data(**settings | changes)
    assert text.startswith("#cloud-config\n")
    assert len(text.encode()) < 16_000  # The least that a cloud takes.
    yaml = YAML(typ="safe", pure=True)
    yaml.version = (1, 1)
    return yaml.load(text)


def test_root_gets_the_keys_and_no_password():
    data = config()
    assert data["users"] == [{"name": "root", "lock_passwd": True, "ssh_authorized_keys": [KEY]}]
    assert (data["hostname"], data["disable_root"]) == ("no", False)
    assert "PasswordAuthentication no" in data["write_files"][0]["content"]
    assert not {"runcmd", "packages"} & data.keys()


def test_another_user_gets_sudo_in_the_place_of_root():
    data = config(user="1234")
    assert (data["users"][0]["name"], data["users"][0]["sudo"]) == ("1234", "ALL=(ALL) NOPASSWD:ALL")
    assert data["disable_root"]


def test_the_port_opens_last():
    data = config(port=2222, is_immutable=True)
    grow, (_, _, script) = data["runcmd"]
    assert grow[-1] == data["growpart"]["devices"][0] == "/var"
    assert script.endswith("\nlisten_on 2222\n")
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
