"""Stores the Recommendations of a run, with as few writes as possible, and prunes those whose target is gone."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

from sizewright.api.conditions import Condition, ConditionType, Finding, find, stamp
from sizewright.api.evidence import Evidence
from sizewright.api.objects import GROUP, RUN_NUMBER_ANNOTATION, Metadata, changed
from sizewright.api.recommendation import AdoptionType, Recommendation, RecommendationStatus
from sizewright.api.recommendation_rule import RuleStatus
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.groups import grouped, grouped_by
from sizewright.base.units import DAY, to_datetime
from sizewright.controller.adoption import Autoscalers, adopt
from sizewright.controller.due import is_edited
from sizewright.controller.record_keeper import keep
from sizewright.controller.seals import is_intact, sealed
from sizewright.controller.vpa_feed import feed_vpa
from sizewright.domain.rule import Rule
from sizewright.engine.drafts import Draft
from sizewright.engine.records import lack_of
from sizewright.engine.render import failed_status
from sizewright.engine.run import Run
from sizewright.kube import store
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import ClusterView

logger = logging.getLogger(__name__)

_THREADS = 4
_COUNTED = (ConditionType.READY, ConditionType.STALE, ConditionType.SAFE_TO_APPLY, ConditionType.REGRESSED)
_DRIFTING: Any = {"held": {"__all__": {"lower_bound", "upper_bound"}}, "follow_up": {"realised"}}
# Their messages hold counts and names from the cluster, which do not drift as measured figures do.
_EXACT_MESSAGES = (Reason.TOO_FEW_REPLICAS, Reason.PODS_UNAVAILABLE, Reason.MISSING_REQUESTS)


@dataclass(frozen=True, slots=True)
class Stored:
    # Only what the rule's own status needs of it.
    recommendation: Recommendation
    uid: str | None
    failure: SizewrightError | None
    written: bool = False


class Writer:
    """For one run of one rule."""

    def __init__(
        self, client: KubeClient, rule: Rule, *, now: int, checkpoint: Callable[[], None], fit: store.Fit = dict
    ) -> None:
        self._client, self._rule, self._now, self._checkpoint, self._fit = client, rule, now, checkpoint, fit
        self._key = rule.status.seal_key if isinstance(rule.status, RuleStatus) else None
        # What is stored and has not been written over yet, by its target: packed until the run comes to it.
        self._packed = grouped(store.list_packed(client, rule.metadata.namespace, rule.results_selector))
        self._open: dict[str, dict[str, Recommendation]] = {}
        self._edited: set[str] = set()
        self._autoscalers: Autoscalers | None = None
        self._existing = set(self._packed)
        self.stored: list[Stored] = []
        # Why a record could not be written.
        self.unrecorded: SizewrightError | None = None

    def has(self, identity: str) -> bool:
        return identity in self._existing

    def previous(self, identity: str) -> list[Recommendation]:
        return [one for one in self._opened(identity).values() if self._is_trusted(one)]

    def store(self, run: Run, drafts: Sequence[Draft]) -> None:
        groups = grouped_by(drafts, lambda draft: draft.workload.ref.identity)
        pairs = [(own, self._opened(identity)) for identity, own in groups.items()]
        pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="write")
        try:
            with run.stage("write"):
                autoscalers = self._autoscalers_of(run)

                def take(own: Sequence[Draft], earlier: dict[str, Recommendation]) -> list[Stored]:
                    return [self._take(run.cluster, autoscalers, one, earlier) for one in self._recorded(run, own)]

                self.stored += chain.from_iterable(pool.map(lambda pair: take(*pair), pairs))
        finally:
            pool.shutdown(cancel_futures=True)

    def _recorded(self, run: Run, drafts: Sequence[Draft]) -> Sequence[Draft]:
        """The record comes first, since a Recommendation that names it trusts it to hold all that it knows."""
        if run.records.lack or drafts[0].recommendation.is_about_idleness:
            return drafts
        self._checkpoint()
        record = run.records.stored(drafts[0].workload.ref)
        try:
            keep(self._client, record, [one.recommendation for one in drafts], self._now)
        except KubeError as error:
            if error.status == 0:
                raise
            if error.is_transient or error.status == 409:
                return [one._replace(failure=one.failure or error) for one in drafts]
            self.unrecorded = lack_of(error)
            return drafts
        return [one.in_record(record.metadata.name) for one in drafts]

    def prune(self, run: Run, *, keeps_the_rest: bool = False) -> None:
        """One of an earlier type goes only once its successor was analysed."""
        replaced = {one.recommendation.spec.target_ref.identity for one in self.stored if not one.failure}
        errors = [*run.errors, *(one.failure for one in self.stored if one.failure)]
        for leftover in self._leftovers():
            target = leftover.spec.target_ref
            if target.identity in replaced or run.selection.shows_gone(target):
                self._checkpoint()
                if leftover.status.observed_adoption_type is AdoptionType.AUTO and self._is_trusted(leftover):
                    self._autoscalers_of(run).remove(leftover)
                store.delete_recommendation(self._client, leftover)
            elif keeps_the_rest:
                is_whole = self._is_trusted(leftover) and find(leftover.status.conditions, ConditionType.READY)
                self.stored += [Stored(_outline(leftover), leftover.metadata.uid, None)] if is_whole else []
            elif errors:
                self.mark_stale(errors[0], [leftover])

    def mark_stale(self, error: SizewrightError, recommendations: Iterable[Recommendation] | None = None) -> None:
        for before in self._leftovers() if recommendations is None else recommendations:
            if before.status.recommended_value or before.is_idle:
                status = failed_status(error, before.status, now=self._now)
                if self._is_news(status, before.status):
                    self._checkpoint()
                    store.write_verdict(self._client, before, changed(status, seal=self._seal_after(before, status)))

    def _seal_after(self, before: Recommendation, verdict: RecommendationStatus) -> str | None:
        if not (self._key and self._is_trusted(before)):
            return None
        status = changed(before.status, summary=verdict.summary, brief=verdict.brief, description=verdict.description)
        return sealed(changed(before, status=status), self._key).status.seal

    def _opened(self, identity: str) -> dict[str, Recommendation]:
        for one in filter(None, map(store.unpacked, self._packed.pop(identity, ()))):
            # One that lies elsewhere than the rule would put it must not speak for its target.
            if one.metadata.namespace == self._rule.result_namespace(one.spec.target_ref):
                self._open.setdefault(identity, {})[one.metadata.qualified_name] = one
                if self._key and not is_intact(one, self._key):
                    self._edited.add(one.metadata.qualified_name)
        return self._open.get(identity, {})

    def _leftovers(self) -> Iterator[Recommendation]:
        """A label can be copied, so only the owner reference counts."""
        # One whose target was edited has been written over under its own name.
        written = {one.recommendation.metadata.qualified_name for one in self.stored}
        for identity in [*self._open, *self._packed]:
            for name, one in self._opened(identity).items():
                owners = one.metadata.owner_references or ()
                if name not in written and any(owner.uid == self._rule.metadata.uid for owner in owners):
                    yield one
            self._open.pop(identity, None)

    def _autoscalers_of(self, run: Run) -> Autoscalers:
        # A hand-made Recommendation may name any namespace.
        self._autoscalers = self._autoscalers or Autoscalers(
            run.cluster, [self._rule.reach] if self._rule.reach else None
        )
        return self._autoscalers

    def _take(
        self, cluster: ClusterView, autoscalers: Autoscalers, draft: Draft, earlier: dict[str, Recommendation]
    ) -> Stored:
        name = draft.recommendation.metadata.qualified_name
        stored = self._store_one(cluster, autoscalers, draft, earlier.get(name))
        # Only to free its memory.
        earlier.pop(name, None)
        return replace(stored, recommendation=_outline(stored.recommendation))

    def _is_trusted(self, one: Recommendation) -> bool:
        return one.metadata.qualified_name not in self._edited

    def _store_one(
        self, cluster: ClusterView, autoscalers: Autoscalers, draft: Draft, before: Recommendation | None
    ) -> Stored:
        self._checkpoint()
        try:
            if before and not self._is_trusted(before):
                logger.warning("%s was edited, so it is replaced", before.metadata.qualified_name)
                # An apply would leave the fields that someone else has added.
                store.delete_recommendation(self._client, before)
                before = None
            wanted, failure = self._adopt(cluster, autoscalers, draft, before)
            if before and not self._differs(wanted, before):
                return Stored(wanted, before.metadata.uid, failure)
            uid = self._write(wanted, before)
            self._announce(changed(wanted, metadata=changed(wanted.metadata, uid=uid)), before)
            return Stored(wanted, uid, failure, written=True)
        except KubeError as error:
            # With the API server away, the other writes would only fail as slowly.
            if error.status == 0:
                raise
            return Stored(draft.recommendation, before.metadata.uid if before else None, error)

    def _announce(self, stored: Recommendation, before: Recommendation | None) -> None:
        def post(reason: str, message: str, *, warning: bool) -> None:
            message, kind, metadata = f"{stored.spec.target_ref}: {message}", stored.kind, stored.metadata
            store.post_event(
                self._client, kind, metadata, warning=warning, reason=reason, message=message, now=self._now
            )

        applied, earlier = stored.status.applied, before.status.applied if before else None
        if applied and applied.to != (earlier and earlier.to):
            post("Applied", applied.describe(), warning=False)
        regressed = find(stored.status.conditions, ConditionType.REGRESSED)
        if regressed and stored.is_regressed and not (before and before.is_regressed):
            logger.warning("%s has regressed. %s", stored.spec.target_ref, regressed.message)
            post(ConditionType.REGRESSED, regressed.message, warning=True)

    def _adopt(
        self, cluster: ClusterView, autoscalers: Autoscalers, draft: Draft, before: Recommendation | None
    ) -> tuple[Recommendation, SizewrightError | None]:
        """Comes before the write, so that a refusal shows in the Recommendation."""
        wanted = draft.recommendation
        earlier = before.status if before else RecommendationStatus()
        conditions, failure = wanted.status.conditions, draft.failure

        def replacing(type_: ConditionType, finding: Finding | None) -> list[Condition]:
            others = [one for one in conditions or () if one.type != type_]
            return others + stamp([finding] if finding else [], earlier.conditions, now=self._now)

        if not (failure or wanted.is_about_idleness):
            finding, failure = adopt(cluster, autoscalers, draft, before)
            conditions = replacing(ConditionType.ADOPTED, finding)
        if not failure or wanted.is_regressed:
            fed, refusal = feed_vpa(
                cluster, draft.workload, wanted, self._rule.visible_from(draft.workload.ref), now=self._now
            )
            conditions, failure = replacing(ConditionType.FEEDS_VPA, fed), failure or refusal
        # After a failure the retry will adopt, and must still know what was adopted before.
        observed = (earlier.observed_adoption_type if failure else None) or wanted.spec.adoption_type
        return changed(
            wanted, status=changed(wanted.status, conditions=conditions, observed_adoption_type=observed)
        ), failure

    def _differs(self, wanted: Recommendation, before: Recommendation) -> bool:
        written, fresh = before.status.last_update_time, wanted.status.last_update_time
        return (
            self._is_news(wanted.status, before.status)
            or wanted.spec != before.spec
            or wanted.status.observed_adoption_type != before.status.observed_adoption_type
            or wanted.metadata.labels != before.metadata.labels
            or not set(wanted.metadata.owner_references or ()) <= set(before.metadata.owner_references or ())
            or (before.metadata.annotations or {}).get(RUN_NUMBER_ANNOTATION) == "0"
            or written is None
            or _would_expire(before.status, wanted.status)
            or (fresh is not None and (fresh - written).total_seconds() >= DAY)
        )

    def _is_news(self, wanted: RecommendationStatus, before: RecommendationStatus) -> bool:
        """Messages quote the keys of the spec, so after an edit all of them count."""
        new, old = (
            {
                one.type: one.message
                for one in status.conditions or ()
                if is_edited(self._rule) or one.reason in _EXACT_MESSAGES
            }
            for status in (wanted, before)
        )
        return new != old or _essence(wanted) != _essence(before)

    def _write(self, wanted: Recommendation, before: Recommendation | None) -> str:
        if self._key:
            return store.write_recommendation(self._client, sealed(self._annotated(wanted), self._key))
        try:
            return store.write_recommendation(self._client, _over(wanted, before), self._fit)
        except KubeError as error:
            if error.status != 409:
                raise
        # Someone edited or deleted it during the run.
        latest = store.read_recommendation(self._client, wanted.metadata.namespace, wanted.metadata.name)
        return store.write_recommendation(self._client, _over(wanted, latest), self._fit)

    def _annotated(self, one: Recommendation) -> Recommendation:
        """As Crane does, of the run that last wrote it."""
        status, ready = self._rule.status, find(one.status.conditions, ConditionType.READY)
        annotations = {
            RUN_NUMBER_ANNOTATION: str(1 + ((status.run_number or 0) if isinstance(status, RuleStatus) else 0)),
            f"{GROUP}/last-start-time": f"{to_datetime(self._now):%Y-%m-%d %H:%M:%S}",
            f"{GROUP}/message": ready.message if ready and ready.status != "True" else "Success",
        }
        return changed(one, metadata=changed(one.metadata, annotations=annotations))


def _outline(one: Recommendation) -> Recommendation:
    status, metadata = one.status, Metadata(name=one.metadata.name, namespace=one.metadata.namespace)
    kept = RecommendationStatus(
        recommended_value=status.recommended_value,
        evidence=Evidence(saving=one.saving),
        applied=status.applied,
        realised=status.realised,
        conditions=[
            _shared(each.type, each.status, each.reason, each.message * (each.type == ConditionType.READY))
            for each in status.conditions or ()
            if each.type in _COUNTED
        ],
        last_update_time=status.last_update_time,
    )
    return changed(one, metadata=metadata, status=kept)


@lru_cache(maxsize=256)
def _shared(type_: str, status: Any, reason: str, message: str) -> Condition:
    return Condition(type=type_, status=status, reason=reason, message=message)


def _would_expire(before: RecommendationStatus, wanted: RecommendationStatus) -> bool:
    """As when the rule's period has grown, and the next run would come too late."""
    return bool(
        before.basis and wanted.basis and (wanted.basis.expires_at - before.basis.expires_at).total_seconds() > DAY
    )


