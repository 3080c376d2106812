"""The operator process: starts its parts, and ends when any of them does."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from sizewright.base.errors import Reason, SizewrightError
from sizewright.controller import endpoints
from sizewright.controller.change_watcher import ChangeWatcher
from sizewright.controller.dispatcher import Dispatcher
from sizewright.controller.election import Election, lease_name
from sizewright.controller.inventory import Inventory
from sizewright.controller.metrics import Metrics
from sizewright.controller.namespace_watch import NamespaceWatch
from sizewright.controller.operator_settings import OperatorSettings
from sizewright.controller.reconcile import Reconciler
from sizewright.controller.record_keeper import sweep
from sizewright.controller.status import RunResult
from sizewright.controller.watch import Watch
from sizewright.domain.rule import Rule
from sizewright.engine.run import Services
from sizewright.kube.cluster_pods import ClusterPods
from sizewright.kube.discovery import Discovery
from sizewright.kube.installed_crds import InstalledCrds
from sizewright.kube.store import ANALYTICS, RECOMMENDATIONS

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 2
# However its parts hang, the process ends within the 10 s after SIGTERM that users are promised.
_LONGEST_SHUTDOWN_SECONDS = 7
_DEFAULTS_POLL_SECONDS = 2
_CRD_POLL_SECONDS = 10
_FIRST_SWEEP_SECONDS, _SWEEP_SECONDS = 600, 6 * 3600


def run_operator(services: Services, settings: OperatorSettings) -> None:
    if not all(map(Discovery(services.kube).serves, (ANALYTICS, RECOMMENDATIONS))):
        raise SizewrightError(Reason.UNKNOWN_KIND, "the CRDs are not installed; run kubectl apply -k crds")
    cluster_pods = ClusterPods(services.kube)
    services, crds = replace(services, cluster_pods=cluster_pods), InstalledCrds()
    crds.check(services.kube)
    no_rules = None if settings.watch_namespace else crds.why_no_rules(services.kube)
    election = None
    if settings.leader_elect:
        namespace = settings.leader_elect_namespace or services.kube.connection.default_namespace
        election = Election(services.kube, namespace, lease_name(settings.shard_selector))

    def is_leader() -> bool:
        return election is None or election.is_leader

    def record(rule: Rule, ending: RunResult, seconds: float) -> None:
        metrics.record(ending, seconds)
        if ending.stored is not None and not ending.errors:
            inventory.retain(rule.owner_key, [one.recommendation.metadata.qualified_name for one in ending.stored])

    inventory = Inventory()
    metrics = Metrics(services, inventory, is_leader)
    dispatcher = Dispatcher(Reconciler(services, settings, time.time, record, crds), inventory, is_leader)
    metrics.rules = dispatcher.rules
    watch = Watch(services.kube, settings, dispatcher, inventory, with_rules=not (no_rules or settings.watch_namespace))
    probes = {"/healthz": endpoints.probe(lambda: dispatcher.is_alive), "/readyz": endpoints.probe(watch.ready.is_set)}
    _serve(settings, probes, {"/metrics": metrics.respond})

    def supervise() -> None:
        while not watch.stop.wait(0.2):
            if election and election.is_lost:
                _exit(1, "Lost the Lease, so another replica may be writing")
        time.sleep(_LONGEST_SHUTDOWN_SECONDS)
        if watch.has_failed:
            _exit(1, "The watch failed, and its shutdown took too long")
        _exit(0, "The shutdown took too long")

    def reload_defaults() -> None:
        while not watch.stop.wait(_DEFAULTS_POLL_SECONDS):
            services.defaults.current()

    def follow() -> None:
        change_watcher = ChangeWatcher(
            services, settings.watch_namespace, inventory, dispatcher.rules, dispatcher.repair, time.time
        )
        namespaces = NamespaceWatch(services.kube, dispatcher.repair)
        while not watch.stop.wait(settings.follow_seconds or None):
            if is_leader():
                # The runs find the same, only later.
                with _logged("look for applied advice"):
                    change_watcher.look()
                with _logged("follow the cluster's pods"):
                    cluster_pods.keep_warm()
                with _logged("look for changed namespaces"):
                    namespaces.look(dispatcher.rules(), time.time())

    def sweep_records() -> None:
        pause = _FIRST_SWEEP_SECONDS
        while not watch.stop.wait(pause):
            if is_leader():
                pause = _SWEEP_SECONDS
                with _logged("look for the records of deleted workloads"):
                    sweep(services.kube, settings.watch_namespace, time.time(), inventory.targets())

    def await_crds() -> None:
        lacks_rules = True
        while not watch.stop.wait(_CRD_POLL_SECONDS):
            with _logged("look for newer CRDs"):
                if crds.outdated:
                    crds.check(services.kube)
                    for rule in () if crds.outdated else dispatcher.rules():
                        dispatcher.repair(rule.key)
                if no_rules and not (lacks_rules := lacks_rules and bool(crds.why_no_rules(services.kube))):
                    watch.poll_rules()

    for part in (
        dispatcher.run,
        watch.sweep,
        supervise,
        reload_defaults,
        follow,
        sweep_records,
        *([election.run] if election else []),
        *([await_crds] if no_rules or crds.outdated else []),
    ):
        _start(part, watch.stop)
    logger.info("Reading history from %s", services.prom.url)
    if crds.outdated:
        logger.warning("No advice is called safe, since %s", crds.outdated)
    if no_rules:
        logger.warning("Only Analytics are served, and no RecommendationRules: %s", no_rules)
    for warning in services.defaults.current().unknown_keys:
        logger.warning("%s", warning)
    watch.run()
    if not dispatcher.stop(wait_seconds=_GRACE_SECONDS):
        # A thread that waits for a server cannot be interrupted, and a run is safe to kill.
        _exit(int(watch.has_failed), "Exiting with runs in flight")
    if election:
        election.release()
    if watch.has_failed:
        raise SizewrightError(Reason.KUBERNETES_ERROR, "the watch failed; the log above has the cause")


@contextmanager
def _logged(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.warning("Cannot %s: %s", action, error, exc_info=not isinstance(error, SizewrightError))


def _serve(settings: OperatorSettings, probes: dict[str, endpoints.Route], metrics: dict[str, endpoints.Route]) -> None:
    usual = OperatorSettings()
    if settings.health_address == settings.metrics_address:
        endpoints.serve(settings.health_address, probes | metrics, setting="--health-address")
        return
    for address, default, routes, flag in (
        (settings.health_address, usual.health_address, probes, "--health-address"),
        (settings.metrics_address, usual.metrics_address, metrics, "--metrics-address"),
    ):
        try:
            endpoints.serve(address, routes, setting=flag)
        except SizewrightError as error:
            # On a laptop something else often has the default port, and nothing depends on ours.
            if address != default:
                raise
            logger.warning("%s", error)


def _start(part: Callable[[], None], stop: threading.Event) -> None:
    def guarded() -> None:
        try:
            part()
        except Exception:
            logger.exception("A part of the operator failed")
        if not stop.is_set():
            _exit(1, f"The operator cannot go on without {part.__qualname__}")

    threading.Thread(target=guarded, name=part.__name__, daemon=True).start()


def _exit(code: int, cause: str) -> NoReturn:
    logger.log(logging.ERROR if code else logging.INFO, "%s", cause)
    os._exit(code)
