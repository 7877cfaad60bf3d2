# A cluster that is ready for an application. Hetzner's cloud controller and disk driver are on by themselves.
version: 1
name: store
kubernetes: {distribution: k3s, version: 1.34}
providers:
  cloud: {type: hetzner}
network: {plugin: cilium}
pools:
  control: {role: control-plane, count: 3, machine: cx23, location: [fsn1, nbg1, hel1]}
  work: {count: 3, machine: cx33, location: fsn1}
addons:
  cilium: {hubble: true}
  traefik: {max_replicas: 6}
  cert-manager: {}
  kured: {}
workloads:
  cache:
    chart: oci://registry.example.com/charts/cache
    version: 2.4.1
    namespace: shop
    values: {replicas: 2}
    secret_values: {auth.password: {env: CACHE_PASSWORD}}
  hello:
    kustomize: ./hello
    needs: cache
    images: [{name: busybox, new_tag: "1.37"}]
    parameters: {WEB_NODE: store-work-1, CLIENT_NODE: store-work-2}
