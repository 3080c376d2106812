"""Workloads that safe advice once harmed, from their manifests and status as the API server gives them."""

from dataclasses import replace

import numpy as np
import pytest

from localcluster import statuses
from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, find
from sizewright.api.objects import TargetRef
from sizewright.base.units import DAY, GIB, HOUR, MIB, parse_amounts
from sizewright.domain.advice import NoAdviceError
from sizewright.domain.cluster import Node
from sizewright.domain.constraints import Constraints, Spread
from sizewright.domain.history import (
    CPU_PERIODS,
    EVER_THROTTLED,
    OOM_EVENTS,
    POD_MEMORY,
    RESTARTED,
    RSS,
    THROTTLED_PERIODS,
    History,
)
from sizewright.domain.policies import Policies
from sizewright.domain.vpa import Vpa, VpaPolicy
from sizewright.engine.decide import advise
from sizewright.kube.parse_pods import parse_pod
from sizewright.kube.parse_shapes import parse_shape
from sizewright.usage.kills import recorded_kills
from tests.unit.closed_loop import lived, merged
from tests.unit.factories import (
    DAY_STEPS,
    NOW,
    autoscaler,
    case,
    container,
    daily,
    followed,
    history,
    series,
    started,
    status_of,
    with_kernel_peak,
    workload,
)

RESOURCE, REPLICAS, COMBINED = AnalyticsType.RESOURCE, AnalyticsType.REPLICAS, AnalyticsType.COMBINED
WEEK = np.full(7 * DAY_STEPS, 0.2)
ASKED = {"mem-limit": "request", "max-step": "off"}
IN_MEMORY = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}


def app(memory="6Gi", cpu="1", *, limits=None, name="app", **fields):
    requests = {"cpu": cpu, "memory": memory}
    resources = {"requests": requests, "limits": requests if limits is None else limits}
    return {"name": name, "image": "example.com/app:1", "resources": resources, **fields}


def running(*containers, since=NOW - 2 * DAY, edit=lambda pod: None, **spec):
    """Two pods, of which `edit` may change the first."""
    spec = {"containers": list(containers), **spec}
    pods = [
        {
            "metadata": {"name": name, "namespace": "shop", "creationTimestamp": statuses.timestamp(since)},
            "spec": spec,
            "status": statuses.running(name, spec, since),
        }
        for name in ("web-0", "web-1")
    ]
    edit(pods[0])
    return replace(workload(), template=parse_shape(spec), pods=tuple(map(parse_pod, pods)))


def using(memory, **peaks):
    return with_kernel_peak(history(WEEK, memory=memory), **peaks)


def having(usage, signal, values, name="app", pod="web-0"):
    return replace(usage, symptoms={**usage.symptoms, signal: {name: {pod: series(values, HOUR)}}})


def sized(status, name="app"):
    one = next(one for one in status.proposal.containers if one.container_name == name)
    return parse_amounts(one.target), parse_amounts(one.limits)


