"""What an EKS cluster's controllers made at AWS."""

from collections.abc import Collection

from kubewright.providers.aws import strays
from kubewright.providers.aws.account import Account, filters
from kubewright.providers.aws.finding import of_type
from kubewright.providers.base import ID_LABEL
from kubewright.providers.managed import Sight, Sweep

# Of the pod network, and of the AWS Load Balancer Controller. Their value is the cluster's name.
_OTHER_TAGS = ("cluster.k8s.amazonaws.com/name", "elbv2.k8s.aws/cluster")


async def sweep(account: Account, cluster: str, sight: Sight, allow: Collection[str]) -> Sweep:
    found = sight.found
    ids = sorted({item.cluster_id for item in sight.found})
    if not found:
        return Sweep()
    vpc = next((item.item["VpcId"] for item in found if item.item and item.item.get("VpcId")), None)
    own = filters(**{f"tag:{ID_LABEL}": ids})
    reservations = await account.all("ec2", "describe_instances", "Reservations", Filters=own)
    machines = [instance["InstanceId"] for item in reservations for instance in item["Instances"]]
    marks = dict.fromkeys(_OTHER_TAGS, cluster)
    made, warnings = await strays.find(account, cluster, vpc, machines, other_tags=marks, cluster_ids=ids)
    groups = of_type(found, "aws_security_group")
    subnets = of_type(found, "aws_subnet")
    gateways = (item.item for item in of_type(found, "aws_nat_gateway"))
    links = [link.get("NetworkInterfaceId", "") for item in gateways for link in item["NatGatewayAddresses"]]
    emptied = strays.WaitUntilEmpty(account, [x.id for x in subnets], [x.id for x in groups], links).step
    # EKS's own group is a stray too, and the controller has let each balancer's group into it.
    referrers = [*(x.id for x in groups), *(x.id for x in made if x.noun == "security group")]
    if foreign := sorted(arn.split("/")[2] for arn in sight.details.others if ":nodegroup/" in arn):
        warnings += (f"EKS keeps the cluster until you delete your own node groups: {', '.join(foreign)}.",)
    return Sweep(
        stages=strays.deletions(account, made, referrers, allow),
        before={item.address: emptied for item in (*groups, *subnets)[:1]},
        warnings=warnings,
    )
