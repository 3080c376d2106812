"""`--edit`: changes the user's own files. A workload gets all of its advice, or none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from sizewright.domain.change import Change
from sizewright.gitops.drafts import Drafts, Edits, Refusals
from sizewright.gitops.exports import Export, ExportPlan, LeftOut
from sizewright.gitops.helm.releases import HelmChoice
from sizewright.gitops.helm.renderings import Renderings
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.locator import Locator
from sizewright.gitops.manifests import Files, shown
from sizewright.gitops.markers import Markers
from sizewright.gitops.places import Settings, UneditableError
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Placement, Site
from sizewright.gitops.survey import SiteFinder
from sizewright.gitops.updates import Update

_Wanted = dict[Site, dict[int, Settings]]


@dataclass(frozen=True)
class Repository:
    root: Path
    helm: HelmChoice
    # Told how many builds are done, and how many there are.
    progress: Callable[[int, int], None]
    needs_complete_input: ClassVar[bool] = False

    def place(self, plan: ExportPlan) -> tuple[ExportPlan, list[Update]]:
        if not plan.exports:
            return plan, []
        drafts = Drafts(files := Files(self.root))
        with TemporaryDirectory(prefix="sizewright-") as directory:
            sandbox = Sandbox(Path(directory))
            survey = SiteFinder(drafts, sandbox, self.progress)
            renderings = Renderings(survey.sites, self.helm, drafts, sandbox)
            markers = Markers(drafts, [*survey.sources, *filter(None, map(files.read, self.helm.values))])
            wanted, refused = _locate(plan, Locator(survey, renderings, markers, plan), renderings)
            contents = self._settle(wanted, refused, drafts)
        sources = {path: files.read(path) if path.exists() else None for path in sorted(contents)}
        updates = [
            Update(shown(path), source.content if source else None, contents[path]) for path, source in sources.items()
        ]
        left_out = [*plan.left_out, *(LeftOut(plan.exports[key].advice, why) for key, why in sorted(refused.items()))]
        exports = [one for key, one in enumerate(plan.exports) if key not in refused]
        overridden = (
            note
            for site, own in wanted.items()
            if isinstance(site, Overlay)
            for note in site.overridden({key: own[key] for key in own.keys() - refused})
        )
        notes = [*plan.notes, *survey.outside_readers(sources), *overridden, *files.unread, *survey.notes]
        return replace(plan, exports=exports, left_out=left_out, notes=notes), [
            one for one in updates if one.before != one.after
        ]

    def _settle(self, wanted: _Wanted, refused: Refusals, drafts: Drafts) -> dict[Path, bytes]:
        """What one site refuses is taken out of all the others, until the rest holds."""
        known: dict[tuple[Site, frozenset[int]], Placement] = {}
        # A release comes before the site that holds its values.
        sites = sorted(
            dict.fromkeys([*wanted, *(site.holder for site in wanted if site.holder)]),
            key=lambda site: site.holder is None,
        )
        while True:
            before, asked = len(refused), {site: dict(wanted.get(site, {})) for site in sites}
            edits: dict[int, Edits] = {}
            for done, site in enumerate(sites):
                self.progress(done, len(sites))
                if not (own := {key: settings for key, settings in asked[site].items() if key not in refused}):
                    continue
                if (site, frozenset(own)) not in known:
                    known[site, frozenset(own)] = placement = site.place(own)
                    known[site, frozenset(own.keys() - placement.refused.keys())] = placement
                placement = known[site, frozenset(own)]
                refused |= placement.refused
                for key in (key for key in own if key not in refused):
                    if site.holder and placement.passed_on[key]:
                        asked[site.holder][key] = asked[site.holder].get(key, {}) | placement.passed_on[key]
                    for path, settings in placement.edits.get(key, {}).items():
                        edits.setdefault(key, {}).setdefault(path, {}).update(settings)
            if len(refused) == before:
                contents, failed = drafts.contents(dict(sorted(edits.items())))
                if not failed:
                    return contents
                refused |= failed


def _locate(plan: ExportPlan, locator: Locator, renderings: Renderings) -> tuple[_Wanted, Refusals]:
    wanted: _Wanted = {}
    refused: Refusals = {}
    for key, export in enumerate(plan.exports):
        try:
            for site, settings in locator.settings(export).items():
                wanted.setdefault(site, {})[key] = settings
        except UneditableError as error:
            refused[key] = str(error)
    others = (*(one.advice for one in plan.left_out), *plan.untouched)
    waiting = (Export(one, Change(one.spec.target_ref)) for one in others)
    for file, releases in renderings.values_files([*plan.exports, *waiting]).items():
        names = " and ".join(sorted(f"{one.spec.namespace}/{one.spec.name}" for one in releases))
        why = (
            f"{shown(file)} would serve the releases {names}; choose one with --namespace or --release, and its file "
            "with --values"
        )
        refused |= {key: why for release in releases if len(releases) > 1 for key in wanted.get(release, ())}
    return wanted, refused
