"""A real kubelet for `localcluster`. It and its container runtime run only inside a QEMU guest."""

from localcluster.node.node import Node

__all__ = ["Node"]
