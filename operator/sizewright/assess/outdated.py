"""Whether stored advice still describes its workload. The operator and the commands ask the same question."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sizewright.api.basis import Basis
from sizewright.api.follow_up import FollowUp
from sizewright.api.objects import CONFIG_ANNOTATION, short_hash
from sizewright.assess.follow_up.changes import differences
from sizewright.base.units import DAY, HOUR, MEMORY, WEEK, format_amount, format_time, to_datetime
from sizewright.config.layers import Layer
from sizewright.domain.policies import Policies
from sizewright.domain.workload import Workload

_POLICIES = {
    "rule": "the keys of its rule",
    "namespace": "the keys on its Namespace",
    "workload": "the annotations of the workload",
    "limitRanges": "the LimitRanges of its namespace",
}


class Stored(NamedTuple):
    """What one Recommendation knew. Earlier releases stored no basis."""

    written_at: float
    follow_up: FollowUp | None
    basis: Basis | None


def basis_of(workload: Workload, policies: Policies, keys: Layer, period_seconds: float, now: int) -> Basis:
    # Unchanged advice is written again only by the first run after a day.
    lifetime = WEEK if math.isinf(period_seconds) else period_seconds + DAY + HOUR
    return Basis(
        expires_at=to_datetime(now + lifetime),
        policies=_hashes(workload, policies, keys),
        deaths=sorted(_deaths(workload, now - DAY)) or None,
    )


def why_expired(stored: Stored, latest: FollowUp | None, now: float) -> str | None:
    """What shows without the workload. `latest` is what any rule has since found out."""
    if stored.basis and now > (end := stored.basis.expires_at.timestamp()):
        return f"it expired at {format_time(end)}"
    if last_setback(latest) > last_setback(stored.follow_up):
        return "a cut has since done harm, or been taken back"
    return None


def why_changed(stored: Stored, workload: Workload, policies: Policies, keys: Layer | None) -> str | None:
    """`keys` are those of its rule, where that can be read."""
    return ", and ".join(_changes(stored, workload, policies, keys)) or None


def new_values(follow_up: FollowUp | None, workload: Workload) -> str | None:
    if not follow_up or workload.defect:
        return None
    if (
        workload.template
        and follow_up.images
        and follow_up.images.keys() != {one.name for one in workload.own_containers}
    ):
        return "it has other containers"
    return f"it has new values for {', '.join(map(str, news))}" if (news := differences(follow_up, workload)) else None


def new_death(stored: Stored, workload: Workload) -> str | None:
    """One more of a kind that the advice knew changes nothing, or a crash loop would never have its fix exported."""
    known = set(stored.basis.deaths or ()) if stored.basis else set()
    return ", and ".join(f"container {one}" for one in sorted(_deaths(workload, stored.written_at) - known)) or None


def last_setback(follow_up: FollowUp | None) -> float:
    return max((one.at.timestamp() for one in (follow_up.setbacks if follow_up else None) or ()), default=0)


def _changes(stored: Stored, workload: Workload, policies: Policies, keys: Layer | None) -> Iterator[str]:
    yield from filter(None, (new_values(stored.follow_up, workload), new_death(stored, workload)))
    then = stored.basis.policies if stored.basis else {}
    for name, now in _hashes(workload, policies, keys).items():
        if then.get(name, now) != now:
            yield f"{_POLICIES[name]} have changed"


def _hashes(workload: Workload, policies: Policies, keys: Layer | None) -> dict[str, str]:
    own = sorted(pair for pair in workload.annotations.items() if pair[0].startswith(CONFIG_ANNOTATION))
    sources = {
        "rule": None if keys is None else sorted(map(repr, keys.items())),
        "namespace": None if policies.annotations is None else sorted(policies.annotations.items()),
        "workload": (own, workload.is_ignored),
        "limitRanges": None if "limitranges" in policies.unreadable else sorted(map(repr, policies.limit_rules)),
    }
    return {name: short_hash(repr(one)) for name, one in sources.items() if one is not None}


def _deaths(workload: Workload, since: float) -> set[str]:
    kills = (kill for pod in workload.pods for kill in pod.oom_kills if kill.at > since)
    return {
        *(
            f"{one.container} was OOM-killed{f' at {format_amount(MEMORY, one.limit)}' if one.limit else ''}"
            for one in kills
        ),
        *(f"{one.container} {one.words}" for pod in workload.pods for one in pod.deaths if one.at > since),
    }
