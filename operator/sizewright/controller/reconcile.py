"""One turn of one Analytics: run it if it is due, store the results, and set its status."""

import logging
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sizewright.controller.schedule import due_at, is_edited, is_requested
from sizewright.controller.settings import OperatorSettings
from sizewright.controller.status import Ending, final_status, starting_status, suspended_status
from sizewright.controller.writer import Writer
from sizewright.kube import store
from sizewright.kube.client import KubeError
from sizewright.model.analytics import Analytics
from sizewright.model.conditions import find
from sizewright.model.errors import CancelledError, SizewrightError
from sizewright.model.reasons import ConditionType, Reason
from sizewright.pipeline.run import run_analytics, stage
from sizewright.pipeline.services import RunOptions, Services

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reconciler:
    services: Services
    settings: OperatorSettings
    clock: Callable[[], float]
    # Told of each run that ends, with its seconds.
    record: Callable[[Analytics, Ending, float], None] = lambda analytics, ending, seconds: None

    def reconcile(
        self, namespace: str, name: str, checkpoint: Callable[[], None] = lambda: None, *, repair: bool = False
    ) -> Analytics | None:
        """Returns the Analytics as it is stored afterwards, or None if it is gone. Safe to kill at any point."""
        kube = self.services.kube
        # A watch can lag, so the decision rests on a fresh read.
        analytics = store.read_analytics(kube, namespace, name)
        started_at = self.clock()
        if analytics is None or (due_at(analytics) > started_at and not repair):
            return analytics
        checkpoint()
        if analytics.spec.suspend:
            return store.write_status(kube, analytics, suspended_status(analytics, now=started_at))
        # Flux would show a routine run as a deployment in progress.
        if is_edited(analytics):
            store.write_status(kube, analytics, starting_status(analytics, now=started_at))

        ending = self._run(analytics, int(started_at), checkpoint)
        self.record(analytics, ending, self.clock() - started_at)

        checkpoint()
        status = final_status(analytics, ending, started_at=started_at, now=self.clock(), jitter=random.random())
        after = store.write_status(kube, analytics, status)
        self._report(analytics, after, ending)
        return after

    def _run(self, analytics: Analytics, now: int, checkpoint: Callable[[], None]) -> Ending:
        namespace = analytics.metadata.namespace
        writer = None
        try:
            writer = Writer(
                self.services.kube, analytics, reach=self.settings.reach_of(namespace), now=now, checkpoint=checkpoint
            )
            options = RunOptions(
                now=now,
                reach=self.settings.reach_of(namespace),
                previous=writer.previous,
                adoption_type=self.settings.adoption_type,
                fresh=is_requested(analytics),
                checkpoint=checkpoint,
            )
            run = run_analytics(analytics, self.services, options)
            with stage("write", run.stage_seconds):
                stored = writer.store(run.results)
                writer.prune(run, stored)
        except CancelledError:
            raise
        except Exception as error:
            if isinstance(error, SizewrightError):
                failure = error
            else:
                logger.exception("The run of %s/%s failed", namespace, analytics.metadata.name)
                failure = SizewrightError(Reason.INTERNAL_ERROR, f"the run failed: {error!r}")
            if writer:
                with suppress(KubeError):
                    writer.mark_stale(failure)
            return Ending(errors=[failure])
        errors = [*run.selection.problems, *(one.failure for one in stored if one.failure)]
        return Ending(
            stored=stored,
            errors=errors,
            unknown_keys=run.unknown_keys,
            nodes=run.nodes,
            stage_seconds=run.stage_seconds,
        )

    def _report(self, before: Analytics, after: Analytics, ending: Ending) -> None:
        """One log line for each run, and an Event for one that brought news."""
        ready, was = (find(one.status.conditions, ConditionType.READY) for one in (after, before))
        assert ready is not None
        written = sum(one.written for one in ending.stored or ())
        counts = after.status.counts
        message = ready.message
        if counts and not ending.errors:
            message = f"{counts.ready} of {counts.total} workloads have advice; {written} Recommendations written"
        message = "; ".join([message, *ending.unknown_keys])
        warning = bool(ending.errors or ending.unknown_keys)
        logger.log(
            logging.WARNING if warning else logging.INFO,
            "%s/%s: %s",
            after.metadata.namespace,
            after.metadata.name,
            message,
        )
        if written or is_edited(before) or is_requested(before) or was is None or was.reason != ready.reason:
            reason = Reason.UNKNOWN_KEY if ending.unknown_keys and not ending.errors else ready.reason
            try:
                store.post_event(
                    self.services.kube, after, warning=warning, reason=reason, message=message, now=self.clock()
                )
            except KubeError as error:
                logger.warning("Cannot post an Event: %s", error)
