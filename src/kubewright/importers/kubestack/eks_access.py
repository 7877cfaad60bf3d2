"""The lines of `aws-auth` as access entries."""

from kubewright.importers.kubestack.reading import name_of
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.tree import read_documents

_ADMINS = "system:masters"
_ADD = "Add what it needs to kubernetes.eks.access."


def access_of(old: Settings) -> Document:
    entries: Document = {}
    for key, arn in (("cluster_aws_auth_map_roles", "rolearn"), ("cluster_aws_auth_map_users", "userarn")):
        for line in _lines(old, key, arn):
            principal = str(line[arn])
            given = line.get("groups") or []
            groups = [str(group) for group in (given if isinstance(given, list) else [given])]
            own = [group for group in groups if not group.startswith("system:")]
            if {*groups} - {*own, _ADMINS} or not groups:
                why = f"An entry takes no group that begins with system:, and needs a group or a policy. {_ADD}"
                old.unsupported(key, f"{principal} is left out, or has lost a group. {why}")
            if not (own or _ADMINS in groups) or any(x["principal"] == principal for x in entries.values()):
                continue
            entries[name_of(principal.replace(":", "/").rpartition("/")[2], entries)] = {
                "principal": principal,
                "policy": "cluster-admin" if _ADMINS in groups else None,
                "groups": own or None,
                "username": str(line.get("username") or "") or None,
            }
    return entries


def _lines(old: Settings, key: str, arn: str) -> list[Document]:
    trees, problems = read_documents(old.text(key, ""))
    lines = (trees[0].data() or []) if trees else []
    if problems or not isinstance(lines, list) or not all(isinstance(x, dict) and x.get(arn) for x in lines):
        old.unsupported(key, f"It has to be a list in YAML, with {arn} in each entry. Correct it and import again.")
        return []
    return lines
