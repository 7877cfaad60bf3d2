"""Sends the containers' and the control plane's logs to a workspace."""

import json
from dataclasses import dataclass

from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import CLUSTER, DIAGNOSTICS, RULE, RULE_LINK, SOLUTION, WORKSPACE, name_of
from kubewright.tofu.config import Block, Expression, Part

_PART = Part("logs", "the logs", ("kubernetes", "aks", "logs"))
_STREAMS = ["Microsoft-ContainerInsights-Group-Default"]
_CLUSTER_ID = Expression(f"{CLUSTER}.main.id")


@dataclass(frozen=True)
class Logs:
    blocks: tuple[Block, ...] = ()
    of_containers: str | None = None  # The workspace's id, if the agent is to run.


def logs_of(frame: Frame) -> Logs:
    if not (logs := frame.aks.logs):
        return Logs()
    arguments = frame.placed(WORKSPACE) | {"sku": "PerGB2018", "retention_in_days": logs.retention}
    own = Block(WORKSPACE, "main", arguments, _PART)
    workspace = logs.existing or own["id"]
    blocks = [] if logs.existing else [own]
    if logs.containers:
        blocks += [*([] if logs.existing else [_solution(frame, own)]), *_collection(frame, workspace)]
    if logs.control_plane:
        arguments = {
            "name": name_of(DIAGNOSTICS, frame.wishes.site),
            "target_resource_id": _CLUSTER_ID,
            "log_analytics_workspace_id": workspace,
            "log_analytics_destination_type": "Dedicated",
            "enabled_log": [{"category": category} for category in logs.control_plane],
        }
        blocks.append(Block(DIAGNOSTICS, "main", arguments, _PART))
    return Logs(tuple(blocks), workspace if logs.containers else None)


def _solution(frame: Frame, workspace: Block) -> Block:
    """AKS may make it otherwise, with no tags, and it would then stand in the way of the group's deletion."""
    arguments = frame.placed(SOLUTION) | {
        "name": None,
        "solution_name": "ContainerInsights",
        "workspace_resource_id": workspace["id"],
        "workspace_name": workspace["name"],
        "plan": {"publisher": "Microsoft", "product": "OMSGallery/ContainerInsights"},
    }
    return Block(SOLUTION, "main", arguments, _PART)


def _collection(frame: Frame, workspace: str) -> list[Block]:
    """An agent that logs in with its identity sends nothing without a rule."""
    settings = {"interval": "1m", "namespaceFilteringMode": "Off", "enableContainerLogV2": True}
    source = {
        "name": "ContainerInsightsExtension",
        "extension_name": "ContainerInsights",
        "streams": _STREAMS,
        "extension_json": json.dumps({"dataCollectionSettings": settings}),
    }
    arguments = frame.placed(RULE) | {
        "data_sources": {"extension": [source]},
        "destinations": {"log_analytics": [{"name": "workspace", "workspace_resource_id": workspace}]},
        "data_flow": [{"streams": _STREAMS, "destinations": ["workspace"]}],
    }
    rule = Block(RULE, "main", arguments, _PART)
    name = name_of(RULE_LINK, frame.wishes.site)
    link = {"name": name, "target_resource_id": _CLUSTER_ID, "data_collection_rule_id": rule["id"]}
    return [rule, Block(RULE_LINK, "main", link, _PART)]
