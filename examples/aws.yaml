# A VPC of its own, a balancer for the API and for ingress, DNS records and a certificate.
version: 1
name: shop
providers:
  cloud: {type: aws, region: eu-central-1, labels: {Cost Center: web}}
ssh: {user: admin, allow: [198.51.100.0/24]}
api: {balancer: front, address: k8s.example.com, allow: [198.51.100.0/24]}
pools:
  control: {role: control-plane, count: 3, machine: m7i.large}
  web:
    count: 3
    machine: m7g.large
    image: ubuntu-24
    spot: true
    instance_profile: {policies: ["arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly"]}
    cloud_init: |
      #cloud-config
      timezone: Europe/Berlin
  mail:
    machine: t3.medium
    location: eu-central-1a
    private_ip: 10.0.0.25
    floating_ip: true
    disk: {size: 200, iops: 6000}
    extra: {credit_specification: {cpu_credits: unlimited}}
balancers:
  front:
    ports:
      https: {port: 443, target_port: 30443, pools: [web]}
      quic: {port: 8443, target_port: 30843, pools: [web], protocol: udp}
firewall:
  egress: restricted
  rules:
    smtp: {port: 25}
    smtp-out: {direction: out, port: 25}
dns:
  example.com:
    records:
      k8s: {balancer: front}
      "*.apps": {balancer: front}
      mail: {pool: mail}
    certificate: {names: ["*.apps"], email: ops@example.com}
