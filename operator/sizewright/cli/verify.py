"""`sizewright verify`."""

import time

import typer

from sizewright.api.conditions import ConditionType, find
from sizewright.api.recommendation import Recommendation
from sizewright.base.errors import Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions
from sizewright.cli.sources import SourceOptions
from sizewright.views.age import age_line
from sizewright.views.verification import verification

# Apart from 1 for a failure and 2 for a usage error, so that a pipeline can tell them apart.
REGRESSED = 3


def verify(*, source: SourceOptions, wanted: AnalyticsOptions, kube: KubeOptions) -> None:
    """List the advice that was applied, what it has saved, and what regressed. Exits 3 on a regression."""
    results = source.recorded(wanted, kube)
    if not results.recommendations:
        # A gate must not pass because it looked in the wrong place.
        message = "there are no Recommendations to verify; check -n or --from, and that the operator has run a rule"
        raise SizewrightError(Reason.NO_ADVICE, message)
    if not any(one.metadata.uid or one.status.applied for one in results.recommendations):
        raise SizewrightError(
            Reason.NO_ADVICE,
            "these Recommendations are not from a cluster, and only the operator's know what was applied; "
            "give --from the output of `kubectl get recommendations -o yaml`",
        )
    print(verification(results.recommendations, results.unwatched))
    print(age_line(results, time.time()))
    if any(one.is_regressed for one in results.recommendations):
        raise typer.Exit(REGRESSED)
    if results.unwatched:
        ref, why = min(results.unwatched.items(), key=str)
        others = f" and {len(results.unwatched) - 1} more" * (len(results.unwatched) > 1)
        raise SizewrightError(
            Reason.OUTDATED,
            f"cannot verify {ref}{others}, since {why}; try again in two minutes, and check that the operator runs",
        )
    if unjudged := sorted({str(one.spec.target_ref) for one in results.recommendations if _lacks_history(one)}):
        raise SizewrightError(Reason.NO_HISTORY, f"cannot verify {', '.join(unjudged)} without recent history")


def _lacks_history(one: Recommendation) -> bool:
    state = find(one.status.conditions, ConditionType.REGRESSED)
    return bool(state and state.reason == Reason.NO_HISTORY)
