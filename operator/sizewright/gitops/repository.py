"""`--edit`: changes the user's own files. A container gets all of its advice, or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from sizewright.domain.change import Change
from sizewright.gitops.drafts import Drafts, Edits, Refusals
from sizewright.gitops.exports import Export, ExportPlan, LeftOut
from sizewright.gitops.helm.releases import HelmChoice
from sizewright.gitops.helm.renderings import Renderings
from sizewright.gitops.helm.store import Charts, charts_under
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.locator import Locator
from sizewright.gitops.manifests import Files, shown
from sizewright.gitops.markers import Markers
from sizewright.gitops.places import Settings, UneditableError
from sizewright.gitops.remotes import ElsewhereError, Remotes
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.scope import Scope
from sizewright.gitops.sites import Placement, Site
from sizewright.gitops.survey import SiteFinder
from sizewright.gitops.updates import Update
from sizewright.gitops.workspace import Workspace

_Wanted = dict[Site, dict[int, Settings]]
# What each site has made of a set of workloads.
_Known = dict[tuple[Site, frozenset[int]], Placement]


@dataclass(frozen=True)
class Repository:
    root: Path
    helm: HelmChoice
    scope: Scope
    # Told how many builds are done, and how many there are.
    progress: Callable[[int, int], None]
    needs_complete_input: ClassVar[bool] = False

    def place(self, plans: Sequence[ExportPlan]) -> list[tuple[ExportPlan, list[Update]]]:
        if not (exports := [one for plan in plans for one in plan.exports]):
            return [(plan, []) for plan in plans]
        files = Files(self.root, self.scope)
        with TemporaryDirectory(prefix="sizewright-") as directory:
            sandbox, settings = Sandbox(Path(directory)), self.scope.settings
            copies = (one for name in settings.charts for one in charts_under(self.scope.base / name))
            labels = (one.release.chart for one in exports if one.release and one.release.chart)
            directories = [*self.helm.charts, *copies, *sorted(files.chart_directories)]
            charts = Charts(directories, sandbox, pulls=self.helm.pulls, labels=labels)
            work = Workspace(Drafts(files), sandbox, charts, Remotes(files.top, settings.urls))
            survey = SiteFinder(work, self.progress)
            renderings = Renderings(work, survey.all_sites, self.helm)
            markers = Markers(work.drafts, [*survey.sources, *filter(None, map(files.read, self.helm.values))])
            placed = [self._place(plan, work, survey, renderings, markers, {}) for plan in plans]
        missing = (
            [f"Charts that are not at hand: {'; '.join(dict.fromkeys(map(str, charts.missing)))}"]
            if charts.missing
            else []
        )
        notes = [*files.unread, *survey.notes, *renderings.releases.notes, *missing]
        return [(replace(plan, asides=notes), updates) for plan, updates in placed]

    def _place(
        self,
        plan: ExportPlan,
        work: Workspace,
        survey: SiteFinder,
        renderings: Renderings,
        markers: Markers,
        known: _Known,
    ) -> tuple[ExportPlan, list[Update]]:
        exports, wanted, errors = _locate(plan, Locator(survey, renderings, markers, plan), renderings)
        refused = {key: str(error) for key, error in errors.items()}
        contents, outcome = self._settle(wanted, refused, work.drafts, known)
        # A container without a place of its own, such as the proxy of a mesh, must not hold up the others.
        lesser = {
            key: rest
            for key, why in refused.items()
            if (rest := plan.exports[key].without(outcome.placeless.get(key) or exports[key].change.proxies, why))
        }
        if lesser:
            plan = replace(plan, exports=[lesser.get(key, one) for key, one in enumerate(plan.exports)])
            known = {at: one for at, one in known.items() if at[1].isdisjoint(lesser)}
            return self._place(plan, work, survey, renderings, markers, known)
        sources = {path: work.files.read(path) if path.exists() else None for path in sorted(contents)}
        updates = [
            Update(shown(path), source.content if source else None, contents[path]) for path, source in sources.items()
        ]
        left_out = [
            LeftOut(exports[key].advice, why, is_elsewhere=isinstance(errors.get(key), ElsewhereError))
            for key, why in sorted(refused.items())
        ]
        exports = [
            replace(one, also=tuple(outcome.also.get(key, ())), files=tuple(map(shown, outcome.edits.get(key, ()))))
            for key, one in enumerate(exports)
            if key not in refused
        ]
        overridden = (
            note
            for site, own in wanted.items()
            if isinstance(site, Overlay)
            for note in site.overridden({key: own[key] for key in own.keys() - refused})
        )
        notes = [*plan.notes, *survey.outside_readers(sources), *overridden]
        plan = replace(plan, exports=exports, left_out=[*plan.left_out, *left_out], notes=notes)
        return plan, [one for one in updates if one.before != one.after]

    def _settle(
        self, wanted: _Wanted, refused: Refusals, drafts: Drafts, known: _Known
    ) -> tuple[dict[Path, bytes], Placement]:
        """What one site refuses is taken out of all the others, until the rest holds."""
        placeless: dict[int, set[str]] = {}
        # A release comes before the site that holds its values.
        sites = sorted(
            dict.fromkeys([*wanted, *(site.holder for site in wanted if site.holder)]),
            key=lambda site: site.holder is None,
        )
        while True:
            before, asked = len(refused), {site: dict(wanted.get(site, {})) for site in sites}
            edits: dict[int, Edits] = {}
            also: dict[int, list[str]] = {}
            for done, site in enumerate(sites):
                self.progress(done, len(sites))
                if not (own := {key: settings for key, settings in asked[site].items() if key not in refused}):
                    continue
                if (site, frozenset(own)) not in known:
                    known[site, frozenset(own)] = placement = site.place(own)
                    known[site, frozenset(own.keys() - placement.refused.keys())] = placement
                placement = known[site, frozenset(own)]
                refused |= placement.refused
                placeless |= placement.placeless
                for key in (key for key in own if key not in refused):
                    also.setdefault(key, []).extend(placement.also.get(key, ()))
                    if site.holder and placement.passed_on[key]:
                        asked[site.holder][key] = asked[site.holder].get(key, {}) | placement.passed_on[key]
                    for path, settings in placement.edits.get(key, {}).items():
                        edits.setdefault(key, {}).setdefault(path, {}).update(settings)
            if len(refused) == before:
                contents, failed = drafts.contents(dict(sorted(edits.items())))
                if not failed:
                    return contents, Placement(edits, placeless=placeless, also=also)
                refused |= failed


def _locate(
    plan: ExportPlan, locator: Locator, renderings: Renderings
) -> tuple[list[Export], _Wanted, dict[int, UneditableError]]:
    wanted: _Wanted = {}
    exports, refused = list(plan.exports), dict[int, UneditableError]()
    for key, export in enumerate(plan.exports):
        try:
            exports[key], located = locator.settings(export)
            for site, settings in located.items():
                wanted.setdefault(site, {})[key] = settings
        except UneditableError as error:
            refused[key] = error
    others = (*(one.advice for one in plan.left_out), *plan.untouched)
    waiting = (Export(one, Change(one.spec.target_ref)) for one in others)
    for file, releases in renderings.values_files([*plan.exports, *waiting]).items():
        names = " and ".join(sorted(f"{one.spec.namespace}/{one.spec.name}" for one in releases))
        why = (
            f"{shown(file)} would serve the releases {names}; choose one with --namespace or --release, and its file "
            "with --values"
        )
        refused |= {
            key: UneditableError(why) for release in releases if len(releases) > 1 for key in wanted.get(release, ())
        }
    return exports, wanted, refused
