# Three control planes on machines of yours, with an API address that survives any one of them.
version: 1
name: shop
providers:
  rack: {type: static}
ssh: {user: ops, private_key: {file: ~/.ssh/id_ed25519}}  # ops has sudo that asks for no password
api:
  floating_address: 192.0.2.100  # free, and on the control planes' segment
  address: k8s.example.com  # optional: a name that you point at the floating address
pools:
  control:
    role: control-plane
    hosts:
      control-1: {address: 192.0.2.11}
      control-2: {address: 192.0.2.12}
      control-3: {address: 192.0.2.13}
  web:
    hosts:
      web-1: {address: 192.0.2.21}
      web-2: {address: 192.0.2.22}
  db:
    labels: {tier: db, node-role.kubernetes.io/db: ""}
    taints: ["dedicated=db:NoSchedule"]
    hosts:
      db-1: {address: 192.0.2.31}
