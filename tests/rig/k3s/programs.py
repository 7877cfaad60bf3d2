"""Stands in for k3s or RKE2, its unit, and etcd's programs. Each call that it does not expect fails.

It runs on a stand-in host as `programs.py NAME ARGUMENT...`. The cluster is one JSON file that all hosts share.
"""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

NAME = os.environ["PRODUCT"]
IS_RKE2 = NAME == "rke2"
UNIT, PORT, DNS = ("rke2-server", 9345, "rke2-coredns-rke2-coredns") if IS_RKE2 else ("k3s", 6443, "coredns")
DATA, CONFIG = Path("/var/lib/rancher", NAME), Path("/etc/rancher", NAME, "config.yaml")
# While this exists, a host's etcd and API run. RKE2's are static pods, which outlive its unit.
RUNNING = f"{DATA}/agent/pod-manifests/etcd.yaml" if IS_RKE2 else "/run/units/k3s"
ETCD, TLS = DATA / "server/db/etcd", DATA / "server/tls"
SCRATCH = Path("/var/lib/kubewright/scratch-etcd/data/member/snap/db")
SHARED = ("cluster-cidr", "service-cidr", "flannel-backend", "secrets-encryption", "disable-network-policy")
CIS = {"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1"}
AUTHORITIES = ("server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca")


def require(condition, complaint):
    if not condition:
        sys.exit(complaint)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def options(arguments, *with_values):
    """The values of those flags, and the other words."""
    found, rest, words = {}, [], iter(arguments)
    for word in words:
        if word in with_values:
            found[word] = next(words)
        else:
            rest.append(word)
    return found, rest


def read_config():
    config, key = {}, None
    for line in CONFIG.read_text().splitlines():
        if line.startswith("- "):
            config[key].append(line[2:].strip("'"))
        else:
            key, _, value = line.partition(":")
            config[key] = value.strip(" '") or []
    return config


def read_snapshot(path):
    content = Path(path).read_bytes()
    require(hashlib.sha256(content[:-32]).digest() == content[-32:], "snapshot: expected sha256 differs")
    return json.loads(content[:-32])


def write_snapshot(path, data):
    content = json.dumps(data).encode()
    Path(path).write_bytes(content + hashlib.sha256(content).digest())


def is_running(member):
    return member is not None and Path(member["root"] + RUNNING).exists()


def supervises(member):
    return member is not None and Path(member["root"], "run/units", UNIT).exists()


def has_quorum(cluster):
    return sum(map(is_running, cluster["members"].values())) > len(cluster["members"]) / 2


def add_member(cluster, config):
    cluster["serial"] += 1
    name = f"{config['node-name']}-{cluster['serial']:08x}"
    member = {"ID": 2**63 + cluster["serial"], "name": name, "root": os.environ["HOST_ROOT"]}
    cluster["members"][config["advertise-address"]] = member
    (ETCD / "member/wal").mkdir(parents=True, exist_ok=True)
    write(ETCD / "config", f"advertise-client-urls: https://{config['advertise-address']}:2379\n")


def found(cluster, config):
    files = {f"{name}.{end}": (TLS / f"{name}.{end}").read_text() for name in AUTHORITIES for end in ("crt", "key")}
    require(not config["token"].startswith("K10"), "The first server takes a plain password.")
    cluster |= {"members": {}, "tls": files, "server": config["token"], "node": config["agent-token"]}
    add_member(cluster, config)


def check_token(cluster, config, user):
    address = config["server"].removeprefix("https://").removesuffix(f":{PORT}")
    require(supervises(cluster["members"].get(address)) and has_quorum(cluster), "failed to get CA certs")
    authority = hashlib.sha256(cluster["tls"]["server-ca.crt"].encode()).hexdigest()
    valid = [f"{user}:{cluster[user]}", *(cluster.get("bootstrap", ()) if user == "node" else ())]
    require(config["token"] in (f"K10{authority}::{text}" for text in valid), "token is not valid")


def start_server(cluster, config):
    if (ETCD / "member/wal").exists():
        require(config["advertise-address"] in cluster["members"], "this server is not a member of the etcd cluster")
    elif "server" in config:
        check_token(cluster, config, "server")
        require(all(map(is_running, cluster["members"].values())), "etcdserver: unhealthy cluster")
        require(config["advertise-address"] not in cluster["members"], "duplicate node name found")
        require([config.get(key) for key in SHARED] == cluster["shared"], "critical configuration value mismatch")
        add_member(cluster, config)
    else:
        require(IS_RKE2 or config.get("cluster-init") == "true", "This would be a cluster on SQLite.")
        require(not cluster["members"], "This would be a second cluster.")
        found(cluster, config)
    cluster["shared"] = [config.get(key) for key in SHARED]
    for name, text in cluster["tls"].items():
        write(TLS / name, text)
    if not (TLS / "client-admin.crt").exists():
        write(TLS / "client-admin.crt", cluster["tls"]["client-ca.crt"])
    write(CONFIG.with_name(f"{NAME}.yaml"), "")
    if IS_RKE2:
        write(Path(RUNNING), "")


