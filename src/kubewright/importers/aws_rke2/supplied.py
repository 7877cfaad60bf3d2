"""RKE2's own configuration, as a call supplies it: in a setting, and as files in the folder that it uploads."""

from collections.abc import Iterator
from typing import Any

from kubewright import files
from kubewright.importers.aws_rke2.modules import Module
from kubewright.importers.reading import text_of
from kubewright.importers.secret_signs import looks_secret
from kubewright.importers.source import Document
from kubewright.importers.values import leaves
from kubewright.spec.rancher_config import one_or_more
from kubewright.spec.rke2_config import KEYS
from kubewright.spec.tree import read_documents

CONTENT, FOLDER = "config_supplied_content", "local_file_path"
_GENERATED = ("token", "tls-san", "node-name")
_SHAPES = {**KEYS.every_node, **KEYS.servers_only}
_DONE_ANYWAY = ("cluster-init", "secrets-encryption")
_OF_SPLIT_ROLES = ("disable-apiserver", "disable-controller-manager", "disable-etcd", "disable-scheduler")


def read(module: Module) -> None:
    """As RKE2 does: in the order of the files' names, where `key+` adds to a list."""
    early, settings = module.is_early, module.settings
    generated = str(
        settings.peek("config_default_name") or ("50-initial-generated" if early else "50-default") + "-config.yaml"
    )
    own = str(settings.peek("config_supplied_name") or ("51-extra-rke2" if early else "51-rke2") + "-config.yaml")
    texts = {name: (FOLDER, text) for name, text in _files(module) if name != generated}
    texts[own] = CONTENT, settings.text(CONTENT, "")
    for name, (origin, text) in sorted(texts.items()):
        for written, value in _keys(module, origin, name, text).items():
            key = written.removesuffix("+")
            if looks_secret(key, value):
                module.source.secrets.add(value)
            if not (name < generated and key in _GENERATED and module.generates_config):
                module.config[key] = (
                    [*one_or_more(module.config.get(key, [])), *one_or_more(value)] if key != written else value
                )
                module.origins[key] = origin


def _files(module: Module) -> Iterator[tuple[str, str]]:
    given = module.settings.text(FOLDER)
    folder = files.resolve(given or "rke2", module.source.folder)
    if given and not folder.is_dir():
        module.settings.idle("There is no such folder, so the module would only stage its own files there.", FOLDER)
    # The module's own files, also of the calls that share the folder, are not the user's.
    own = ("50-default-config.yaml", "50-initial-generated-config.yaml", "51-rke2-config.yaml")
    for path in sorted(folder.glob("*.yaml")):
        if path.is_file() and path.name not in own and not path.name.startswith("kubeconfig"):
            yield path.name, text_of(path)


def _keys(module: Module, origin: str, name: str, text: str) -> dict[str, Any]:
    trees, problems = read_documents(text)
    data = trees[0].data() if trees else {}
    if problems or not isinstance(data, dict | None):
        where = f" See its line {problems[0].line}." if problems else ""
        module.lose(origin, f"{name} has to be a map in YAML, with each key once.{where} Correct it and import again.")
    return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else {}


def texts(module: Module, key: str, *, commas: bool = True) -> list[str]:
    """Takes the key out."""
    items = one_or_more(module.config.pop(key, []))
    if not all(isinstance(item, str) for item in items):
        module.lose_config(key, "It has to be text, or a list of texts.")
        return []
    return [part.strip() for item in items for part in (item.split(",") if commas else [item]) if part.strip()]


def flag(module: Module, key: str) -> bool | None:
    """Takes the key out."""
    return None if key not in module.config else str(module.config.pop(key)).lower() in ("true", "yes", "on")


def kubelet_args(module: Module) -> dict[str, str]:
    pairs = (text.lstrip("-").partition("=") for text in texts(module, "kubelet-arg", commas=False))
    return {name: value if equals else "true" for name, equals, value in pairs}


def passed_through(module: Module, minor: int) -> Document:
    """All that no reader has taken out, as far as `kubernetes.config` takes it."""
    kept = {}
    for key in list(module.config):
        value = flag(module, key) if _SHAPES.get(key) == "flag" else module.config.pop(key)
        fault = next(KEYS.faults({key: value}, ("kubernetes", "config"), minor=minor, has_servers=True), None)
        if key in _DONE_ANYWAY or (key in KEYS.servers_only and not module.is_server):
            continue
        if key in _OF_SPLIT_ROLES:
            module.lose_config(key, "Every server runs etcd and the whole control plane.")
        elif (key, value) == ("cloud-provider-name", "aws"):
            module.lose_config(key, "Turn on addons.aws-ccm, and remove each pool's instance_profile: false.")
        elif fault:
            module.lose_config(key, f"{fault.message} {fault.fix}".removesuffix(" Remove it."))
        elif any(looks_secret("", leaf) or looks_secret(*_pair(leaf)) for leaf in leaves(value)):
            module.lose_config(key, "It holds a secret, and the file can hold none.")
        else:
            kept[key] = value
    return kept


def _pair(text: object) -> tuple[str, str]:
    name, _, value = str(text).partition("=")
    return name, value
