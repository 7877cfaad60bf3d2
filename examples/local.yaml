# The smallest file. Its machines are containers under Podman: it needs Linux and root, and no account.
version: 1
name: demo
providers:
  lab: {type: local}
pools:
  control: {role: control-plane, count: 3}
  work: {count: 2}
