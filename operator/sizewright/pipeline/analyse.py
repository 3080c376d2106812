"""Takes the targets through fetching and advising, a few batches at a time, so that history never piles up."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sizewright.analysis.case import Case
from sizewright.model.advice import Advice, NoAdviceError
from sizewright.model.analytics import AnalyticsType
from sizewright.model.errors import SizewrightError
from sizewright.model.history import History
from sizewright.model.policies import Policies
from sizewright.model.reasons import Reason
from sizewright.model.recommendation import RecommendationStatus
from sizewright.model.workload import Workload
from sizewright.pipeline.advise import advise, check_workload
from sizewright.pipeline.configure import Configs
from sizewright.pipeline.fetch import Needs, fetch_histories
from sizewright.pipeline.symptoms import add_symptoms
from sizewright.pipeline.targets import Target, batches
from sizewright.placement.budgets import least_replicas
from sizewright.prom.errors import PromError, TooLargeError
from sizewright.prom.reader import Reader

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    workload: Workload
    result: Advice | SizewrightError

    @property
    def advice(self) -> Advice | None:
        """None where nothing is proposed."""
        result = self.result
        return (
            result
            if isinstance(result, Advice) and (result.replicas or result.autoscaler or result.containers)
            else None
        )


@dataclass
class Analyser:
    """For one run."""

    _type: AnalyticsType
    _configs: Configs
    _reader: Reader
    _previous: Callable[[Workload], RecommendationStatus]
    _policies: Mapping[str, Policies]
    # Once Prometheus fails as a whole, the remaining batches fail without asking it.
    _outage: PromError | None

    def analyse(self, targets: Sequence[Target], progress: Callable[[int, int], None]) -> list[Outcome]:
        outcomes = []
        eligible: defaultdict[Needs, list[Target]] = defaultdict(list)
        for target in targets:
            try:
                check_workload(self._type, target.workload, self._configs.of(target.workload), now=self._reader.now)
                needs = Needs.of(self._type, self._configs.of(target.workload))
                needs.check_size(target.scope.width)
                eligible[needs].append(target)
            except NoAdviceError as verdict:
                outcomes.append(Outcome(target.workload, verdict))
        progress(len(outcomes), len(targets))
        # One thread more than there are queries in flight keeps Prometheus busy while a reply is analysed.
        pool = ThreadPoolExecutor(self._reader.client.settings.concurrency + 1, thread_name_prefix="batch")
        try:
            for done in pool.map(self._batch, (batch for alike in eligible.values() for batch in batches(alike))):
                outcomes += done
                progress(len(outcomes), len(targets))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return sorted(
            outcomes, key=lambda one: (one.workload.ref.namespace, one.workload.ref.name, one.workload.ref.kind)
        )

    def _batch(self, targets: Sequence[Target]) -> list[Outcome]:
        if outage := self._outage:
            return [Outcome(target.workload, outage) for target in targets]
        needs = Needs.of(self._type, self._configs.of(targets[0].workload))
        try:
            histories = fetch_histories(self._reader, targets, needs)
            if self._type.sizes_requests:
                histories = add_symptoms(self._reader, targets, histories, needs)
        except PromError as error:
            if not isinstance(error, TooLargeError) or error.timed_out:
                self._outage = error
            return [Outcome(target.workload, error) for target in targets]
        return [self._one(target.workload, history) for target, history in zip(targets, histories, strict=True)]

    def _one(self, workload: Workload, history: History) -> Outcome:
        try:
            policies = self._policies[workload.ref.namespace]
            least = least_replicas(workload, policies)
            case = Case(
                workload,
                history,
                self._configs.of(workload),
                self._reader.now,
                self._previous(workload),
                policies,
                least,
            )
            return Outcome(workload, advise(self._type, case))
        except NoAdviceError as verdict:
            # Its traceback would keep the batch's history alive.
            return Outcome(workload, verdict.with_traceback(None))
        except Exception as error:
            logger.exception("The analysis of %s failed", workload.ref)
            return Outcome(workload, SizewrightError(Reason.INTERNAL_ERROR, f"the analysis failed: {error!r}"))