def prepare_rke2(config, role):
    if config.get("profile") == "cis":
        for key, value in CIS.items():
            require(Path("/proc/sys", key).read_text().strip() == value, f"invalid kernel parameter value {key}")
        has_user = all("etcd:" in Path("/etc", name).read_text() for name in ("passwd", "group"))
        require(has_user or role == "agent", "missing required: user: unknown user etcd")
    write(DATA / "bin/kubectl", '#!/bin/sh\nexec $PROGRAMS kubectl "$@"\n')
    (DATA / "bin/kubectl").chmod(0o755)


def start(cluster, version, role):
    config = read_config()
    require(config.keys() <= set(cluster["keys"][role]), f"Unknown flag among {sorted(config)}")
    require(config.get("flannel-iface", "enp7s0") == "enp7s0", "failed to find interface")
    require("no-such-flag=1" not in config.get("kubelet-arg", ()), "kubelet exited: unknown flag: --no-such-flag")
    require(version not in cluster["broken"], "This release does not start.")
    if IS_RKE2:
        prepare_rke2(config, role)
    if role == "server":
        start_server(cluster, config)
    else:
        check_token(cluster, config, "node")
    data, name = cluster["data"], config["node-name"]
    if not (file := Path("/etc/rancher/node/password")).exists():
        write(file, os.urandom(16).hex())
    password = file.read_text()
    require(data["passwords"].setdefault(name, password) == password, "Node password rejected")
    labels = {"node-role.kubernetes.io/etcd": "true"} if role == "server" else {}
    labels |= dict(text.split("=") for text in config.get("node-label", ()))
    write(DATA / "agent/kubelet.kubeconfig", name)
    node = {"kind": "Node", "metadata": {"name": name, "resourceVersion": "1", "labels": labels}, "spec": {}}
    ready = [{"type": "Ready", "status": "True"}]
    data["nodes"].setdefault(name, node)["status"] = {"conditions": ready, "nodeInfo": {"kubeletVersion": version}}
    cluster["starts"].append(name)


def reset(cluster, path):
    config = read_config()
    require("server" not in config, "cannot perform cluster-reset while server URL is set")
    require(not any(map(is_running, cluster["members"].values())), "A server still runs.")
    require(config["token"] == cluster["server"], "bootstrap data already found and encrypted with different token")
    cluster["data"] = read_snapshot(path)
    found(cluster, config)
    print("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.")


