"""The lessons, executed, with each project's contract and brief, as a site that needs no network."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import nbformat
from markupsafe import Markup

from rlbase.errors import GraderError, UsageError
from rlbase.files import write_atomically
from rlgrade.course import projects
from rlgrade.gradebook.pages import Pages

CELL_SECONDS = 600


def build_site(course: Path, out: Path) -> Path:
    """Run every lesson, write the site to `out`, and return the path of its index page.

    The site mirrors the course's folders, so a relative link needs only another suffix.
    """
    if not all(map(find_spec, ("nbconvert", "ipykernel", "latex2mathml"))):
        raise UsageError("The site needs nbconvert, ipykernel and latex2mathml. Install them: pip install '.[site]'")
    course = course.resolve()
    index = out / "index.html"
    lessons = {project: sorted(project.folder.glob("lessons/[!.]*.ipynb")) for project in projects(course)}
    for project in lessons:
        project.require(project.settings.libraries)
    sources = {p: [*lessons[p], p.folder / "README.md", course / p.settings.brief] for p in lessons}
    pages = {source: _page(source, course) for group in sources.values() for source in group}
    jinja = Pages(course).jinja
    contents = [(project.settings.title, [pages[source] for source in sources[project]]) for project in sources]
    files = {index: jinja.get_template("site_index.html").render(contents=contents)}
    for lab in course.glob("projects/*/lessons/[!.]*.html"):
        files[out / lab.relative_to(course)] = lab.read_text("utf-8")
    for group in sources.values():
        around = [None, *(pages[source] for source in group), None]
        for source, before, after in zip(group, around, around[2:], strict=False):
            page = pages[source]
            path = source.relative_to(course)
            _relink(page["body"], source, course, pages)
            fields = {"body": Markup(page["body"]), "root": "../" * (len(path.parts) - 1)}
            html = jinja.get_template("site_page.html").render(page | fields, before=before, after=after)
            files[out / path.with_suffix(".html")] = html
    try:
        for file, html in files.items():
            write_atomically(file, html)
    except OSError as error:
        raise UsageError(f"The site cannot be written to {out}: {error.strerror}.") from None
    return index


def _page(source: Path, course: Path) -> dict[str, Any]:
    """Convert a lesson or a Markdown file to HTML, and return its title, summary, body and URL."""
    from bs4 import BeautifulSoup
    from latex2mathml.converter import convert
    from nbconvert import HTMLExporter
    from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

    class Renderer(IPythonRenderer):
        def inline_math(self, body: str) -> str:
            return convert(body)

        def block_math(self, body: str) -> str:
            return convert(body, display="block")

    path = source.relative_to(course)
    try:
        text = source.read_text("utf-8")
        if source.suffix == ".ipynb":
            notebook = _executed(text)
        else:
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
        markdown = MarkdownWithMath(Renderer(escape=False, anchor_link_text="#")).render
        exporter = HTMLExporter(template_name="basic", filters={"markdown2html": markdown})
        body = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    except Exception as error:
        reason = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # A kernel's traceback is coloured.
        raise GraderError(f"{path.as_posix()} could not be built: {reason}") from error
    for clutter in body.select(".prompt, .anchor-link"):
        clutter.decompose()
    title, summary = (" ".join(tag.text.split()) if tag else path.stem for tag in (body.h1, body.p))
    return {"title": title, "summary": summary, "body": body, "url": quote(path.with_suffix(".html").as_posix())}


def _executed(text: str) -> Any:
    """Run a notebook in this Python, and return it with its outputs."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient

    # With nowhere to look for kernelspecs, "python3" is the running Python.
    kernel = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(nbformat.reads(text, as_version=4), km=kernel, timeout=CELL_SECONDS, coalesce_streams=True)
    return client.execute(cleanup_kc=True, env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"})


def _relink(body: Any, source: Path, course: Path, pages: dict[Path, dict[str, Any]]) -> None:
    """Point a page's links at the site's pages. A link to a file that has no page becomes that file's path."""
    for link in body.select("a[href]"):
        url = urlsplit(link["href"])
        target = Path(os.path.normpath(source.parent / unquote(url.path))) if url.path else source
        if url.scheme or (target.match("lessons/*.html") and target.is_file()):
            continue
        if target in pages:
            path = url.path.removesuffix(target.suffix) + ".html" if url.path else ""
            link["href"] = url._replace(path=path, fragment=_anchor(pages[target]["body"], url.fragment)).geturl()
        elif target.exists() and target.is_relative_to(course):
            link.insert_after(f" ({target.relative_to(course).as_posix()})")
            link.unwrap()
        else:
            raise GraderError(f"{source.relative_to(course).as_posix()} links to {url.path}, which the course lacks.")


def _anchor(body: Any, fragment: str) -> str:
    """Return the id of the heading that a link's fragment names.

    Markdown files link to a heading in small letters without punctuation, and Jupyter keeps both in its id.
    """
    headings = body.select("h1, h2, h3, h4, h5, h6")
    ids = {re.sub(r"[^\w -]", "", tag.text.lower()).replace(" ", "-"): tag.get("id", "") for tag in headings}
    return str(ids.get(unquote(fragment), fragment))
