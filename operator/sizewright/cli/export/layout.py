"""The names of a component's files, and the mark by which an export knows its own."""

import re

from sizewright.model.api import TargetRef, short_hash

MARK = "# Written by `sizewright export`, which replaces or removes this file.\n"
KUSTOMIZATION = "kustomization.yaml"
PATCH, SIDECARS, HPA_PATCH, HPA_V1_PATCH, AUTOSCALER = "patch", "sidecars", "hpa-patch", "hpa-v1-patch", "autoscaler"


def file_name(ref: TargetRef, role: str) -> str:
    parts = (ref.namespace, ref.kind.lower(), ref.name)
    stem = "_".join(re.sub(r"[^a-z0-9.-]", "-", part).strip(".-") for part in parts)
    # The hash keeps names apart that differ only in what is dropped here.
    if stem != "_".join(parts) or len(stem) > 120 or ref.group not in ("apps", "batch"):
        stem = f"{stem[:120]}_{short_hash(ref.identity)}"
    return f"{stem}.{role}.yaml"


def is_marked(content: bytes) -> bool:
    # Git may have changed the line ends.
    return content.startswith(MARK.rstrip().encode())
