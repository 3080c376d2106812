"""One Recommendation's evidence, in words."""

from collections.abc import Iterator

from sizewright.api.backtest import Replay
from sizewright.api.evidence import Evidence, UsageEvidence
from sizewright.api.proposal import Proposal, Setting
from sizewright.api.recommendation import Recommendation
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, format_duration, format_time, format_usage
from sizewright.views.rows import replay_rows, worded_rows
from sizewright.views.steps import harm_lines, heading_lines
from sizewright.views.terminal import printable, styled, wrapped
from sizewright.views.verification import follow_up_lines

_FORMULAS = {
    "replicas": "P / (R x cpu-target-utilization)",
    "averageUtilization": "pod P99 / R",
    "minReplicas": "lo / (R x max-cpu-target-utilization)",
    "maxReplicas": "P x max-replicas-factor / (R x averageUtilization)",
}


def explanation(recommendation: Recommendation, why_another: str | None = None) -> str:
    status = recommendation.status
    evidence, proposal = status.evidence or Evidence(), status.proposal or Proposal()
    sections = {
        "Advice": [
            f"{row.container} {row.setting}: {row.present or 'none'} -> {row.proposed}".strip()
            for row in worded_rows(recommendation)
        ],
        "Beside the advice above": filter(None, [why_another]),
        "Idle": filter(None, [status.description]),
        "Safe to apply": [f"{'Yes' if recommendation.is_safe else 'No'}. {recommendation.verdict.message}"],
        "Steps": [*harm_lines(recommendation), *heading_lines(recommendation)],
        "Keys": _keys(evidence),
        "History": _history(evidence),
        "Requests": _requests(evidence, proposal),
        "Replicas": _replicas(evidence, is_joint=bool(proposal.containers and evidence.replay)),
        "Forecast": _forecast(evidence),
        "Replay": _replay(evidence.replay),
        "Backtest": _replay(evidence.backtest),
        "Saving": _saving(recommendation),
        "Applied": follow_up_lines(recommendation),
        "Resize": [evidence.resize.message] if evidence.resize else [],
        "Notes": [f"{note.reason}: {note.message}" for note in evidence.notes or ()],
        "Conditions": [f"{one.type}={one.status} ({one.reason}): {one.message}" for one in status.conditions or ()],
    }
    source = f", from {recommendation.source}" * bool(recommendation.metadata.uid and recommendation.source)
    lines = [styled(printable(f"{recommendation.spec.target_ref}, type {recommendation.spec.type}{source}"), bold=True)]
    for title, section in sections.items():
        if body := [wrapped(line) for line in section]:
            lines += ["", styled(title, bold=True), *body]
    return "\n".join(lines)


def _history(evidence: Evidence) -> Iterator[str]:
    if found := evidence.history:
        yield (
            f"{format_duration(found.observed_seconds)} of samples ({found.coverage:.0%} of the last "
            f"{format_duration(found.window_seconds)}), from {format_time(found.start.timestamp())} to "
            f"{format_time(found.end.timestamp())}"
        )
        interval = (
            f", scraped every {format_duration(found.scrape_interval_seconds)}" if found.scrape_interval_seconds else ""
        )
        means = {"OwnerSeries": "owner series", "PodLabels": "their labels"}.get(found.attribution, "name")
        yield f"{found.pods} pods, found by {means}{interval}"


def _requests(evidence: Evidence, proposal: Proposal) -> Iterator[str]:
    for figures, proposed in zip(evidence.containers or (), proposal.containers or (), strict=False):
        for resource, usage in ((CPU, figures.cpu), (MEMORY, figures.memory)):
            if usage and (target := proposed.target.get(resource)):
                uncapped = proposed.uncapped_target.get(resource)
                detour = f" ({uncapped} without it)" if uncapped != target else ""
                outcome = f"{target}, set by {_rule(usage.rule)}{detour}"
                yield f"{figures.container_name} {resource}: {_usage(resource, usage)}; {outcome}"
        if figures.by_annotations:
            yield f"{figures.container_name} is injected, so annotations of the pod template set its resources"
        elif figures.origin == "injected":
            yield f"{figures.container_name} is not in the pod template; set its resources where it is injected"


def _rule(rule: str) -> str:
    return f"the note {rule} below" if rule in list(Reason) else rule


def _usage(resource: str, usage: UsageEvidence) -> str:
    if usage.at_percentile is None:
        return "no samples"
    level = "the peak" if usage.percentile == 1 else f"P{100 * usage.percentile:g}"
    others = (
        ("mean", usage.mean),
        ("peak", usage.peak if usage.percentile < 1 else None),
        ("RSS", usage.rss_peak),
        ("last hour", usage.last_hour),
        ("in a week", usage.week_ahead),
    )
    shown = ", ".join(f"{name} {format_usage(resource, value)}" for name, value in others if value is not None)
    return f"{level} is {format_usage(resource, usage.at_percentile)} ({shown}), plus {usage.margin:.0%}"


def _replicas(evidence: Evidence, *, is_joint: bool) -> Iterator[str]:
    if load := evidence.replicas:
        yield (
            f"In cores: R (a pod's request) {load.pod_request_cores:.4g}, pod P99 {load.pod_p99_cores:.4g}, "
            f"lo (the quietest hour) {load.low_cores:.4g}, hi (the busiest) {load.high_cores:.4g}, "
            f"peak {load.peak_cores:.4g}, P (percentile of history and forecast) {load.percentile_cores:.4g}"
        )
        for name, rule in load.rules.items():
            unheld = (load.before_dead_band or {}).get(name)
            formula = (
                "the cheapest that the replay allows"
                if is_joint and name != Setting.REPLICAS and name != Setting.MAX_REPLICAS
                else _FORMULAS.get(name, name)
            )
            yield f"{name}: {formula}; set by {_rule(rule)}{f' ({unheld} without it)' if unheld else ''}"


def _forecast(evidence: Evidence) -> Iterator[str]:
    if forecast := evidence.forecast:
        yield forecast.reason
        error = (
            f"; {forecast.relative_error:.2f} of the error of repeating the last day" if forecast.relative_error else ""
        )
        yield f"Estimators: {forecast.estimator}{error}"
        yield f"Next 7 days: peak {forecast.peak_cores:.4g} cores, 95% bound {forecast.upper_peak_cores:.4g}"


def _replay(replay: Replay | None) -> Iterator[str]:
    if replay:
        yield replay.message
        for row in replay_rows(replay):
            yield f"{row.container} {row.setting}: {row.present or '-'} -> {row.proposed or '-'}".strip()


def _keys(evidence: Evidence) -> Iterator[str]:
    # Release 0.1.0 stored neither a replay nor the keys.
    if evidence.replay or evidence.keys:
        yield from (f"{one.key}: {one.value}, from {one.source}" for one in evidence.keys or ())
        yield f"All {'other ' if evidence.keys else ''}keys have their built-in defaults"


def _saving(recommendation: Recommendation) -> Iterator[str]:
    if saving := recommendation.saving:
        yield f"{saving.describe()}, at {saving.cpu_price:g} a core-hour and {saving.mem_price:g} a GiB-hour"
        yield f"Pods on average: {saving.average_replicas:.4g} -> {saving.proposed_average_replicas:.4g}"
