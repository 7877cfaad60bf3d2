# kubeadm's and containerd's own settings. Their keys and types are checked like the rest of the file.
version: 1
name: tuned
kubernetes:
  config:
    ClusterConfiguration:
      apiServer:
        certSANs: [api.example.com]  # added to kubewright's own
        extraArgs:  # merged by name
          - {name: event-ttl, value: 4h}
    KubeletConfiguration: {maxPods: 150}
    containerd:
      debug: {level: warn}
providers:
  rack: {type: static}
pools:
  control:
    role: control-plane
    hosts:
      control-1: {address: 192.0.2.11}
  big:
    kubernetes:
      config:  # over the cluster's, for this pool alone
        KubeletConfiguration:
          maxPods: 250
          systemReserved: {cpu: 1, memory: 2Gi}
    hosts:
      big-1: {address: 192.0.2.21}
