# Two clusters: shop, and with `-e staging` the smaller shop-staging.
version: 1
name: shop
providers:
  rack: {type: static}
api: {floating_address: 192.0.2.100}
pools:
  control:
    role: control-plane
    hosts:
      control-1: {address: 192.0.2.11}
      control-2: {address: 192.0.2.12}
      control-3: {address: 192.0.2.13}
  work:
    hosts:
      work-1: {address: 192.0.2.21}
environments:
  staging:  # only what differs. It may share no host or API address with the base.
    api: !reset
    pools:
      control:
        hosts:  # replaces the base's hosts whole
          staging-1: {address: 198.51.100.11}
      work: !reset  # without workers, the control plane takes the workloads
