"""Signs the Recommendations of a rule. They lie where tenants may edit them, and the operator acts on their memory."""

import hmac
import secrets

import orjson

from sizewright.api.objects import changed
from sizewright.api.recommendation import Recommendation, RecommendationStatus


def new_key() -> str:
    return secrets.token_hex(16)


def sealed(one: Recommendation, key: str) -> Recommendation:
    # As it will be read back, with its figures rounded.
    status = RecommendationStatus.model_validate(one.status.to_json())
    return changed(one, status=changed(one.status, seal=_seal(changed(one, status=status), key)))


def is_intact(one: Recommendation, key: str) -> bool:
    return hmac.compare_digest((one.status.seal or "").encode(), _seal(one, key).encode())


def _seal(one: Recommendation, key: str) -> str:
    """Leaves out what a failed run patches, and defaults, so that a field which a later release adds breaks no seal."""
    status = one.status.model_dump(mode="json", exclude={"seal", "conditions", "action"}, exclude_defaults=True)
    subject = [one.metadata.qualified_name, one.spec.type, one.spec.target_ref.identity, _as_stored(status)]
    return hmac.digest(key.encode(), orjson.dumps(subject, option=orjson.OPT_SORT_KEYS), "sha256").hex()[:32]


def _as_stored(value: object) -> object:
    """The API server keeps neither nulls nor the form of a number, such as the sign of a saving that rounds to 0."""
    if isinstance(value, dict):
        return {key: _as_stored(one) for key, one in value.items() if one is not None}
    if isinstance(value, list):
        return list(map(_as_stored, value))
    return float(value) + 0.0 if isinstance(value, int | float) and not isinstance(value, bool) else value
