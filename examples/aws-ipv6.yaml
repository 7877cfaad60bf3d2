# Nodes that talk over IPv6 alone. They download through a mirror, since GitHub has no IPv6.
version: 1
name: six
kubernetes:
  install: {mirror: "https://mirror.example.com"}
providers:
  cloud: {type: aws, region: eu-west-1}
network: {pods: "fd00:244::/56", services: "fd00:96::/112"}
api: {balancer: api}
balancers:
  api: {}
pools:
  control: {role: control-plane, count: 3, machine: m7i.large}
