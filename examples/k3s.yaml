# k3s with embedded etcd on your own machines: three servers and two agents.
version: 1
name: edge
kubernetes:
  distribution: k3s
  version: 1.34
  tls_names: [k8s.example.com]
  bundled: {traefik: true, servicelb: true}
  registries:
    docker.io: {mirrors: [https://cache.example.com]}
    cache.example.com: {username: edge, password: {env: REGISTRY_PASSWORD}}
  kubelet_args: {max-pods: 150}
  roles:
    control-plane:
      kubelet_args: {kube-reserved: "cpu=250m,memory=1500Mi"}
  config:
    prefer-bundled-bin: true
    kube-apiserver-arg: [event-ttl=30m]
providers:
  rack: {type: static}
network: {wireguard: true}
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
      agent2:
        address: 192.0.2.22
        kubernetes: {kubelet_args: {max-pods: 60}}
