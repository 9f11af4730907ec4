"""MkDocs hooks: the README as home page, a reference from the docstrings, and typeset formulas."""

import html
import re
from pathlib import Path

import griffe
from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
PACKAGE = griffe.load("pllay_ref", search_paths=[ROOT])
API = {
    "pllay_ref": [PACKAGE],
    **{
        name: [PACKAGE[name]]
        for name in ["nn", "oracle", "strategies", "sklearn", "plot", "literal"]
    },
    "experiments": [
        PACKAGE[f"experiments{part}"] for part in ("", ".own_data", ".sweeps", ".summary")
    ],
    "frameworks": [PACKAGE["frameworks"][name] for name in ("torch", "jax", "tensorflow")],
}
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def public(module):
    """The paths of a module's public classes and functions, in alphabetical order."""
    for name in sorted(map(str, module.exports or module.members), key=str.lower):
        member = module.members.get(name)
        if member is None or name[0] == "_" or (member.is_alias and not module.exports):
            continue
        if member.is_class or member.is_function:
            yield f"{module.path}.{name}"


def on_files(files, config):
    pages = {"index.md": (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")}
    for name, modules in API.items():
        options = f"\n    options: {{show_root_full_path: {len(modules) > 1}}}"
        entries = [f"::: {path}{options}" for module in modules for path in public(module)]
        pages[f"api/{name}.md"] = "\n\n".join([f"# {name}", *entries])
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown, page, **_):
    """In the list of names, each leads to its docstring."""
    if page.file.src_uri != "reference.md":
        return markdown
    known = {path for modules in API.values() for module in modules for path in public(module)}

    def link(match):
        path = f"pllay_ref.{match[1]}"
        if match[1] in API:
            return f"[{match[0]}](api/{match[1]}.md)"
        return f"[{match[0]}][{path}]" if path in known else match[0]

    return re.sub(r"`([\w.]+)`", link, markdown)


def on_page_content(content, **_):
    """Browsers typeset MathML themselves, so the site needs no script and no network."""

    def typeset(match):
        tag, formula = match[1], html.unescape(match[2])
        return convert(formula) if tag == "span" else f"<p>{convert(formula, display='block')}</p>"

    return FORMULA.sub(typeset, content)
