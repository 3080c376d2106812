"""A workload whose advice is merged through its manifest, in a time that the test moves."""

import time
from dataclasses import dataclass

import orjson
import yaml

from localcluster import objects
from localcluster.life import Life
from localcluster.series import DAY, MiB
from tests.integration import support

DAILY = {"completionStrategyType": "Periodical", "periodSeconds": DAY}
BEFORE = {"requests": {"cpu": "2", "memory": "8Gi"}, "limits": {"memory": "8Gi"}}
USAGE = {"cpu": 0.2, "memory": 900 * MiB}


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def statuses(self):
        return {one["spec"]["targetRef"]["name"]: one["status"] for one in orjson.loads(self.out)["items"]}


class Merging:
    """It has run for five days at the site's time."""

    def __init__(self, site, directory, command, name="db", resources=BEFORE):
        self.site, self.name, self.command, self.file = site, name, command, directory / f"{name}.yaml"
        container = objects.container() | {"resources": resources}
        self.file.write_text(
            yaml.safe_dump(objects.deployment(site.namespace, name, replicas=3, containers=[container]))
        )
        self.create(site.clock() - 5 * DAY)
        self.life.live(site.clock(), **USAGE)

    def create(self, since):
        self.site.cluster.kubectl("apply", "-f", self.file)
        stored = self.site.cluster.get("Deployment", self.name, self.site.namespace)
        self.life = Life(self.site.cluster, self.site.prometheus, stored)
        self.life.roll_out(since)

    @property
    def resources(self):
        return yaml.safe_load(self.file.read_text())["spec"]["template"]["spec"]["containers"][0]["resources"]

    @property
    def record(self):
        return self.site.cluster.get("WorkloadRecord", f"deployment.{self.name}", self.site.namespace)

    def merge(self, *flags):
        exported = self.command("export", "--edit", self.file, *flags)
        assert not exported.code, exported.err
        self.site.cluster.kubectl("apply", "-f", self.file)
        self.life.roll_out(self.site.clock())
        return self.resources

    def wait(self, seconds, **usage):
        self.site.advance(seconds)
        self.life.live(self.site.clock(), **USAGE | usage)

    def later(self, seconds, name="test", **usage):
        """By a reconciler that remembers nothing."""
        self.wait(seconds, **usage)
        self.site.use(self.site.prometheus)
        self.site.rerun(name)
        return self.site.advice(self.name, name)

    def fresh(self, *flags, **options):
        printed = self.command(
            "recommend", "-o", "json", "--prometheus-url", self.site.prometheus.url, *flags, **options
        )
        return printed.statuses[self.name]

    def cut_kill_and_revert(self):
        cut = self.merge()
        self.later(DAY // 2)
        self.life.kill(min(self.site.clock(), time.time()))
        assert support.condition(self.later(3600), "Regressed")["status"] == "True"
        assert self.merge("--revert") == BEFORE
        self.later(3600)
        return cut
