"""`workloads`: the user's own charts, manifests and kustomize overlays."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from kubewright.spec import values
from kubewright.spec.base import Secret, Section
from kubewright.spec.catalogue.entry import Installable
from kubewright.spec.chart_values import typed


def is_remote(location: str) -> bool:
    return "://" in location or location.startswith(("github.com/", "git@"))


def _location(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise values.invalid("This is not a path or an address.", "Write one like ./deploy.")
    if "://" in text and "@" in text.split("/")[2]:
        raise values.invalid("This address holds a login.", "Leave it out. A chart takes username and password.")
    return text


def _parameter(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() <= Secret.model_fields.keys():
        return Secret.model_validate(value)
    if isinstance(value, dict | list):  # No key is shown, since it may be the secret itself.
        raise values.invalid("A parameter is one value.", "Write text, a number, {env: NAME} or {file: PATH}.")
    return "" if value is None else typed(value)


Location = Annotated[str, AfterValidator(_location)]
_ONE_OR_MORE = values.titled("text or list", "string", "array", items={"type": "string"})
Locations = Annotated[tuple[Location, ...], BeforeValidator(values.as_list), _ONE_OR_MORE]
Words = Annotated[tuple[str, ...], BeforeValidator(values.as_list), _ONE_OR_MORE]
Text = Annotated[str, values.titled("text", "string", "number")]
Parameter = Annotated[
    Any,
    PlainValidator(_parameter),
    PlainSerializer(lambda value: value.model_dump(exclude_none=True) if isinstance(value, Secret) else value),
    values.titled("text or secret", "string", "number", "boolean", "object", "null"),
]


class GeneratorOptions(Section):
    """For what generators make."""

    labels: values.Labels | None = Field(None, description="Added to it.")
    annotations: values.Annotations | None = Field(None, description="Added to it.")
    disable_name_suffix_hash: bool | None = Field(None, description="Pods then do not restart when it changes.")


class ConfigMapGenerator(Section):
    """A ConfigMap whose name ends in a hash of its content."""

    name: Text = Field(description="Before the hash.")
    namespace: Text | None = Field(None, description="The workload's, unless set.")
    behavior: Literal["create", "replace", "merge"] | None = Field(None, description="Towards one in a base.")
    envs: Locations | None = Field(None, description="Files of `KEY=value` lines.")
    files: Locations | None = Field(None, description="Each a path, or `key=path`.")
    literals: Words | None = Field(None, description="Each `KEY=value`.")
    options: GeneratorOptions | None = Field(None, description="For this one alone.")


class SecretGenerator(ConfigMapGenerator):
    """A Secret whose name ends in a hash of its content. Give a literal its value by a parameter."""

    type: str | None = Field(None, description="`Opaque` unless set.")


class Image(Section):
    """Changes an image wherever it is used."""

    name: str = Field(description="As the manifests have it, without its tag.")
    new_name: str | None = Field(None, description="In its place.")
    new_tag: Text | None = Field(None, description="In place of its tag.")
    digest: str | None = Field(None, description="In place of its tag.")


class PatchTarget(Section):
    """The objects that a patch goes to."""

    group: str | None = Field(None, description="Like `apps`.")
    version: str | None = Field(None, description="Like `v1`.")
    kind: str | None = Field(None, description="Like `Deployment`.")
    name: Text | None = Field(None, description="A regular expression.")
    namespace: Text | None = Field(None, description="A regular expression.")
    label_selector: str | None = Field(None, description="Like `app=web`.")
    annotation_selector: str | None = Field(None, description="Like `tier=front`.")


class Patch(Section):
    """A strategic merge patch or a JSON patch."""

    path: Location | None = Field(None, description="The file that holds it.")
    patch: Annotated[Any, AfterValidator(typed), values.titled("text, map or list", "string", "object", "array")] = (
        Field(None, description="The patch itself.")
    )
    target: PatchTarget | None = Field(None, description="A JSON patch needs one.")


class Replicas(Section):
    """Sets an object's replicas."""

    name: Text = Field(description="Of a Deployment, StatefulSet or ReplicaSet.")
    count: values.Count = Field(description="How many.")


class ObjectReference(Section):
    """The object that a variable reads."""

    api_version: str | None = Field(None, description="In place of `group` and `version`.")
    group: str | None = Field(None, description="Like `apps`.")
    version: str | None = Field(None, description="Like `v1`.")
    kind: str = Field(description="Like `Service`.")
    name: Text = Field(description="Before any prefix.")
    namespace: Text | None = Field(None, description="Where several have that name.")


class FieldReference(Section):
    """The field that a variable reads."""

    field_path: str = Field(description="Like `spec.ports[0].port`.")


class Variable(Section):
    """One of kustomize's `$(NAME)` variables."""

    name: str = Field(description="As it stands between the brackets.")
    obj_ref: ObjectReference = Field(description="Its object.")
    field_ref: FieldReference | None = Field(None, description="`metadata.name` unless set.")


class Overlay(Section):
    """kustomize's own keys, spelt as the rest of the file is."""

    name_prefix: Text | None = Field(None, description="Before each object's name.")
    name_suffix: Text | None = Field(None, description="After each object's name.")
    common_labels: values.Labels | None = Field(None, description="For all objects, and their selectors.")
    common_annotations: values.Annotations | None = Field(None, description="For all objects.")
    components: Locations | None = Field(None, description="Folders of kustomize components.")
    crds: Locations | None = Field(None, description="OpenAPI files that tell kustomize of references in other kinds.")
    generators: Locations | None = Field(None, description="Files that set up kustomize's built-in generators.")
    transformers: Locations | None = Field(None, description="Files that set up kustomize's built-in transformers.")
    images: tuple[Image, ...] | None = Field(None, description="Other names, tags or digests.")
    patches: tuple[Patch, ...] | None = Field(None, description="Applied in order.")
    replicas: tuple[Replicas, ...] | None = Field(None, description="Other counts.")
    config_map_generator: tuple[ConfigMapGenerator, ...] | None = Field(None, description="ConfigMaps to make.")
    secret_generator: tuple[SecretGenerator, ...] | None = Field(None, description="Secrets to make.")
    generator_options: GeneratorOptions | None = Field(None, description="For all that they make.")
    vars: tuple[Variable, ...] | None = Field(None, description="kustomize's variables.")


class Source(Section):
    chart: Location | None = Field(None, description="A name in `repository`, an `oci://` address, or a folder.")
    kustomize: Locations | None = Field(None, description="Folders with a kustomization, or other resources.")
    manifests: Locations | None = Field(None, description="Files, folders of them, or URLs.")
    namespace: values.Name | None = Field(None, description="Created if missing. A chart's is `default` unless set.")
    needs: Words = Field((), description="Other workloads that have to be healthy first.")
    parameters: dict[values.VariableName, Parameter] = Field({}, description="Each fills in its `${NAME}`.")
    after: str | None = Field(None, description="A shell command to run here after each change, with `KUBECONFIG` set.")
    sensitive: Words = Field((), description="Kinds whose content a plan hides, beside `Secret`.")
    username: Text | None = Field(None, description="For the chart's repository or registry.")
    password: Secret | None = Field(None, description="Goes with `username`.")
    plain_http: bool = Field(False, description="For an `oci://` registry with no TLS.")


class Workload(Overlay, Installable, Source):
    """A chart, manifests or an overlay. The keys from `name_prefix` on are kustomize's, and not for a chart."""
