"""Finds how the cluster serves a kind, and whether it scales."""

from dataclasses import dataclass

from sizewright.api.objects import BUILT_IN_GROUPS, Json, api_group
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.kube.client import KubeClient, KubeError, Resource, group_path

CRDS = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions")


@dataclass(frozen=True)
class Kind:
    name: str
    resource: Resource
    scalable: bool
    # None where only the scale subresource knows, since the CRD cannot be read.
    replicas_path: tuple[str, ...] | None = ("spec", "replicas")
    selector_path: tuple[str, ...] | None = None

    @property
    def group(self) -> str:
        return api_group(self.resource.api_version)

    @property
    def is_workload(self) -> bool:
        """Any custom kind may own pods."""
        return self.scalable or self.group not in BUILT_IN_GROUPS or self.name in WORKLOAD_KINDS


class Discovery:
    """Remembers answers for one run. It asks for single API versions, so a broken aggregated API does no harm."""

    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._served: dict[str, list[Json]] = {}
        self._kinds: dict[tuple[str, str], Kind] = {}

    def serves(self, resource: Resource) -> bool:
        return any(entry["name"] == resource.plural for entry in self._resources(resource.api_version))

    def kind(self, api_version: str, name: str) -> Kind:
        if (api_version, name) not in self._kinds:
            self._kinds[api_version, name] = self._discover(api_version, name)
        return self._kinds[api_version, name]

    def _resources(self, api_version: str) -> list[Json]:
        if api_version not in self._served:
            self._served[api_version] = (self._client.get(group_path(api_version)) or {}).get("resources") or []
        return self._served[api_version]

    def _discover(self, api_version: str, name: str) -> Kind:
        served = self._resources(api_version)
        kinds = {entry["kind"]: entry for entry in served if "/" not in entry["name"]}
        if name not in kinds:
            meant = [kind for kind, entry in kinds.items() if name.lower() in (kind.lower(), entry["name"])]
            hint = f"; did you mean {meant[0]}?" if meant else ""
            raise SizewrightError(Reason.UNKNOWN_KIND, f"the cluster serves no kind {name} in {api_version}{hint}")
        if not kinds[name]["namespaced"]:
            raise SizewrightError(Reason.NOT_SCALABLE, f"kind {name} is not namespaced, so it has no pods to size")
        resource = Resource(api_version, kinds[name]["name"])
        scalable = any(entry["name"] == f"{resource.plural}/scale" for entry in served)
        if not scalable or api_group(api_version) in BUILT_IN_GROUPS:
            return Kind(name, resource, scalable)
        scale = self._scale_paths(resource)
        return Kind(name, resource, True, _split(scale.get("specReplicasPath")), _split(scale.get("labelSelectorPath")))

    def _scale_paths(self, resource: Resource) -> Json:
        group, _, version = resource.api_version.partition("/")
        try:
            crd = self._client.get(CRDS.path(name=f"{resource.plural}.{group}"))
        except KubeError as error:
            if error.status != 403:
                raise
            return {}
        versions = crd["spec"]["versions"] if crd else []
        return next((entry["subresources"]["scale"] for entry in versions if entry["name"] == version), {})


def _split(json_path: str | None) -> tuple[str, ...] | None:
    return tuple(json_path.strip(".").split(".")) if json_path else None
