"""What all parts of one export work with."""

from dataclasses import dataclass

from sizewright.gitops.drafts import Drafts
from sizewright.gitops.helm.store import Charts
from sizewright.gitops.manifests import Files
from sizewright.gitops.remotes import Remotes
from sizewright.gitops.sandbox import Sandbox


@dataclass(frozen=True)
class Workspace:
    drafts: Drafts
    sandbox: Sandbox
    charts: Charts
    remotes: Remotes

    @property
    def files(self) -> Files:
        return self.drafts.files
