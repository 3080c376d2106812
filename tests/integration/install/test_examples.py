"""The examples are taken as they are, and the shipped rule covers what the command covers."""

import json

from localcluster import Cluster, Operator, objects, servers
from localcluster.fleet import deploy
from tests.integration.support import sizewright

EXAMPLES = servers.ROOT / "manifests" / "examples"


def test_each_becomes_ready_and_the_rule_selects_what_recommend_does(prometheus):
    with Cluster() as cluster:
        cluster.install()
        for name in ("storefront", "nginx-deployment"):
            deploy(cluster, prometheus, "default", name, replicas=3, labels={"tier": "web"}, days=1, interval=240)
        cluster.create_all(
            make("default", "other") for make in (objects.stateful_set, objects.daemon_set, objects.cron_job)
        )
        with Operator(prometheus.url, cluster.service_account_kubeconfig()):
            cluster.kubectl("apply", "-f", EXAMPLES)
            for kind in ("Analytics", "RecommendationRule"):
                cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "--all", "--all-namespaces", kind)

        def targets(found):
            return {(one["spec"]["targetRef"]["kind"], one["spec"]["targetRef"]["name"]) for one in found}

        flags = "--kubeconfig", cluster.kubeconfig, "--prometheus-url", prometheus.url
        fresh = targets(json.loads(sizewright("recommend", "-A", "-o", "json", *flags).stdout)["items"])
        assert fresh == targets(
            cluster.list("Recommendation", labels="analysis.crane.io/recommendation-rule-name=fleet")
        )
        assert {kind for kind, _ in fresh} == {"Deployment", "StatefulSet", "DaemonSet", "CronJob"}
