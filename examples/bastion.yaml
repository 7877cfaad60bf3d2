# Hosts on a closed network: SSH goes through a bastion, and downloads and images come from mirrors.
version: 1
name: vault
kubernetes:
  install:
    mirror: https://mirror.example.com/upstream  # serves <mirror>/<upstream's host>/<path>
  registries:
    registry.k8s.io: {mirrors: ["https://registry.example.com"]}
providers:
  rack: {type: static}
ssh:  # inherited key by key: cluster, then pool, then host
  user: ops
  private_key: {file: ~/.ssh/id_ed25519}
  bastion: {address: 203.0.113.5, user: jump}
pools:
  control:
    role: control-plane
    hosts:
      control-1: {address: 198.51.100.11}
  work:
    ssh:
      port: 2222
      private_key: {env: WORKER_SSH_KEY}
      passphrase: {env: WORKER_SSH_PASSPHRASE}
    hosts:
      work-1: {address: 198.51.100.21}
      work-2: {address: 198.51.100.22, ssh: {bastion: false}}  # reached directly
