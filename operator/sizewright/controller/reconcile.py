"""One turn of one rule: run it if it is due, store the results, and set its status."""

import logging
import random
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from sizewright.api.conditions import ConditionType, find
from sizewright.api.objects import changed
from sizewright.api.recommendation_rule import RuleStatus
from sizewright.base.errors import CancelledError, Reason, SizewrightError
from sizewright.controller.due import due_at, is_edited, is_requested, workloads_to_run
from sizewright.controller.operator_settings import OperatorSettings
from sizewright.controller.seals import new_key
from sizewright.controller.status import RunResult, final_status, retried_status, starting_status, suspended_status
from sizewright.controller.writer import Writer
from sizewright.domain.rule import Rule
from sizewright.engine.drafts import RunOptions
from sizewright.engine.run import Services, run_rule
from sizewright.engine.selection import select
from sizewright.kube import store
from sizewright.kube.client import KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.installed_crds import InstalledCrds

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reconciler:
    services: Services
    settings: OperatorSettings
    clock: Callable[[], float]
    # Told of each run that ends, with its seconds.
    record: Callable[[Rule, RunResult, float], None] = lambda rule, ending, seconds: None
    crds: InstalledCrds = field(default_factory=InstalledCrds)

    def reconcile(
        self,
        namespace: str,
        name: str,
        checkpoint: Callable[[], None] = lambda: None,
        *,
        repair: bool = False,
        only: Collection[str] | None = None,
    ) -> Rule | None:
        """Returns the rule as it is stored afterwards, or None if it is gone. Safe to kill at any point.

        A repair runs it although it is not due, and `only` narrows that to the workloads with these identities.
        """
        kube, settings = self.services.kube, self.settings
        write_status = partial(store.write_status, kube, fit=self.crds.fit)
        # A watch can lag, so the decision rests on a fresh read.
        rule = store.read_rule(kube, (namespace, name), settings.reach_of(namespace), settings.system_namespace)
        started_at = self.clock()
        if rule is None or (due_at(rule) > started_at and not repair):
            return rule
        checkpoint()
        if rule.is_suspended:
            return write_status(rule, suspended_status(rule, now=started_at))
        part = workloads_to_run(rule, started_at, only if repair else ())
        again = None if part is None else self._try_selectors(rule)
        part = None if rule.status.retry_selectors and not again else part
        if again and not part:
            self.record(rule, again, self.clock() - started_at)
            return write_status(rule, retried_status(rule, again, now=self.clock(), jitter=random.random()))
        if isinstance(rule.status, RuleStatus) and not rule.status.seal_key:
            rule = replace(rule, status=changed(rule.status, seal_key=new_key()))
            write_status(rule, rule.status)
        # Flux would show a routine run as a deployment in progress.
        if is_edited(rule):
            write_status(rule, starting_status(rule, now=started_at))

        ending = self._run(rule, int(started_at), checkpoint, part)
        self.record(rule, ending, self.clock() - started_at)

        checkpoint()
        status = final_status(rule, ending, started_at=started_at, now=self.clock(), jitter=random.random())
        after = write_status(rule, status)
        self._report(rule, after, ending)
        return after

    def _try_selectors(self, rule: Rule) -> RunResult | None:
        """None as soon as one of them works, since totals and quotas then need a whole run."""
        if not (indexes := [index for index in rule.status.retry_selectors or () if 0 <= index < len(rule.selectors)]):
            return None
        faulty = replace(rule, selectors=[rule.selectors[index] for index in indexes])
        problems = select(ClusterView(self.services.kube), faulty).problems
        return RunResult(errors=list(problems.values())) if len(problems) == len(indexes) else None

    def _run(self, rule: Rule, now: int, checkpoint: Callable[[], None], part: Collection[str] | None) -> RunResult:
        writer, outdated = None, self.crds.outdated
        try:
            writer = Writer(self.services.kube, rule, now=now, checkpoint=checkpoint, fit=self.crds.fit)
            options = RunOptions(
                now=now,
                previous=writer.previous,
                takes=partial(_is_taken, part, writer),
                system_namespace=self.settings.system_namespace,
                adoption_type=self.settings.adoption_type,
                objection=SizewrightError(Reason.CRD_OUTDATED, f"some of the advice cannot be stored: {outdated}")
                if outdated
                else None,
                fresh=is_requested(rule),
                checkpoint=checkpoint,
                with_bill=part is None,
            )
            run, stored = run_rule(rule, self.services, options, writer.store), writer.stored
            with run.stage("write"):
                writer.prune(run, keeps_the_rest=part is not None)
        except CancelledError:
            raise
        except Exception as error:
            if isinstance(error, SizewrightError):
                failure = error
            else:
                logger.exception("The run of %s failed", rule.metadata.qualified_name)
                failure = SizewrightError(Reason.INTERNAL_ERROR, f"the run failed: {error!r}")
            if writer:
                with suppress(KubeError):
                    writer.mark_stale(failure)
            return RunResult(errors=[failure])
        failures = [one.failure for one in stored if one.failure]
        return RunResult(
            stored=stored,
            errors=[*run.selection.problems.values(), *failures],
            faulty_selectors=list(run.selection.problems),
            is_partial=part is not None,
            unrecorded=run.records.lack or writer.unrecorded,
            unknown_keys=run.unknown_keys,
            outdated_crds=outdated,
            nodes=run.nodes,
            bill=run.bill,
            stage_seconds=run.stage_seconds,
        )

    def _report(self, before: Rule, after: Rule, ending: RunResult) -> None:
        """One log line for each run, and an Event for one that brought news."""
        ready, was = (find(one.status.conditions, ConditionType.READY) for one in (after, before))
        assert ready is not None
        written = sum(one.written for one in ending.stored or ())
        counts = after.status.counts
        message = ready.message
        if counts and not ending.errors:
            noun = "targets" if after.is_among_tenants else "workloads"
            message = f"{counts.ready} of {counts.total} {noun} have advice; {written} Recommendations written"
        message = "; ".join([message, *ending.unknown_keys])
        warning = bool(ending.errors or ending.unknown_keys)
        logger.log(logging.WARNING if warning else logging.INFO, "%s: %s", after.metadata.qualified_name, message)
        if written or is_edited(before) or is_requested(before) or was is None or was.reason != ready.reason:
            reason = Reason.UNKNOWN_KEY if ending.unknown_keys and not ending.errors else ready.reason
            kube, now = self.services.kube, self.clock()
            store.post_event(kube, after.kind, after.metadata, warning=warning, reason=reason, message=message, now=now)


def _is_taken(part: Collection[str] | None, writer: Writer, identity: str) -> bool:
    return part is None or identity in part or not writer.has(identity)
