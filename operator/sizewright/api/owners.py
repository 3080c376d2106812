"""Who deploys a workload, and so where a change to it has to go."""

from enum import StrEnum

from sizewright.api.objects import ApiModel


class Manager(StrEnum):
    OPERATOR = "Operator"
    HELM = "Helm"
    FLUX = "Flux"
    ARGO_CD = "ArgoCD"


class Owner(ApiModel):
    """An object or a release that the workload is made from."""

    manager: Manager
    """What makes the workload from it."""
    kind: str
    """Its kind; Release for a Helm release."""
    name: str
    """Its name."""
    namespace: str | None = None
    """Its namespace, where the workload's metadata shows it."""
    chart: str | None = None
    """For a Helm release: the chart's name and version, where a label shows them."""

    def __str__(self) -> str:
        maker = {Manager.OPERATOR: "", Manager.ARGO_CD: "Argo CD "}.get(self.manager, f"{self.manager} ")
        return f"{maker}{self.kind} {f'{self.namespace}/' if self.namespace else ''}{self.name}"


class TemplateSource(ApiModel):
    """The Deployment that holds the pod template of a Rollout with workloadRef."""

    name: str
    """Its name."""
    recommended_info: str
    """The proposed requests and limits, as a JSON strategic-merge patch of that Deployment."""
    current_info: str
    """The patch that undoes them."""
