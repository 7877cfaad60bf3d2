# Needs only AWS credentials, from the environment or ~/.aws. docs/aws.md lists the permissions.
version: 1
name: demo
providers:
  cloud: {type: aws, region: eu-central-1}
# kubewright makes an SSH key and keeps it in the store. With your own, a lost store is easier to recover:
# ssh: {private_key: {file: ~/.ssh/id_ed25519}, allow: [198.51.100.0/24]}
api: {balancer: api}  # One address for the API, whichever control plane is down.
balancers:
  api: {}
pools:  # Each is spread over three of the region's zones, unless it has a location.
  control: {role: control-plane, count: 3, machine: t3.medium}
  work: {count: 2, machine: m7i.large, disk: 100}
