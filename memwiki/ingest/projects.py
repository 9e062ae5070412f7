"""File each observation under its repository's name, and no namesake's."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from memwiki.errors import Notify
from memwiki.git.folders import main_worktree
from memwiki.git.identity import identity_of
from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.privacy.redactor import Redactor
from memwiki.sources.namesakes import Namesakes
from memwiki.sources.observation import Observation, Row
from memwiki.sources.redaction import as_a_name
from memwiki.sources.scope import Scope
from memwiki.store.project_names import ProjectNames
from memwiki.text.prose import counted
from memwiki.wiki.projects import UNKNOWN, spelt_alike, tagged


def without_namesakes(
    index: Index, new: list[Observation], scope: Scope, namesakes: Namesakes, notify: Notify
) -> list[Observation]:
    """Their keys never reach the ledger, so each run scans all and sees sessions whole."""
    ids = {o.session_ids for o in new if isinstance(o, Row) and scope.is_ours(o.home_project)}
    sessions = {session[0] for session in ids if not lookup.session_page(index, session)}
    if not sessions:
        return new
    top = index.workspace.top
    ours = identity_of(main_worktree(top))
    here = ours._replace(place=str(top))  # the files of a bare repository are in its worktrees
    origins = namesakes.origins(ProjectNames().identities(), here)
    theirs, unsure, others = set[str](), set[str](), set[str]()
    for session in sessions & origins.keys():
        named, shown = origins[session]
        foreign = {o for o in named if o.place not in (here.place, ours.place)}
        foreign = {o for o in foreign if not o.is_same_repository(ours) and Path(o.place).is_dir()}
        if foreign and foreign.issuperset(shown):
            (theirs if shown else unsure).add(session)
            others |= {one.place for one in foreign}
    places = ", ".join(sorted(others))
    if theirs:
        notify(f"Leaving out {counted(len(theirs), 'session')} of the namesake {places}.")
    if unsure:
        notify(
            f"{places} has the same name, and no file path tells who owns "
            f"{counted(len(unsure), 'session')}, taken here as this repository's. "
            "Renaming one of the folders ends the doubt."
        )
    return [one for one in new if one.session not in theirs]


def under_one_name(index: Index, new: list[Observation]) -> list[Observation]:
    """In a project's wiki, all of its names stand for the one that its pages have."""
    if not new:
        return new
    names, page = index.workspace.project_names, lookup.project_page(index, index.workspace.project)
    own, in_use = set(map(spelt_alike, names)), lookup.projects(index)
    name = next((name for name in names if name in in_use), names[0])
    name = page.title if page and spelt_alike(page.title) in own else name
    return [replace(o, merged_into=name) if spelt_alike(o.home_project) in own else o for o in new]


def projects_of_rows(index: Index, namesakes: Namesakes, notify: Notify) -> dict[str, str]:
    """For the global wiki, by session. One of no known repository keeps its folder's name."""
    if not namesakes.folders:
        return {}
    names, projects, unsure = ProjectNames(may_write=index.may_write), {}, []
    known = names.identities()
    # What is known of a folder's earlier tenant must not take its entry back.
    name_of = cache(lambda one: names.name_of(one) if one in known else names.take(one))
    for session, (named, shown) in namesakes.origins(known).items():
        found = set(map(name_of, shown or named))
        if len(found) == 1:
            projects[session] = found.pop()
        elif found and (page := lookup.session_page(index, [session])):
            projects[session] = page.project
        elif found:
            projects[session] = tagged(namesakes.folders[session], UNKNOWN)
            unsure.append(session)
    if unsure:
        listed = ", ".join(sorted({f"“{projects[session]}”" for session in unsure}))
        notify(
            f"No file path tells which of several repositories of one name owns "
            f"{counted(len(unsure), 'session')}. Filed under {listed}, which only --global reads."
        )
    return projects


def under_their_names(
    new: list[Observation], projects: Mapping[str, str], redactor: Redactor
) -> list[Observation]:
    """`projects` has the names for rows, by session. A turn got its own when it was captured."""
    clean = {name: as_a_name(redactor.observed(name, "")) for name in set(projects.values())}
    return [
        replace(one, merged_into=clean[projects[one.session]])
        if isinstance(one, Row) and one.session in projects
        else one
        for one in new
    ]


def misfiled_pages(index: Index, projects: Mapping[str, str]) -> dict[str, str]:
    """Sessions' pages that have their folder's name, which is now a namesake's, with their own."""
    names = ProjectNames()
    lost = {name: names.lost_to_namesakes(name) for name in set(projects.values())}
    return {
        page.path: name
        for session, name in projects.items()
        if lost[name]
        for page in lookup.session_pages(index, [session])
        if page.project in lost[name] and not page.problem
    }
