"""Reads what etcd said of its members."""

import json
from collections.abc import Mapping
from urllib.parse import urlsplit

from kubewright.distros.base import EtcdMember


def members(sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
    if "etcd_healthy" not in sections:
        return None
    healthy = set(sections["etcd_healthy"].split())
    listed = (
        EtcdMember(
            id=item["ID"],
            name=item.get("name", ""),
            address=urlsplit(item["peerURLs"][0]).hostname or "",
            healthy=not healthy.isdisjoint(item.get("clientURLs", ())),
            is_learner=item.get("isLearner", False),
        )
        for item in json.loads(sections["etcd"])["members"]
    )
    return tuple(sorted(listed, key=lambda member: (member.name, member.address)))
