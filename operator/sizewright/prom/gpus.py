"""Reads dcgm-exporter's series."""

from collections import defaultdict

from sizewright.base.units import MIB
from sizewright.domain.gpus import Device
from sizewright.domain.history import Series, highest
from sizewright.domain.idle import Gauge
from sizewright.prom.gauges import read_gauge
from sizewright.prom.metrics import GPU_ENGINE, GPU_MEMORY, GPU_UTILIZATION
from sizewright.prom.reader import Reader

_LABELS = ("exported_namespace", "exported_pod", "namespace", "pod", "UUID", "gpu", "GPU_I_ID", "modelName", "vgpu")
# Namespace, pod, card, slice, model and share.
_Key = tuple[str, str, str, str, str, str]


def read_devices(reader: Reader, window: int) -> dict[str, list[Device]]:
    """By namespace. A slice has no utilisation, and older cards have no profiling counters, so either will do."""
    activity = _read(reader, f"{_peak(GPU_UTILIZATION)} / 100", window)
    for key, own in _read(reader, _peak(GPU_ENGINE), window).items():
        activity[key] += own
    memory, found = _read(reader, _peak(GPU_MEMORY), window), defaultdict[str, list[Device]](list)
    for key, own in activity.items():
        namespace, pod, _, part, model, share = key
        size = highest(memory[key]).peak * MIB if key in memory else None
        found[namespace].append(Device(pod, highest(own), size, model, is_slice=bool(part), is_shared=bool(share)))
    return found


def _peak(metric: str) -> str:
    return f'max by ({", ".join(_LABELS)}) (max_over_time({metric}{{UUID=~".*"$labels}}[$step]))'


def _read(reader: Reader, expression: str, window: int) -> defaultdict[_Key, list[Series]]:
    """Its chart scrapes without honor_labels, so the holder's names are usually the exported ones."""
    found: defaultdict[_Key, list[Series]] = defaultdict(list)
    for labels, series in read_gauge(reader, Gauge(expression, _LABELS), window).items():
        exported_namespace, exported_pod, namespace, pod, uuid, index, part, model, share = labels
        found[exported_namespace or namespace, exported_pod or pod, uuid or index, part, model, share].append(series)
    return found
