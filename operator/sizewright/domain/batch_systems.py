"""The systems that start pods without a lasting owner: their labels, and where each takes its requests from."""

from collections.abc import Mapping
from typing import NamedTuple


class BatchSystem(NamedTuple):
    name: str
    # One of these is on each of its pods.
    marks: tuple[str, ...]
    # The labels that stay the same from run to run. The first set that a pod has is the best.
    groupings: tuple[tuple[str, ...], ...]
    setting: str
    # It sets the memory request and its limit from one number.
    ties_memory: bool = False
    how_to_label: str = "Label them alike"


SYSTEMS = (
    BatchSystem(
        "Spark",
        ("spark-role", "spark-app-name"),
        (
            ("sparkoperator.k8s.io/scheduled-app-name", "spark-role"),
            ("spark-app-name", "spark-role"),
            ("sparkoperator.k8s.io/app-name", "spark-role"),
            ("spark-role",),
        ),
        "Spark takes the CPU request from spark.kubernetes.ROLE.request.cores, and both the memory request and its "
        "limit from spark.ROLE.memory plus spark.ROLE.memoryOverhead",
        ties_memory=True,
    ),
    BatchSystem(
        "Airflow",
        ("dag_id", "task_id"),
        (("dag_id", "task_id"),),
        "Airflow takes them from the task's container_resources, or from pod_override in its executor_config",
    ),
    BatchSystem(
        "Argo Workflows",
        ("workflows.argoproj.io/workflow", "workflows.argoproj.io/workflow-template"),
        (("workflows.argoproj.io/workflow-template",), ("workflows.argoproj.io/cron-workflow",)),
        "Argo Workflows takes those of container main from the step's template, and those of wait and init from "
        "executor.resources in the controller's ConfigMap",
        how_to_label="Label them alike with the workflow's spec.podMetadata",
    ),
    BatchSystem(
        "Tekton",
        ("tekton.dev/taskRun", "tekton.dev/task", "tekton.dev/pipelineTask"),
        (("tekton.dev/pipeline", "tekton.dev/pipelineTask"), ("tekton.dev/task",)),
        "Tekton takes those of container step-NAME from computeResources of the step NAME in the Task",
    ),
    BatchSystem(
        "GitHub runner",
        ("actions.github.com/scale-set-name",),
        (("actions.github.com/scale-set-name",),),
        "the runner scale set takes them from template.spec.containers in its Helm values",
    ),
    BatchSystem(
        "GitLab runner",
        ("project.runner.gitlab.com/name", "project.runner.gitlab.com/id"),
        (("project.runner.gitlab.com/name",), ("project.runner.gitlab.com/id",)),
        "GitLab takes those of container build from cpu_request and memory_request in [runners.kubernetes], or from "
        "the job's KUBERNETES_CPU_REQUEST and KUBERNETES_MEMORY_REQUEST, and those of helper from helper_cpu_request "
        "and helper_memory_request",
    ),
)
_USUAL_LABELS = (("app.kubernetes.io/name",), ("app",), ("k8s-app",), ("component",), ("run",))


def system_of(labels: Mapping[str, str]) -> BatchSystem | None:
    return next((one for one in SYSTEMS if any(mark in labels for mark in one.marks)), None)


def best_grouping(labels: Mapping[str, str]) -> tuple[str, ...]:
    """Empty where the pod has no label that is known to outlast its run."""
    choices = (*(system.groupings if (system := system_of(labels)) else ()), *_USUAL_LABELS)
    return next((keys for keys in choices if all(map(labels.get, keys))), ())


def setting_of(labels: Mapping[str, str]) -> str:
    if system := system_of(labels):
        return system.setting.replace("ROLE", "driver" if labels.get("spark-role") == "driver" else "executor")
    return "set them in whatever starts these pods"
