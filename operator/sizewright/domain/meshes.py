"""The proxies that service meshes inject, and the annotations of a pod template that set their resources."""

from sizewright.api.values import LIMIT, REQUEST, Key
from sizewright.base.units import CPU, MEMORY, SIZED

ISTIO, LINKERD = PROXIES = "istio-proxy", "linkerd-proxy"
ANNOTATIONS = {
    Key(REQUEST, CPU, ISTIO): "sidecar.istio.io/proxyCPU",
    Key(REQUEST, MEMORY, ISTIO): "sidecar.istio.io/proxyMemory",
    Key(LIMIT, CPU, ISTIO): "sidecar.istio.io/proxyCPULimit",
    Key(LIMIT, MEMORY, ISTIO): "sidecar.istio.io/proxyMemoryLimit",
    **{
        Key(field, resource, LINKERD): f"config.linkerd.io/proxy-{resource}-{field.removesuffix('s')}"
        for field in (REQUEST, LIMIT)
        for resource in SIZED
    },
}
KEYS = {annotation: key for key, annotation in ANNOTATIONS.items()}
