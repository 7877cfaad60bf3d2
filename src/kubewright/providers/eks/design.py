"""All of an EKS cluster's resources, for OpenTofu."""

from collections.abc import Iterator, Sequence

from kubewright.errors import KubewrightError, combined
from kubewright.providers.aws.account import provider_settings
from kubewright.providers.eks import access, addons, control_plane, domain, pools, refusals, roles
from kubewright.providers.eks.draft import CLUSTER, Draft
from kubewright.providers.eks.network import Network
from kubewright.providers.eks.offer import imagined
from kubewright.providers.eks.zones import cluster_zones
from kubewright.providers.managed import Design, Group, Wishes
from kubewright.spec.managed.eks_checks import AUTOSCALER_ACCOUNT, is_autoscaled
from kubewright.tofu.config import Block, Config

_USUAL_ADDRESSES = 5


def design(wishes: Wishes) -> Design:
    draft = Draft(wishes, wishes.sight.details or imagined(wishes.spec))
    _refuse(draft, list(refusals.own_as_brought(draft)) or draft.offer.region.problems)
    network = Network(draft, cluster_zones(draft))
    _refuse(draft, list(refusals.of_places(draft, network.zones)) if wishes.sight.details else [])
    subnets = {name: list(network.of_pool(pool)) for name, pool in sorted(wishes.spec.pools.items())}
    role = roles.of_nodes(draft)
    early = list(addons.before_pools(draft))
    identities = list(roles.pod_identities(draft))
    blocks = [*control_plane.control_plane(draft, network), *access.entries(draft), *domain.blocks(draft, network)]
    blocks += [*network.blocks.values(), *role.blocks, *early, *identities]
    groups = {}
    needs = (*network.ways_out, *(block.address for block in early))
    for name, own in subnets.items():
        template, group = pools.node_group(draft, name, own, role, needs)
        blocks += [template, group]
        called = group.arguments["node_group_name"]
        groups[name] = Group(name=called, pool=name, address=group.address, version=wishes.version)
    blocks += addons.after_pools(draft, [x.address for x in groups.values()] + [x.address for x in identities])
    _refuse(draft, list(refusals.of_subnets(draft, blocks)))
    return Design(
        config=Config.of("aws", provider_settings(wishes.site.provider), blocks),
        control_plane=CLUSTER,
        groups=groups,
        after_pools=frozenset({addons.ON_NODES.id}),
        outgrown=tuple(control_plane.outgrown(draft)),
        warnings=(*access.warnings(draft), *addons.warnings(draft), *_warnings(draft, blocks)),
    )


def _refuse(draft: Draft, problems: Sequence[KubewrightError]) -> None:
    if problems:
        raise combined(f"Nothing was changed in {draft.spec.name}.", problems)


def _warnings(draft: Draft, blocks: Sequence[Block]) -> Iterator[str]:
    addresses = [block.address for block in blocks if block.type == "aws_eip"]
    new = [address for address in addresses if address not in draft.found]
    if new and len(addresses) > _USUAL_ADDRESSES:
        yield f"It takes {len(addresses)} elastic addresses, and a region allows {_USUAL_ADDRESSES} unless you ask AWS."
    if draft.plane and any(address.startswith("aws_eip.ingress-") for address in new):
        yield "Only a new balancer takes the addresses. If the ingress add-on has one, delete its Service and apply."
    name = control_plane.log_group_name(draft.wishes.site.name)
    if control_plane.logs_of(draft) and name in draft.offer.others:
        yield f"kubewright did not make the log group {name}, so it neither limits nor deletes those logs."
    if is_autoscaled(draft.spec) and dict(draft.spec.addons or ()).get("cluster-autoscaler") is False:
        yield f"No pool scales until you run an autoscaler. Its service account is kube-system/{AUTOSCALER_ACCOUNT}."
