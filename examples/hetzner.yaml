# A private cluster on Hetzner: only the NAT router and the balancer have public addresses.
version: 1
name: shop
kubernetes: {distribution: k3s, version: 1.34}
providers:
  cloud:
    type: hetzner
    token: {env: HCLOUD_TOKEN}
    nat: {machine: cx23}
    protect: [volumes, balancers]
ssh: {port: 2222, private_key: {file: ~/.ssh/id_ed25519}, allow: [198.51.100.0/24]}
os: {harden_ssh: true, automatic_updates: true}
api: {balancer: front}
balancers:
  front:
    ports:
      https: {port: 443, target_port: 30443, pools: [web]}
pools:
  control: {role: control-plane, count: 3, machine: cx23, location: [fsn1, nbg1, hel1]}
  web: {count: 2, machine: cax21, location: [fsn1, nbg1]}
  db:
    machine: ccx23
    location: fsn1
    taints: ["dedicated=db:NoSchedule"]
    volumes:
      data: {size: 100, mount: /var/db}
    nodes:
      primary: {}
      standby: {location: nbg1}
environments:
  staging:
    pools:
      control: {count: 1}
      web: {count: 1}