def memory(status, name="app"):
    return tuple(amounts.get("memory", 0) // MIB for amounts in sized(status, name))


def notes(status):
    return {note.reason: note.message for note in status.evidence.notes or ()}


def verdict(status):
    return find(status.conditions, ConditionType.SAFE_TO_APPLY).reason


def test_a_guaranteed_pod_keeps_its_memory_and_says_what_waits():
    status = status_of(running(app(cpu="800m")), using(GIB))

    assert (memory(status), sized(status)[0]["cpu"], verdict(status)) == ((6144, 6144), 400, "NoObjection")
    assert {str(step.value): step.heading for step in status.steps}["app.requests.memory"] == "1178Mi"
    assert status.evidence.saving.memory_gib == 0
    assert status.evidence.saving.waiting.memory_gib == pytest.approx(2 * (6144 - 1178) / 1024)
    assert "qos: may-change" in notes(status)["MemoryKept"]


def test_may_change_cuts_the_requests_under_the_limits():
    status = status_of(running(app()), using(GIB), config={"qos": "may-change"})

    assert sized(status) == ({"cpu": 115, "memory": 1178 * MIB}, {"cpu": 1000, "memory": 6 * GIB})


def test_a_limit_that_is_asked_for_falls_by_a_third():
    status = status_of(running(app()), using(GIB), config={"mem-limit": "request"})

    assert (memory(status), verdict(status)) == ((4096, 4096), "NoObjection")
    assert {str(step.value): step.harm for step in status.steps}["app.limits.memory"] == "Kills"


def test_no_limit_is_under_the_peak_of_the_kernel():
    assert memory(status_of(running(app("256Mi")), using(40 * MIB, peak=151 * MIB), config=ASKED)) == (174, 174)


@pytest.mark.parametrize(
    ("usage", "cause"),
    [(history(WEEK, memory=40 * MIB), "lacks"), (using(40 * MIB, peak=290 * MIB, with_cache=288 * MIB), "file cache")],
)
def test_without_a_peak_to_go_by_it_goes_by_steps(usage, cause):
    status = status_of(running(app("300Mi")), usage, config=ASKED)

    assert memory(status) == (200, 200)
    assert cause in notes(status)["Step"]


@pytest.mark.parametrize(("limits", "expected"), [(None, (209, 209)), ({"memory": "512Mi"}, (209, 209))])
def test_the_pod_is_sized_for_what_its_init_container_left_in_a_volume(limits, expected):
    of = running(app("512Mi", limits=limits, **IN_MEMORY), volumes=[{"name": "data", "emptyDir": {"medium": "Memory"}}])

    status = status_of(of, having(using(60 * MIB), POD_MEMORY, [181 * MIB] * 48, name=""), config=ASKED)

    assert memory(status) == expected


@pytest.mark.parametrize(("present", "expected"), [("512Mi", 345), ("200Mi", 200)])
def test_the_cache_that_a_pod_holds_stops_a_cut_and_is_no_cause_for_a_raise(present, expected):
    lived_ = having(using(40 * MIB), POD_MEMORY, [300 * MIB] * 48, name="")

    assert memory(status_of(running(app(present, limits={})), lived_))[0] == expected


def test_a_volume_in_memory_is_no_file_cache():
    of = running(app("64Mi", limits={}, **IN_MEMORY), volumes=[{"name": "data", "emptyDir": {"medium": "Memory"}}])

    assert memory(status_of(of, having(using(130 * MIB), RSS, [10 * MIB] * 168))) == (150, 0)


def test_a_short_job_keeps_its_memory():
    of = replace(running(app("256Mi")), ref=TargetRef(api_version="batch/v1", kind="CronJob", namespace="", name="web"))
    runs = {f"run-{day}": replace(series([59 * MIB], HOUR), start=NOW - day * DAY) for day in range(6)}

    status = status_of(replace(of, pods=()), History({"memory": {"app": runs}}), config=ASKED)

    assert memory(status) == (256, 256)
    assert "ShortRuns" in notes(status)
    assert "before a second scrape" in find(status.conditions, ConditionType.LOW_CONFIDENCE).message


def test_no_limit_is_lowered_until_a_start_has_been_seen():
    assert memory(status_of(running(app(), since=NOW - 60 * DAY), using(GIB), config=ASKED)) == (6144, 6144)


def variable(name, value=None, **source):
    return {"name": name, **({"valueFrom": source} if source else {"value": value})}


@pytest.mark.parametrize(
    "fields",
    [
        {"args": ["--maxmemory", "4gb"]},
        {"args": ["-m", "4096"]},
        {"args": ["-c", "shared_buffers=4GB"]},
        {"envFrom": [{"configMapRef": {"name": "env"}}]},
        {"env": [variable("JAVA_FLAGS", configMapKeyRef={"name": "env", "key": "flags"})]},
        {"args": ["-Xmx$(HEAP)"], "env": [variable("HEAP", "4g")]},
        {"args": ["-Xmx$(SIZE)"], "env": [variable("SIZE", secretKeyRef={"name": "env", "key": "size"})]},
        {"env": [variable("ES_OPTS", "-Xms4g")]},
        {"env": [variable("DOTNET_GCHeapHardLimit", "0x100000000")]},
        IN_MEMORY,
    ],
)
def test_a_budget_holds_the_limit(fields):
    of = running(app(**fields), volumes=[{"name": "data", "emptyDir": {"medium": "Memory", "sizeLimit": "4Gi"}}])

    assert memory(status_of(of, using(GIB), config=ASKED))[1] >= 5120


@pytest.mark.parametrize(
    ("fields", "least"),
    [
        ({"args": ["-Xmx256m", "-XX:MaxDirectMemorySize=1500m"]}, 2195),
        ({"args": ["mongod", "--wiredTigerCacheSizeGB", "1.7"]}, 2176),
        ({"command": ["sh", "-c", "java -Xmx800m -jar a.jar & java -Xmx800m -jar b.jar"]}, 2000),
        ({"args": ["-Xms900m", "-Xmx900m"], **IN_MEMORY}, 2025),
    ],
)
def test_budgets_add_up(fields, least):
    volumes = [{"name": "data", "emptyDir": {"medium": "Memory", "sizeLimit": "900Mi"}}]

    assert memory(status_of(running(app(**fields), volumes=volumes), using(200 * MIB), config=ASKED))[1] == least


def test_a_new_limit_starts_a_step_under_the_request():
    status = status_of(running(app("3Gi", limits={})), using(200 * MIB), config={"mem-limit": "request"})

    assert memory(status) == (230, 2048)


def test_a_cpu_limit_waits_for_a_cut_of_the_count():
    usage = history(WEEK, pods=3)
    usage.usage["cpu"]["app"]["web-2"] = usage.usage["cpu"]["app"]["web-2"].between(0, NOW - 2 * HOUR)

    status = status_of(running(app(cpu="900m")), usage)

    assert sized(status)[1]["cpu"] == 900
    assert "Waiting" in notes(status)


def test_a_step_does_not_take_the_count_past_its_goal():
    status = status_of(
        workload(container(cpu=2000), replicas=10), history(10 * WEEK, pods=10), COMBINED, {"max-step": "30%"}
    )

    assert (status.proposal.replicas, sized(status)[0]["cpu"]) == (10, 1400)


def test_whole_cores_that_stay_say_why():
    assert "qos: may-change" in notes(status_of(running(app()), using(GIB)))["WholeCores"]


def test_a_port_is_no_budget():
    of = running(app(env=[variable("MEMCACHED_PORT", "11211"), variable("CACHE_TTL", "86400")]))

    assert memory(status_of(of, using(GIB), config=ASKED)) == (1178, 1178)


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_a_request_that_the_program_reads_stays(resource):
    of = running(app(limits={}, env=[variable("SIZE", resourceFieldRef={"resource": f"requests.{resource}"})]))

    status = status_of(of, using(GIB))

    today = {"cpu": 1000, "memory": 6 * GIB}
    assert sized(status)[0] == {"cpu": 115, "memory": 1178 * MIB, resource: today[resource]}
    assert "SIZE" in notes(status)["LeftAlone"]


def ended(**last):
    def edit(pod):
        at = statuses.timestamp(NOW - 3 * HOUR)
        ending = {"terminated": {"finishedAt": at, **last}} if last else {}
        pod["status"]["containerStatuses"][0] |= {"restartCount": 1, "lastState": ending}

    return edit


@pytest.mark.parametrize("edit", [ended(exitCode=137, reason="Error"), ended(), ended(exitCode=3, reason="Error")])
def test_a_death_under_any_name_prevents_every_cut_of_memory(edit):
    status = status_of(running(app(limits={"memory": "6Gi"}), edit=edit), using(GIB), config=ASKED)
    later = status_of(running(app(limits={"memory": "6Gi"})), using(GIB), config=ASKED, previous=status)

    assert memory(status) == memory(later) == (6144, 6144)
    assert (sized(status)[0]["cpu"], verdict(status)) == (115, "NoObjection")
    assert "web-0" in notes(status)["Deaths"]


@pytest.mark.parametrize("edit", [ended(exitCode=0, reason="Completed"), ended(exitCode=255, reason="Unknown")])
def test_an_end_with_a_known_cause_holds_nothing(edit):
    assert memory(status_of(running(app(limits={}), edit=edit), using(GIB))) == (1178, 0)


def test_a_restart_of_a_pod_that_is_gone_counts():
    usage = having(using(GIB), RESTARTED, [1] * 30, pod="web-old")

    assert memory(status_of(running(app(limits={})), usage)) == (6144, 0)


@pytest.mark.parametrize(("counts", "since", "limit"), [([1, 2], DAY, 228), ([2] * 336, 60 * DAY, 128)])
def test_a_killed_child_is_a_kill_if_it_was_within_the_window(counts, since, limit):
    of, usage = running(app("128Mi"), since=NOW - since), having(using(20 * MIB), OOM_EVENTS, counts)

    status = status_of(of, replace(usage, oom_kills=recorded_kills(usage, of.pods, NOW - 14 * DAY)))

    assert memory(status) == (limit, limit)


def evicted(pod):
    message = "The node was low on resource: memory. Container app was using 236260Ki, request is 100Mi, has more. "
    at = statuses.timestamp(NOW)
    condition = {"type": "DisruptionTarget", "status": "True", "message": message, "lastTransitionTime": at}
    pod["status"] |= {"phase": "Succeeded", "conditions": [condition]}


def test_what_an_evicted_pod_used_counts():
    assert memory(status_of(running(app("100Mi", limits={}), edit=evicted), using(30 * MIB))) == (266, 0)


def test_an_eviction_after_a_cut_is_a_regression():
    first = status_of(running(app("1Gi", limits={})), using(87 * MIB))
    after = running(app("101Mi", "115m", limits={}), since=NOW, edit=evicted)

    [change] = followed(case(after, using(87 * MIB), previous=first), first).memory.follow_up.regressed

    assert (change.regression.reason, list(map(str, change.harmful))) == ("Evictions", ["app.requests.memory"])


def killed(report):
    at = statuses.timestamp(NOW - HOUR)
    report |= {
        "restartCount": 2,
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": at}},
    }


@pytest.mark.parametrize("usage", [using(30 * MIB), History()])
def test_a_killed_init_container_gets_more(usage):
    of = running(
        app("512Mi"),
        initContainers=[app("64Mi", name="migrate")],
        edit=lambda pod: killed(pod["status"]["initContainerStatuses"][0]),
    )

    status = status_of(of, usage)

    assert (memory(status, "migrate"), verdict(status)) == ((164, 164), "NoObjection")


def test_a_kill_has_the_limit_of_its_time():
    def resize(pod):
        killed(pod["status"]["containerStatuses"][0])
        pod["metadata"]["generation"], pod["spec"] = 2, {"containers": [app("200Mi")]}

    status = status_of(running(app("64Mi"), edit=resize), using(20 * MIB))

    assert memory(status) == (164, 164)
    assert "at 64Mi" in notes(status)["OOMKilled"]


@pytest.mark.parametrize("config", [{"cpu-max": "50m"}, {"confident-history-length": "30d"}])
def test_a_fix_is_not_held_by_another_value(config):
    of = running(
        app("512Mi", limits={"memory": "512Mi"}), edit=lambda pod: killed(pod["status"]["containerStatuses"][0])
    )

    status = status_of(of, using(400 * MIB), config=config)

    assert (sized(status)[0], verdict(status)) == ({"cpu": 1000, "memory": 615 * MIB}, "NoObjection")


def test_a_cut_is_not_held_by_a_new_sidecar():
    old, new = history(WEEK), history({"proxy": WEEK[:36]})
    usage = History({resource: {**old.usage[resource], **new.usage[resource]} for resource in old.usage})

    status = status_of(running(app(limits={}), app("1Gi", name="proxy", limits={})), usage)

    assert (sized(status)[0]["cpu"], verdict(status)) == (115, "NoObjection")
    assert sized(status, "proxy")[0] == {"cpu": 1000, "memory": GIB}


def test_a_request_is_no_proof_of_what_a_pod_can_use():
    of = workload(container(cpu=3000), autoscaler=autoscaler(25))
    usage = lived(of, daily(4, 30))

    advice = advise(COMBINED, case(of, usage, COMBINED))

    point = (
        advice.shape.reserved("cpu") * advice.autoscaler.metrics[0]["resource"]["target"]["averageUtilization"] / 1e5
    )
    assert point <= 1.25 * max(one.peak for one in usage.of("cpu", "app").values())


def test_one_replica_stays_one():
    of, usage = workload(replicas=1), history(WEEK / 100, pods=1)

    joint, formula = status_of(of, usage, COMBINED), status_of(of, usage, REPLICAS)

    assert (joint.proposal.replicas, verdict(joint)) == (1, "NoObjection")
    assert (formula.proposal.replicas, verdict(formula)) == (2, "CountIsBound")


def test_the_formula_is_shown_and_is_safe_only_within_the_evidence():
    of, usage = workload(replicas=10), history(WEEK * 7, pods=10)

    plain, stepped = status_of(of, usage, REPLICAS), status_of(of, usage, REPLICAS, {"max-step": "20%"})

    assert (plain.proposal.replicas, verdict(plain)) == (3, "Unproven")
    assert "8 would be safe" in notes(plain)["Unproven"]
    assert (stepped.proposal.replicas, verdict(stepped)) == (8, "NoObjection")


def test_fewer_pods_must_stay_within_their_memory_limit():
    load = daily(1, 3.8)
    usage = history(load, pods=10, memory=(100 + 2000 * load.reshape(-1, 12).max(axis=1) / 10) * MIB)

    status = status_of(workload(container(limits={"memory": 900 * MIB}), replicas=10), usage, REPLICAS)

    assert (status.proposal.replicas, verdict(status)) == (8, "Unproven")


def test_a_leader_gets_no_more_standbys():
    pods = {f"web-{index}": series(WEEK * (45 if index == 0 else 0.1)) for index in range(3)}

    status = status_of(workload(replicas=3), History({"cpu": {"app": pods}}), REPLICAS)

    assert (status.proposal.replicas, verdict(status)) == (19, "CountIsBound")


def test_a_count_covers_its_domains():
    of = workload(replicas=3, constraints=Constraints(spreads=(Spread(None, "zone", 1, min_domains=3),)))
    once_fewer = {f"web-{index}": series(WEEK[: -2 * DAY_STEPS if index == 2 else None]) for index in range(3)}

    status = status_of(of, History({"cpu": {"app": once_fewer}}), REPLICAS)

    assert status.proposal.replicas == 2
    assert "spread over 3 domains" in notes(status)["Unproven"]


@pytest.mark.parametrize(("seconds", "limit"), [(49, 1750), (4, 1050), (None, 2100)])
def test_a_start_still_fits_its_probes(seconds, limit):
    probed = container(cpu=2100, limits={"cpu": 2100, "memory": 512 * MIB}, start_deadline=80, shows_its_start=True)
    of = started(workload(probed), start_seconds={"app": seconds} if seconds else {})

    assert sized(status_of(of, history(WEEK)))[1]["cpu"] == limit


@pytest.mark.parametrize(
    ("app", "pod", "limit"),
    [
        ({}, {}, 400),
        ({"readinessProbe": {"exec": {"command": ["ping"]}}}, {}, 800),
        ({}, {"terminationGracePeriodSeconds": 120}, 800),
        ({}, {"containers": [{"name": "proxy", "livenessProbe": {"tcpSocket": {"port": 80}}}]}, 800),
    ],
    ids=["no deadline", "a command as its probe", "a long stop", "another container's probe"],
)
def test_a_cpu_limit_leaves_room_for_every_deadline_of_the_pod(app, pod, limit):
    own = {"name": "app", "resources": {"limits": {"cpu": "800m", "memory": "512Mi"}}, **app}
    parsed = parse_shape(pod | {"containers": [own, *pod.get("containers", ())]}).containers[0]

    assert sized(status_of(workload(parsed), history(WEEK)))[1]["cpu"] == limit


@pytest.mark.parametrize(
    ("cpu", "config", "request_", "limit"),
    [(800, {}, 800, 800), (2100, {}, 1100, 1100), (800, {"qos": "may-change"}, 115, 800)],
)
def test_a_container_that_was_ever_throttled_keeps_a_core(cpu, config, request_, limit):
    of, lived_ = workload(container(cpu=cpu, limits={"cpu": cpu, "memory": 512 * MIB})), history(WEEK)
    once = replace(lived_, symptoms={EVER_THROTTLED: {"app": {"web-0": series(np.full(5, 250.0))}}})

    requests, limits = sized(status_of(of, once, config=config))

    assert (requests["cpu"], limits.get("cpu")) == (request_, limit)


@pytest.mark.parametrize(
    ("steps", "throttled_steps", "is_held_back"), [(60, 2, False), (3, 1, False), (60, 12, True), (3, 3, True)]
)
def test_a_throttled_start_is_not_throttled_work(steps, throttled_steps, is_held_back):
    """For a day, each pod is replaced after so many steps."""
    of, usual = workload(container(cpu=200, limits={"cpu": 200})), history(WEEK / 10)

    def pods(during, after):
        one = series(np.where(np.arange(steps) < throttled_steps, during, after))
        return {f"web-{age}": replace(one, start=one.start - age * one.step) for age in range(0, DAY_STEPS, steps)}

    cpu = {"app": {"web-old": series(WEEK / 20), **pods(0.12, 0.01)}}
    symptoms = {THROTTLED_PERIODS: {"app": pods(6, np.nan)}, CPU_PERIODS: {"app": pods(10, 10)}}
    requests, limits = sized(status_of(of, replace(usual, usage={**usual.usage, "cpu": cpu}, symptoms=symptoms)))

    assert (requests["cpu"] >= 200, limits["cpu"]) == (is_held_back, 400 if is_held_back else 200)


@pytest.mark.parametrize(("deadline", "cpu"), [(None, 115), (200, 800), (30, 1000)])
def test_a_cpu_request_leaves_the_start_within_its_probes_on_a_busy_node(deadline, cpu):
    starts = series(np.concatenate([[0.5], np.full(4 * DAY_STEPS, 0.1)]))
    of, usual = workload(container(cpu=1000, start_deadline=deadline)), history(WEEK)
    lived_ = replace(usual, usage={**usual.usage, "cpu": {"app": {"web-0": series(WEEK / 2), "web-1": starts}}})

    assert sized(status_of(of, lived_))[0]["cpu"] == cpu


def test_a_startup_probe_on_a_port_does_not_hold_off_the_liveness_probe():
    probes = {"startupProbe": {"tcpSocket": {"port": 80}, "failureThreshold": 31}, "livenessProbe": {"httpGet": {}}}
    sidecar = {"name": "proxy", "restartPolicy": "Always"}
    shape = parse_shape({"initContainers": [sidecar], "containers": [{"name": "app", **probes}]})

    assert [one.start_deadline for one in shape.containers] == [20, 20]


def test_the_missing_half_of_a_merge_is_proposed():
    of, load = workload(container(cpu=2000), autoscaler=autoscaler(25)), daily(1, 5)
    first = status_of(of, lived(of, load))
    half = replace(of, template=advise(RESOURCE, case(of, lived(of, load))).shape)

    advice = advise(RESOURCE, followed(case(half, lived(half, load), previous=first), first))

    after = merged(half, advice)
    target = after.autoscaler.metrics[0]["resource"]["target"]["averageUtilization"]
    assert target == 75 or target * after.shape.reserved("cpu") / 100 == pytest.approx(500, rel=0.03)
    assert "HalfMerged" in [note.reason for note in advice.plan.notes]


def test_a_paused_autoscaler_leaves_a_fixed_count():
    of, load = workload(replicas=3, autoscaler=autoscaler(50, 3)), daily(1, 6)
    paused = replace(of, autoscaler=replace(of.autoscaler, is_paused=True))

    status = status_of(paused, lived(of, load), COMBINED)

    assert status.proposal.effective_hpa is None
    assert sized(status)[0]["cpu"] >= 2000


def test_competing_autoscalers_are_left_alone():
    of = workload(autoscaler=replace(autoscaler(), rivals=("other",)))

    status = status_of(of, history(WEEK), COMBINED)

    assert (sized(status)[0]["cpu"], status.proposal.effective_hpa) == (1000, None)
    assert "web and other" in notes(status)["LeftAlone"]


def test_a_scaled_object_gets_only_what_keda_takes():
    load = np.tile(np.where(np.arange(DAY_STEPS) // 12 == 9, 30.0, 0.5), 14)
    of = workload(autoscaler=autoscaler(60))
    keda = replace(of, autoscaler=replace(of.autoscaler, has_formula=True, idle_replicas=1))
    config = {"schedule": True, "default-min-replicas": 1}

    plain, proposed = (status_of(one, lived(of, load), COMBINED, config).proposal.effective_hpa for one in (of, keda))

    assert plain.crons
    assert proposed.crons is None
    assert proposed.min_replicas >= 2


def test_placeholders_are_left_alone():
    with pytest.raises(NoAdviceError, match="hold room free"):
        status_of(running(app(image="registry.k8s.io/pause:3.10"), priority=-10), using(MIB))


def test_what_an_addon_resizer_sets_is_left_to_it():
    nanny = app("64Mi", name="nanny", command=["/pod_nanny", "--cpu=40m", "--container=app"])

    status = status_of(running(app(), nanny), history({"app": WEEK, "nanny": WEEK}))

    assert [one.container_name for one in status.proposal.containers] == ["nanny"]
    assert "left to nanny" in notes(status)["LeftAlone"]


def test_a_vpa_that_only_advises_holds_the_bounds_of_the_user():
    policy = VpaPolicy(min_allowed={"cpu": 400}, max_allowed={"memory": 200 * MIB})
    policies = Policies(vpas={workload().key: [Vpa("web", workload().key, is_active=False, policies={"*": policy})]})

    status = status_of(workload(), history(WEEK), policies=policies)

    assert (sized(status)[0], verdict(status)) == ({"cpu": 400, "memory": 200 * MIB}, "CapUnderNeed")


def test_a_stuck_resize_is_reported():
    stuck = {"type": "PodResizeInProgress", "status": "True", "reason": "Error", "message": "below current usage"}

    status = status_of(running(app(), edit=lambda pod: pod["status"]["conditions"].append(stuck)), using(GIB))

    assert "below current usage" in notes(status)["ResizeStuck"]


def test_a_rate_that_its_node_could_not_run_is_dropped():
    load = WEEK * 2
    load[np.arange(len(load)) % 80 < 4] = 138
    of = running(app(limits={}), nodeName="small")

    status = status_of(of, history(load), nodes={"small": Node("small", {}, {"cpu": 8000})})

    assert sized(status)[0]["cpu"] == 230
