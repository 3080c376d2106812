from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.sources import SourceOptions


def export(*, source: SourceOptions, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions) -> None:
    """Write the advice as files for Git."""
    source.load(wanted, kube, prom).raise_errors()
