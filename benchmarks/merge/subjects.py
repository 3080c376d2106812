"""The workloads of the trial. Each is healthy as it is, unless its description says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass

from localcluster.api import Object
from localcluster.node import images, workloads
from localcluster.node.workloads import container

NAMESPACE = "trial"
_REDIS_PORT = 6379


@dataclass(frozen=True)
class Subject:
    description: str
    manifest: Object
    # From its pod's address to a client's container, for demand that comes only after the advice was given.
    later: Callable[[str], Object] | None = None

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])


def _service(name: str, description: str, app: Object, **pod_spec: object) -> Subject:
    return Subject(description, workloads.deployment(NAMESPACE, name, [app], **pod_spec))


def _with_data(app: Object) -> Object:
    return app | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}


def _data(**empty_dir: str) -> list[Object]:
    return [{"name": "data", "emptyDir": empty_dir}]


def _fill_redis(address: str) -> Object:
    arguments = f"-h {address} -q -c 1 -n 600 -r 1000000 SETRANGE key:__rand_int__ 500000 x"
    client = container(arguments, "1m", "16Mi", limits={}, image=images.REDIS, port=None)
    return client | {"command": ["redis-benchmark"]}


_SLOW_START_PROBE = {
    "tcpSocket": {"port": workloads.PORT},
    "initialDelaySeconds": 55,
    "periodSeconds": 5,
    "timeoutSeconds": 5,
}
_REDIS = "--maxmemory 250mb --maxmemory-policy allkeys-lru --protected-mode no --dir /tmp --hz 1 --save"

# The requests of one round fit the node's one core.
ROUNDS = (
    (
        _service(
            "steady",
            "Burstable, and steady",
            container("cpu=20 memory=100", "150m", "512Mi", limits={"memory": "512Mi"}),
        ),
        _service(
            "start-peak",
            "takes 250Mi for a moment at its start, and then 100Mi",
            container("cpu=5 start-memory=250 memory=100", "200m", "384Mi"),
        ),
        _service(
            "spikes",
            "holds 100Mi, and takes 120Mi more for a moment every 50 seconds",
            container("cpu=5 memory=100 spike=120 every=50", "200m", "384Mi"),
        ),
        _service(
            "memory-volume",
            "its init container writes 150Mi to a volume in memory",
            _with_data(container("cpu=5 memory=100", "100m", "384Mi")),
            initContainers=[_with_data(container("file=150 life=1", "100m", "192Mi", name="fill", port=None))],
            volumes=_data(medium="Memory"),
        ),
        _service(
            "children",
            "every third child process is killed at the limit, and the container lives",
            container("memory=60 child=240 every=15", "150m", "256Mi"),
        ),
        _service(
            "sidecar",
            "Burstable, with a native sidecar",
            container("cpu=10 memory=100", "100m", "384Mi", limits={"memory": "384Mi"}),
            initContainers=[
                container("cpu=5 memory=90", "50m", "256Mi", limits={"memory": "256Mi"}, name="proxy", port=None)
                | {"restartPolicy": "Always"}
            ],
        ),
    ),
    (
        _service(
            "cold-cache",
            "wrote a file of 200Mi once",
            _with_data(container("cpu=5 memory=90 file=200", "100m", "512Mi")),
            volumes=_data(),
        ),
        _service(
            "hot-cache",
            "Burstable; reads a file of 150Mi again and again",
            _with_data(container("memory=50 file=150 reread=1", "60m", "512Mi", limits={"memory": "512Mi"})),
            volumes=_data(),
        ),
        Subject(
            "a CronJob whose runs grow to 150Mi in 25 seconds",
            workloads.cron_job(NAMESPACE, "short-job", [container("grow=6 life=25", "100m", "256Mi", port=None)]),
        ),
        _service(
            "throttled",
            "Burstable; its bursts are throttled at its CPU limit",
            container("memory=90 burst=200 every=4", "40m", "256Mi", limits={"cpu": "80m", "memory": "256Mi"}),
        ),
        _service(
            "slow-start",
            "needs 12 CPU-seconds to start, and its liveness probe waits for 65 seconds",
            container("cpu=5 memory=90 start-cpu=12000", "300m", "256Mi") | {"livenessProbe": _SLOW_START_PROBE},
        ),
        Subject(
            "Redis, nearly empty, and filled to its ceiling of 250 MB after the advice",
            workloads.deployment(
                NAMESPACE, "redis", [container(_REDIS, "100m", "384Mi", image=images.REDIS, port=_REDIS_PORT)]
            ),
            later=_fill_redis,
        ),
        _service(
            "jvm",
            "a JVM with 80Mi of live objects, whose heap follows its limit",
            container("80", "250m", "512Mi", image=images.CATALOG),
        ),
    ),
)
