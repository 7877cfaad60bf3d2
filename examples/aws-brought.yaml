# Private machines in a VPC of yours, reached through a bastion. kubewright makes only the machines.
version: 1
name: inner
providers:
  cloud:
    type: aws
    region: us-east-2
    profile: production
    account: "123456789012"
    network: {existing: vpc-0a1b2c3d4e5f60718, subnets: [subnet-0a1b2c3d4e5f60711, subnet-0a1b2c3d4e5f60712]}
    key_pair: {existing: ops}
ssh:
  user: admin
  bastion: {address: bastion.example.com, user: ops}
firewall: {existing: sg-0a1b2c3d4e5f60718}
pools:
  control:
    role: control-plane
    count: 3
    machine: m7i.large
    public_ipv4: false
    instance_profile: {existing: kubernetes-control}
  work:
    count: 2
    machine: m7i.xlarge
    image: ami-0a1b2c3d4e5f60718
    public_ipv4: false
    instance_profile: false
    target_groups: ["arn:aws:elasticloadbalancing:us-east-2:123456789012:targetgroup/web/0a1b2c3d4e5f6071"]
