"""The examples in the README and the docs run, and the links between the pages lead somewhere."""

import re
from pathlib import Path

import pytest

import pllay_ref

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for framework in re.findall(r"^(?:import|from) (torch|jax|tensorflow)\b", text, re.MULTILINE):
        pytest.importorskip(framework)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "example"}
    for example in EXAMPLE.finditer(text):
        blank = "\n" * text.count("\n", 0, example.start(1))  # tracebacks give the page's lines
        exec(compile(blank + example[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_list_of_names_is_whole():
    listing = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in pllay_ref.__all__ if f"`{name}`" not in listing] == ["__version__"]
