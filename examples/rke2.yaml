# RKE2 under the CIS profile on your own RHEL or SUSE machines: three servers and two agents.
version: 1
name: secure
kubernetes:
  distribution: rke2
  version: 1.34
  tls_names: [k8s.example.com]
  bundled: {traefik: true}
  rke2:
    method: rpm
    profile: cis
    chart_values:
      rke2-coredns: {nodelocal: {enabled: true}}
  config:
    etcd-snapshot-retention: 10
    control-plane-resource-requests: ["kube-apiserver-cpu=500m,etcd-memory=1Gi"]
providers:
  rack: {type: static}
network: {plugin: canal, wireguard: true, nodes: [192.0.2.0/24]}
os:
  selinux: enforcing
  before_start: [rke2 --version >/root/rke2-version]
pools:
  control:
    role: control-plane
    hosts:
      server1: {address: 192.0.2.11}
      server2: {address: 192.0.2.12}
      server3: {address: 192.0.2.13}
  work:
    hosts:
      agent1: {address: 192.0.2.21}
      agent2: {address: 192.0.2.22}
