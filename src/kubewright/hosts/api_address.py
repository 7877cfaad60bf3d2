"""Keeps the API reachable when a control plane dies: a proxy on each node, and a floating address for users."""

import re
from collections.abc import Mapping, Sequence

from kubewright.hosts.batch import STATE, Component, File, unit
from kubewright.spec.values import API_PORT, DNS_NAME, is_ip, with_port

PROXY_PORT = 6444
PROXY_ADDRESS = f"127.0.0.1:{PROXY_PORT}"


def haproxy_config(listen: str, control_planes: Mapping[str, str]) -> str:
    servers = "".join(f"  server {name} {with_port(ip, API_PORT)}\n" for name, ip in sorted(control_planes.items()))
    if any(re.fullmatch(DNS_NAME, address) and not is_ip(address) for address in control_planes.values()):
        # Otherwise a name is looked up once, and control planes come and go behind it.
        servers = f"  default-server resolvers system resolve-prefer ipv4 init-addr libc,none\n{servers}"
        servers += "resolvers system\n  parse-resolv-conf\n"
    # Watches idle for long. Cutting sessions to a dead server makes their clients reconnect at once.
    return f"""\
global
  maxconn 4000
  nbthread 1
  user haproxy
defaults
  mode tcp
  timeout connect 2s
  timeout check 5s
  timeout client 4h
  timeout server 4h
  retries 3
  option redispatch 1
listen api
  bind {listen}
  balance leastconn
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 2s fastinter 500 downinter 500 rise 1 fall 3 \
on-marked-down shutdown-sessions
{servers}"""


def proxy(control_planes: Mapping[str, str]) -> Component:
    name, config = "kubewright-api-proxy", f"{STATE}/haproxy.cfg"
    start, reload = f"ExecStart=/usr/sbin/haproxy -Ws -f {config}", "ExecReload=/bin/kill -USR2 $MAINPID"
    service = ("Type=notify", start, reload, "KillMode=mixed", "SuccessExitStatus=143", "Restart=always")
    files = (File(config, haproxy_config(PROXY_ADDRESS, control_planes)), unit(name, "Kubernetes API proxy", *service))
    activate = f"""\
if has selinuxenabled && selinuxenabled; then setsebool -P haproxy_connect_any 1; fi
haproxy -c -q -f {config}
start_unit {name} reload-or-restart"""
    return Component("api-proxy", files, activate, f"systemctl -q is-active {name}")


def floating(address: str, *, interface: str, own: str, peers: Sequence[str], cluster_id: str, probe: str) -> Component:
    name, config = "kubewright-floating-address", f"{STATE}/keepalived.conf"
    check = "/usr/libexec/keepalived/kubewright-api-ready"  # SELinux lets keepalived run what is in this folder.
    # Unicast, because many networks drop multicast. Without preemption a recovered node causes no second move.
    listed = "".join(f"    {peer}\n" for peer in peers)
    unicast = f"  unicast_src_ip {own}\n  unicast_peer {{\n{listed}  }}\n" if peers else ""
    text = f"""\
global_defs {{
  script_user root
  enable_script_security
  vrrp_version 3
}}
vrrp_script api_ready {{
  script "{check}"
  interval 1
  timeout 5
  fall 3
  init_fail
}}
vrrp_instance api {{
  state BACKUP
  nopreempt
  interface {interface}
  virtual_router_id {int(cluster_id, 16) % 255 + 1}
  advert_int 1
{unicast}\
  virtual_ipaddress {{
    {address}
  }}
  track_script {{
    api_ready
  }}
}}
"""
    pid_files = "--pid /run/keepalived-kubewright.pid --vrrp_pid /run/keepalived-kubewright-vrrp.pid"
    start = f"ExecStart=/usr/sbin/keepalived --dont-fork --vrrp --use-file {config} {pid_files}"
    files = (
        File(check, f"#!/bin/sh\nexec {probe}\n", 0o755),
        File(config, text),
        unit(
            name,
            "Floating address of the Kubernetes API",
            start,
            "ExecReload=/bin/kill -HUP $MAINPID",
            "Restart=always",
        ),
    )
    return Component(
        "floating-address", files, f"start_unit {name} reload-or-restart", f"systemctl -q is-active {name}"
    )
