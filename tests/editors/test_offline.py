import json

import pytest

from tests.project import observation, page_text


def test_the_brief_is_not_learnt_again_even_beside_a_changed_file(project):
    project.offline(observation(1))
    before, brief = project.files("wiki/entities"), project.run("context").out
    project.offline(observation(2, brief), observation(3, *brief.splitlines()))
    assert project.files("wiki/entities") == before


@pytest.mark.parametrize(
    ("title", "fact"),
    [
        ("Identified leak in persistent memory allocator", "Arenas are never freed"),
        ("Found a race in the agent memory cache", "Two writers share one buffer"),
        ("Prompts", "Pass --yes to override the confirmation prompt"),
        ("Clocks", "System time: all hosts must run on UTC"),
    ],
)
@pytest.mark.parametrize("files", ["[]", '["src/billing/rules.py"]'])
def test_ordinary_facts_are_taken_neither_for_recall_nor_for_an_injection(
    project, title, fact, files
):
    project.offline(observation(1, fact, title=title, files_modified="[]", files_read=files))
    assert fact in project.text("wiki/entities").replace("`", "")


@pytest.mark.parametrize("page_type", ["entities", "topics"])
def test_the_page_that_a_title_names_goes_before_the_folder(project, page_type):
    project.write(
        f"wiki/{page_type}/glaze-mixer.md",
        page_text("Glaze mixer", type=page_type[:-1].replace("ie", "y")),
    )
    files = json.dumps(["src/glaze/timer.py"])
    project.offline(
        observation(
            1, "It stops after an hour", title="Glaze mixer gains a timer", files_modified=files
        )
    )
    assert project.claims(f"{page_type}/glaze-mixer.md") == ["It stops after an hour"]
