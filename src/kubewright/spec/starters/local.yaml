# A cluster of containers on this machine. It needs Linux, root and Podman, and no account.
version: 1
name: demo
kubernetes:
  version: "1.34"
providers:
  lab: {type: local}
pools:
  control: {role: control-plane, count: 3}  # 3 survive the loss of one; 1 starts faster
  work: {count: 2}