def patched(target, patch):
    if not isinstance(patch, dict):
        return patch
    merged = (target or {}) | {key: patched((target or {}).get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def kubectl(cluster, *arguments):
    flags, words = options(arguments, "--kubeconfig", "--cache-dir", "--request-timeout", "--timeout", "-n", "-o")
    login = Path(flags["--kubeconfig"])
    require(login.exists(), "connection refused")
    if login.name == "kubelet.kubeconfig":
        is_own = words[0] in ("get", "wait") and words[-1].removeprefix("node/") in (login.read_text(), "/readyz")
        require(is_own, f"Forbidden: {words}")
    else:
        require(Path(RUNNING).exists(), "connection refused")
    require(has_quorum(cluster), "[-]etcd failed")
    data = cluster["data"]
    nodes = data["nodes"]
    match words:
        case ["get", "--raw", "/readyz"]:
            print("ok", end="")
        case ["get", "nodes,deployments"]:
            dns = {"kind": "Deployment", "metadata": {"name": DNS}, "status": {"availableReplicas": data["dns"]}}
            print(json.dumps({"items": [*nodes.values(), dns]}))
        case ["get", "clusterrolebindings"]:
            print(*(f"clusterrolebinding.rbac.authorization.k8s.io/{name}" for name in data["bindings"]), sep="\n")
        case ["get", "secrets"]:
            print("secret/k3s-serving")
        case ["get", name] if name == f"deployment/{DNS}":
            print(data["dns"], end="")
        case ["scale", "deployment/coredns", "--replicas", count]:
            data["dns"] = int(count)
        case ["apply", "-f", path]:
            data["bindings"].append(Path(path).read_text().split("name: ")[1].split()[0])
        case ["get", "node", name]:
            print(json.dumps(nodes[name]) if flags.get("-o") == "jsonpath={@}" else "", end="")
        case ["patch", "node", name, "--type=merge", "--patch-file=/dev/stdin"]:
            nodes[name] = patched(nodes[name], json.load(sys.stdin))
        case ["delete", "node", name, "--ignore-not-found"]:
            nodes.pop(name, None)
            data["passwords"].pop(name, None)
        case ["wait", condition, name] if name.startswith("node/"):
            version = nodes[name.removeprefix("node/")]["status"]["nodeInfo"]["kubeletVersion"]
            require("kubeletVersion" not in condition or condition.endswith(f"={version}"), "timed out")
        case ["rollout", "status", name]:
            require(name == f"deployment/{DNS}", "not found")
        case ["wait" | "drain" | "annotate", *_] | ["delete", "pods" | "nodes", *_]:
            pass
        case _:
            sys.exit(f"Unexpected: kubectl {words}")


def product(cluster, version, *arguments):
    match arguments:
        case ["--version"]:
            print(f"{NAME} version {version} (0123abcd)")
        case ["kubectl", *rest] if not IS_RKE2:
            kubectl(cluster, *rest)
        case ["server" | "agent" as role]:
            start(cluster, version, role)
        case ["server", "--cluster-reset", path, "--etcd-s3=false", "--alsologtostderr"]:
            reset(cluster, path.removeprefix("--cluster-reset-restore-path="))
        case ["certificate", "rotate"]:
            require(not Path("/run/units", UNIT).exists(), "It still runs.")
            (TLS / "client-admin.crt").unlink()
        case _:
            sys.exit(f"Unexpected: {NAME} {arguments}")


def scratch_etcdctl(words):
    data = json.loads(SCRATCH.read_text())
    match words:
        case ["get", "/"]:
            print(f'"Revision" : {data["revision"]}')
        case ["get", "/registry/", "--prefix", "--keys-only"]:
            print("/registry/namespaces/default", *(f"/registry/minions/{name}" for name in data["nodes"]), sep="\n\n")
        case ["snapshot", "save", path]:
            write_snapshot(path, data)
        case _:
            sys.exit(f"Unexpected: etcdctl {words}")


def etcdctl(cluster, *arguments):
    files = ("--cacert", "--cert", "--key")
    flags, words = options(arguments, *files, "--dial-timeout", "--command-timeout", "--endpoints", "-w")
    if flags["--endpoints"] == "127.0.0.1:2379":
        return scratch_etcdctl(words)
    expected = [str(TLS / "etcd" / name) for name in ("server-ca.crt", "client.crt", "client.key")]
    require([flags[name] for name in files] == expected, "tls: bad certificate")
    members, address = cluster["members"], flags["--endpoints"].removeprefix("https://").removesuffix(":2379")
    require(is_running(members.get(address)) and has_quorum(cluster), "context deadline exceeded")
    match words:
        case ["get", "health"] | ["move-leader", _]:
            pass
        case ["member", "list"]:
            listed = [
                {
                    "ID": x["ID"],
                    "name": x["name"],
                    "peerURLs": [f"https://{at}:2380"],
                    "clientURLs": [f"https://{at}:2379"],
                }
                for at, x in members.items()
            ]
            print(json.dumps({"members": listed}, separators=",:"))
        case ["endpoint", "status"]:
            print(f'[{{"Status":{{"leader":{next(iter(members.values()))["ID"]},"raftIndex":1}}}}]')
        case ["member", "remove", number]:
            (address,) = (at for at, member in members.items() if member["ID"] == int(number, 16))
            root = members.pop(address)["root"]
            Path(root + RUNNING).unlink(missing_ok=True)
            write(Path(f"{root}{ETCD}/tombstone"), "")
        case ["snapshot", "save", path]:
            write_snapshot(path, cluster["data"])
        case _:
            sys.exit(f"Unexpected: etcdctl {words}")
    return None


def etcdutl(cluster, *arguments):
    flags, words = options(arguments, "--data-dir", "--bump-revision")
    require(words[:2] == ["snapshot", "restore"], f"Unexpected: etcdutl {words}")
    require(words[3:] == ["--mark-compacted"] * ("--bump-revision" in flags), "These two flags go together.")
    data = read_snapshot(words[2])
    data["revision"] += int(flags.get("--bump-revision", 0))
    shutil.rmtree(flags["--data-dir"], ignore_errors=True)
    write(Path(flags["--data-dir"], "member/snap/db"), json.dumps(data))


def ping(cluster, url):
    require(supervises(cluster["members"].get(url.removeprefix("https://").removesuffix(f":{PORT}/ping"))), "refused")


def main(name, *arguments):
    with Path(os.environ["CLUSTER"]).open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        cluster = json.loads(before := file.read())
        {NAME: product, "kubectl": kubectl, "etcdctl": etcdctl, "etcdutl": etcdutl, "ping": ping}[name](
            cluster, *arguments
        )
        if json.dumps(cluster) != before:
            cluster["data"]["revision"] += 1
            file.seek(0)
            file.truncate()
            json.dump(cluster, file)
            for member in cluster["members"].values():
                write(Path(f"{member['root']}{ETCD}/member/snap/db"), json.dumps(cluster["data"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
