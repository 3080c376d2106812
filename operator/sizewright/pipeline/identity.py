"""The name, labels and owner of a Recommendation."""

from sizewright.model import api
from sizewright.model.analytics import Analytics
from sizewright.model.api import Metadata, OwnerReference, TargetRef, short_hash, shorten
from sizewright.model.workload import Workload

_NAME_LIMIT = 253
# A tool that finds its own label on a Recommendation prunes it as an object that is not in Git.
_CLAIMING_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by")
_CLAIMING_DOMAINS = ("argoproj.io", "fluxcd.io", "helm.sh", "applyset.kubernetes.io", "kapp.k14s.io", api.GROUP)


def recommendation_name(analytics: Analytics, target: TargetRef) -> str:
    suffix = f"-{analytics.spec.type.lower()}-{short_hash(target.identity)}"
    return shorten(analytics.metadata.name, _NAME_LIMIT - len(suffix)) + suffix


def recommendation_metadata(analytics: Analytics, workload: Workload) -> Metadata:
    owner, target = analytics.metadata, workload.ref
    own_labels = {
        api.ANALYTICS_NAME_LABEL: owner.name,
        api.ANALYTICS_TYPE_LABEL: analytics.spec.type.value,
        api.ANALYTICS_UID_LABEL: owner.uid,
        api.TARGET_KIND_LABEL: target.kind,
        api.TARGET_NAMESPACE_LABEL: target.namespace,
        api.TARGET_NAME_LABEL: target.name,
    }
    reference = OwnerReference(api_version=api.API_VERSION, kind="Analytics", name=owner.name, uid=owner.uid or "")
    return Metadata(
        name=recommendation_name(analytics, target),
        namespace=owner.namespace,
        labels={
            **{key: value for key, value in workload.labels.items() if not _claims(key)},
            **{key: shorten(value) for key, value in own_labels.items() if value},
        },
        owner_references=[reference] if owner.uid else None,
    )


def _claims(label: str) -> bool:
    domain = f".{label.rpartition('/')[0]}"
    return label in _CLAIMING_LABELS or any(domain.endswith(f".{claiming}") for claiming in _CLAIMING_DOMAINS)
