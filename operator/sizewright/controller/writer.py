"""Stores the Recommendations of a run, with as few writes as possible, and prunes those whose target is gone."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sizewright.controller.adoption import adopt
from sizewright.controller.autoscalers import Autoscalers
from sizewright.controller.schedule import is_edited
from sizewright.kube import store
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.discovery import Discovery
from sizewright.model.analytics import Analytics
from sizewright.model.api import ANALYTICS_NAME_LABEL, shorten
from sizewright.model.conditions import stamp
from sizewright.model.durations import DAY
from sizewright.model.errors import SizewrightError
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.recommendation import AdoptionType, Recommendation, RecommendationStatus
from sizewright.pipeline.render import failed_status
from sizewright.pipeline.run import Result, Run

_THREADS = 4
# Their messages hold counts and names from the cluster, which do not drift as measured figures do.
_EXACT_MESSAGES = (Reason.TOO_FEW_REPLICAS, Reason.PODS_UNAVAILABLE, Reason.MISSING_REQUESTS)


@dataclass(frozen=True, slots=True)
class Stored:
    recommendation: Recommendation
    uid: str | None
    failure: SizewrightError | None
    written: bool = False


class Writer:
    """For one run of one Analytics."""

    def __init__(
        self, client: KubeClient, analytics: Analytics, *, reach: str | None, now: int, checkpoint: Callable[[], None]
    ) -> None:
        self._client = client
        self._discovery = Discovery(client)
        self._owner = analytics.metadata
        self._edited = is_edited(analytics)
        self._reach = reach
        self._now = now
        self._checkpoint = checkpoint
        label = f"{ANALYTICS_NAME_LABEL}={shorten(self._owner.name)}"
        listed = store.list_recommendations(client, self._owner.namespace, label, applied_labels_only=True)
        self.previous = {one.metadata.name: one for one in listed}
        self._autoscalers = Autoscalers(client, self._discovery, ())

    def store(self, results: Sequence[Result]) -> list[Stored]:
        targets = (one.spec.target_ref for one in (*self.previous.values(), *(r.recommendation for r in results)))
        # A hand-made Recommendation may name any namespace.
        namespaces = {self._reach} if self._reach else {target.namespace for target in targets}
        self._autoscalers = Autoscalers(self._client, self._discovery, namespaces)
        pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="write")
        try:
            return list(pool.map(self._store_one, results))
        finally:
            pool.shutdown(cancel_futures=True)

    def prune(self, run: Run, stored: Sequence[Stored]) -> int:
        """Returns how many were deleted. One of an earlier type goes only once its successor was analysed."""
        names = {one.recommendation.metadata.name for one in stored}
        replaced = {one.recommendation.spec.target_ref.identity for one in stored if not one.failure}
        kept, deleted = [], 0
        for leftover in self._owned():
            target = leftover.spec.target_ref
            if leftover.metadata.name in names:
                continue
            if target.identity in replaced or run.selection.shows_gone(target):
                self._checkpoint()
                if leftover.status.observed_adoption_type is AdoptionType.AUTO:
                    self._autoscalers.remove(leftover)
                store.delete_recommendation(self._client, leftover)
                deleted += 1
            else:
                kept.append(leftover)
        if run.errors:
            self.mark_stale(run.errors[0], kept)
        return deleted

    def mark_stale(self, error: SizewrightError, recommendations: Iterable[Recommendation] | None = None) -> None:
        for before in self._owned() if recommendations is None else recommendations:
            if before.status.recommended_value:
                status = failed_status(error, before.status, now=self._now)
                if self._is_news(status, before.status):
                    self._checkpoint()
                    store.write_conditions(self._client, before, status.conditions or [])

    def _owned(self) -> list[Recommendation]:
        """A label can be copied, so only the owner reference counts."""
        return [
            one
            for one in self.previous.values()
            if any(owner.uid == self._owner.uid for owner in one.metadata.owner_references or ())
        ]

    def _store_one(self, result: Result) -> Stored:
        self._checkpoint()
        before = self.previous.get(result.recommendation.metadata.name)
        try:
            wanted, failure = self._adopt(result, before)
            if before and not self._differs(wanted, before):
                return Stored(wanted, before.metadata.uid, failure)
            return Stored(wanted, self._write(wanted, before), failure, written=True)
        except KubeError as error:
            # With the API server away, the other writes would only fail as slowly.
            if error.status == 0:
                raise
            return Stored(result.recommendation, before.metadata.uid if before else None, error)

    def _adopt(self, result: Result, before: Recommendation | None) -> tuple[Recommendation, SizewrightError | None]:
        """Comes before the write, so that a refusal shows in the Recommendation."""
        wanted = result.recommendation
        earlier = before.status if before else RecommendationStatus()
        update: dict[str, object] = {"observed_adoption_type": wanted.spec.adoption_type}
        failure = result.failure
        if not failure:
            finding, failure = adopt(self._client, self._discovery, self._autoscalers, result, before)
            others = [one for one in wanted.status.conditions or () if one.type != ConditionType.ADOPTED]
            update["conditions"] = others + stamp([finding] if finding else [], earlier.conditions, now=self._now)
        if failure:
            # The retry will adopt, and must still know what was adopted before.
            update["observed_adoption_type"] = earlier.observed_adoption_type or wanted.spec.adoption_type
        return wanted.model_copy(update={"status": wanted.status.model_copy(update=update)}), failure

    def _differs(self, wanted: Recommendation, before: Recommendation) -> bool:
        written, fresh = before.status.last_update_time, wanted.status.last_update_time
        return (
            self._is_news(wanted.status, before.status)
            or wanted.spec != before.spec
            or wanted.status.observed_adoption_type != before.status.observed_adoption_type
            or wanted.metadata.labels != before.metadata.labels
            or not set(wanted.metadata.owner_references or ()) <= set(before.metadata.owner_references or ())
            or written is None
            or (fresh is not None and (fresh - written).total_seconds() >= DAY)
        )

    def _is_news(self, wanted: RecommendationStatus, before: RecommendationStatus) -> bool:
        """Messages quote the keys of the spec, so after an edit all of them count."""
        new, old = (
            {one.type: one.message for one in status.conditions or () if self._edited or one.reason in _EXACT_MESSAGES}
            for status in (wanted, before)
        )
        return new != old or _essence(wanted) != _essence(before)

    def _write(self, wanted: Recommendation, before: Recommendation | None) -> str:
        try:
            return store.write_recommendation(self._client, _over(wanted, before))
        except KubeError as error:
            if error.status != 409:
                raise
        # Someone edited or deleted it during the run.
        latest = store.read_recommendation(self._client, wanted.metadata.namespace, wanted.metadata.name)
        return store.write_recommendation(self._client, _over(wanted, latest))


def _over(wanted: Recommendation, stored: Recommendation | None) -> Recommendation:
    """Keeps the user's adoption type. The version makes the write fail if it has changed since."""
    if stored is None:
        return wanted
    metadata = wanted.metadata.model_copy(update={"resource_version": stored.metadata.resource_version})
    spec = wanted.spec.model_copy(update={"adoption_type": stored.spec.adoption_type})
    return wanted.model_copy(update={"metadata": metadata, "spec": spec})


def _essence(status: RecommendationStatus) -> object:
    """Leaves out measured figures, which drift from run to run and wait for the daily refresh."""
    proposal, evidence = status.proposal, status.evidence
    return (
        status.recommended_value,
        status.recommended_info,
        status.current_info,
        proposal and proposal.model_dump(exclude={"containers", "vertical_pod_autoscaler"}),
        proposal and [(one.container_name, one.target, one.limits) for one in proposal.containers or ()],
        evidence and (evidence.config_hash, evidence.autoscaler, [note.reason for note in evidence.notes or ()]),
        sorted((one.type, one.status, one.reason) for one in status.conditions or ()),
    )
