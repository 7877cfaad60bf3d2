"""The user's folders of templates, as workloads."""

import re

from kubewright.addons import templates
from kubewright.importers.kube_hetzner.module import Module, filled
from kubewright.importers.naming import free_name
from kubewright.importers.secret_signs import looks_secret, script_has_secret
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.values import Unknown

_USUAL_FOLDER = "extra-manifests"
_KEYS = ("extra_kustomize_folder", "extra_kustomize_parameters", "extra_kustomize_deployment_commands")
_KEYS_IN_3 = ("source_folder", "kustomize_parameters", "post_commands")


def workloads_of(module: Module) -> Document:
    settings = module.settings
    workloads = dict[str, Document]()
    sets = sorted(settings.named_sections("user_kustomizations").items(), key=lambda x: (len(x[0]), x[0]))
    for own, keys in [(own, _KEYS_IN_3) for _, own in sets] or [(settings, _KEYS)]:
        folder = own.text(keys[0], "" if sets else _USUAL_FOLDER)
        if folder and templates.are_in(module.source.folder / folder):
            name = free_name(folder.rstrip("/").rpartition("/")[2], workloads, "manifests")
            workloads[name] = filled(_workload(module, own, folder, keys) | {"needs": list(workloads)[-1:]})
        else:
            for key in (key for key in keys if own.take(key)):
                why = f"{folder or 'Its folder'} has no kustomization.yaml.tpl. Add your manifests under workloads."
                own.unsupported(key, why)
    return workloads


def _workload(module: Module, settings: Settings, folder: str, keys: tuple[str, ...]) -> Document:
    texts = templates.texts_in(module.source.folder / folder)
    if demanding := [str(path) for path, text in texts if templates.needs_terraform(text)]:
        module.note(f"In {folder}, replace Terraform's expressions with plain ${{NAME}}: {', '.join(demanding)}.")
    after = settings.text(keys[2])
    if after and script_has_secret(after):
        settings.unsupported(keys[2], "It holds a secret. Add it as the workload's after, with that as a parameter.")
        after = None
    elif after:
        module.note("A workload's after runs on your machine, where kube-hetzner ran it on a control plane.")
    return {
        "kustomize": module.source.path_in_result(folder),
        "parameters": _parameters(module, settings, keys[1]),
        "after": after,
    }


def _parameters(module: Module, settings: Settings, key: str) -> Document:
    given = settings.take(key) or {}
    parameters = {}
    lost = []
    if not isinstance(given, dict):
        settings.unsupported(key, given.why if isinstance(given, Unknown) else "It has to be a map.")
        return {}
    for name, value in given.items():
        is_secret = looks_secret(name, value) or (isinstance(value, str) and module.source.holds_secret(value))
        if isinstance(value, dict | list | None) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            lost.append(name)
        elif is_secret or isinstance(value, Unknown):
            parameters[name] = module.secret(value, name, f"the manifests' parameter {name}")
        else:
            parameters[name] = value
    if lost:
        why = "A parameter is one value, named with letters, digits and '_'. Write these into the manifests"
        settings.unsupported(key, f"{why}: {', '.join(lost)}.")
    return parameters
