# Needs only a read and write token of a Hetzner Cloud project: export HCLOUD_TOKEN=...
# `kubewright plan` shows the monthly price before anything is made.
version: 1
name: demo
providers:
  cloud: {type: hetzner, token: {env: HCLOUD_TOKEN}}
# kubewright makes an SSH key and keeps it in the store. With your own, a lost store is easier to recover:
# ssh: {private_key: {file: ~/.ssh/id_ed25519}}
api: {balancer: api}  # One address for the API, whichever control plane is down.
balancers:
  api: {}
pools:
  control: {role: control-plane, count: 3, machine: cx23, location: [fsn1, nbg1, hel1]}
  work: {count: 2, machine: cx33, location: [fsn1, nbg1]}
