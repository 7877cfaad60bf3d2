# IPv4 and IPv6. Pods and services list their families in the same order, and the first is the primary one.
version: 1
name: both
providers:
  rack: {type: static}
network:
  pods: [198.51.100.0/24, "2001:db8:42::/56"]  # each node takes a /24 and a /64, so this IPv4 range holds one
  services: [203.0.113.0/24, "2001:db8:43::/112"]
pools:
  control:
    role: control-plane
    hosts:
      control-1:
        address: 192.0.2.11
        node_address: [192.0.2.11, "2001:db8::11"]