def _over(wanted: Recommendation, stored: Recommendation | None) -> Recommendation:
    """Keeps the user's adoption type. The version makes the write fail if it has changed since."""
    if stored is None:
        return wanted
    metadata = changed(wanted.metadata, resource_version=stored.metadata.resource_version)
    return changed(wanted, metadata=metadata, spec=changed(wanted.spec, adoption_type=stored.spec.adoption_type))


def _essence(status: RecommendationStatus) -> object:
    """Leaves out measured figures, which drift from run to run and wait for the daily refresh."""
    proposal, evidence = status.proposal, status.evidence
    return (
        status.recommended_value,
        status.action,
        status.recommended_info,
        status.current_info,
        status.record,
        status.namespace_labels,
        evidence and evidence.saving and evidence.saving.currency,
        evidence and evidence.gpus and (evidence.gpus.held, evidence.gpus.unused, evidence.gpus.mig_candidate),
        status.basis and (status.basis.policies, status.basis.deaths),
        status.memory and status.memory.model_dump(exclude=_DRIFTING),
        proposal and proposal.model_dump(exclude={"containers"}),
        proposal
        and [(one.container_name, one.target, one.limits, one.removed_limits) for one in proposal.containers or ()],
        evidence
        and (evidence.config_hash, evidence.keys, evidence.autoscaler, [note.reason for note in evidence.notes or ()]),
        sorted((one.type, one.status, one.reason) for one in status.conditions or ()),
    )
