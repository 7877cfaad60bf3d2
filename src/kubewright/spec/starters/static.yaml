# A cluster on machines that you own. Put their addresses in place of the 192.0.2 ones.
version: 1
name: demo
kubernetes:
  version: "1.34"
providers:
  rack: {type: static}
ssh:
  user: root  # or a user with sudo that asks for no password
  # private_key: {file: ~/.ssh/id_ed25519}  # without it: your agent and ~/.ssh/config
# api:
#   floating_address: 192.0.2.100  # a free address that a healthy control plane holds
pools:
  control:
    role: control-plane  # 1, 3 or 5 hosts
    hosts:
      control-1: {address: 192.0.2.11}
      control-2: {address: 192.0.2.12}
      control-3: {address: 192.0.2.13}
  work:
    hosts:
      work-1: {address: 192.0.2.21}
      work-2: {address: 192.0.2.22}
