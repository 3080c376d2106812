"""Compares the CRDs in the cluster with this release's. Helm never upgrades them, so they are often behind."""

from sizewright.api.crds import analytics_crd, missing_fields, pruned, recommendation_crd, rule_crd, schema_of
from sizewright.api.objects import GROUP, Json
from sizewright.base.errors import Reason, SizewrightError
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.discovery import CRDS, Discovery
from sizewright.kube.store import RULES

_UPGRADE = "run kubectl apply --server-side --force-conflicts -k crds"
# Every release has had these, and Crane has not.
_OURS = ("status.proposal", "status.observedGeneration")


class InstalledCrds:
    """Until `check` has looked, they are taken to be current."""

    def __init__(self) -> None:
        self._old_schemas: dict[str, Json] = {}
        # What the CRDs of Analytics and Recommendations lack.
        self.outdated: str | None = None

    def check(self, client: KubeClient) -> None:
        """Raises SizewrightError for those of Crane, with which nothing can be served."""
        schemas, message = {}, None
        for wanted in (analytics_crd(), recommendation_crd()):
            installed, missing = _compare(client, wanted)
            name = wanted["metadata"]["name"]
            if foreign := [one for one in missing if one in _OURS]:
                raise SizewrightError(
                    Reason.CRD_OUTDATED,
                    f"the CRD {name} is Crane's, and lacks {foreign[0]}; stop Crane, then {_UPGRADE}",
                )
            if missing:
                schemas[wanted["spec"]["names"]["kind"]] = schema_of(installed)
                message = f"the CRD {name} is an earlier release's, and lacks {missing[0]}; {_UPGRADE}"
        self._old_schemas, self.outdated = schemas, message

    def fit(self, body: Json) -> Json:
        """As much of the object as its CRD can hold."""
        return dict(pruned(body, schema)) if (schema := self._old_schemas.get(body["kind"])) else body

    def why_no_rules(self, client: KubeClient) -> str | None:
        """What keeps RecommendationRules from being served."""
        name = f"{RULES.plural}.{GROUP}"
        if not Discovery(client).serves(RULES):
            return f"the CRD {name} is not installed; {_UPGRADE}"
        if missing := _compare(client, rule_crd())[1]:
            return f"the CRD {name} is Crane's or an earlier release's, and lacks {missing[0]}; {_UPGRADE}"
        try:
            client.list(RULES.path(), bool, metadata_only=True)
        except KubeError as error:
            if error.status != 403:
                raise
            return f"{error}; apply this release's RBAC"
        return self.outdated


def _compare(client: KubeClient, wanted: Json) -> tuple[Json, list[str]]:
    """An install in one namespace may not read them."""
    try:
        installed = client.get(CRDS.path(name=wanted["metadata"]["name"]))
    except KubeError as error:
        if error.status != 403:
            raise
        installed = None
    return (installed, missing_fields(installed, wanted)) if installed else ({}, [])
