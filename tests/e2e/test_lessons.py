"""The lessons, executed once, and the site that shows them."""

import ast
import json
import re
import shutil
import sys
from functools import cache
from urllib.parse import urldefrag, urljoin

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support import PROJECTS, ROOT, write

from rlbase.errors import GraderError, UsageError
from rlbase.sandbox.processes import THREAD_VARIABLES
from rlgrade.assessment.shapes import LESSON_SEEDS
from rlgrade.publish.site import build_site

pytestmark = pytest.mark.xdist_group("lessons")
OWNERS = {file.stem: project for project in PROJECTS for file in sorted(project.folder.glob("lessons/*.ipynb"))}
LESSONS = list(OWNERS)
LESSON_PAGES = {name: f"projects/{project.name}/lessons/{name}.html" for name, project in OWNERS.items()}
TRACKS = [
    [
        *(page for name, page in LESSON_PAGES.items() if OWNERS[name] == project),
        f"projects/{project.name}/README.html",
        project.settings.brief.replace(".md", ".html"),
    ]
    for project in PROJECTS
]
PAGES = [page for track in TRACKS for page in track]
each_lesson = pytest.mark.parametrize("name", LESSONS)

# IPython runs this before a lesson's first cell. Each kernel logs to the next file: 0.jsonl, 1.jsonl, ...
# It imports only those of the slow libraries that its lesson does.
WATCHER = """
def _watch(folder, imports_of_lessons):
    import importlib, json, pathlib
    import matplotlib.figure

    number = len(list(pathlib.Path(folder).glob("*.jsonl")))
    log, imports = pathlib.Path(folder, f"{number}.jsonl"), imports_of_lessons[number]
    log.touch()
    if "scipy" in imports:
        import scipy.stats  # It seeds generators of its own as it loads, which are not the lesson's.

    def wrap(owner, name, kind, describe):
        real = getattr(owner, name)

        def watched(*arguments, **options):
            with log.open("a") as file:
                print(json.dumps([kind, describe(*arguments, **options)]), file=file)
            return real(*arguments, **options)

        setattr(owner, name, watched)

    seeders = {"jax.random": ("key", "PRNGKey"), "numpy.random": ("default_rng", "seed"), "torch": ("manual_seed",)}
    wanted = [module for module in seeders if module.partition(".")[0] in ("numpy", *imports)]
    for owner, names in {importlib.import_module(module): seeders[module] for module in wanted}.items():
        for name in names:
            wrap(owner, name, "seed", lambda seed=None, **_: None if seed is None else int(seed))
    labels = lambda figure, *_, **__: [[axes.get_xlabel(), axes.get_ylabel()] for axes in figure.axes]
    wrap(matplotlib.figure.Figure, "draw", "labels", labels)
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.fixture(scope="module")
def site(tmp_path_factory, logs):
    imports = [sorted(imported(name)) for name in LESSONS]
    startup = {"profile_default/startup/watch.py": f"{WATCHER}\n_watch({str(logs)!r}, {imports!r})"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(write(tmp_path_factory.mktemp("ipython"), startup)))
        patch.setenv("MPLBACKEND", "agg")  # Someone's own backend must not cost the site its figures.
        for variable in THREAD_VARIABLES:  # The lessons' arrays are small, and idle threads spin.
            patch.setenv(variable, "1")
        return build_site(ROOT, tmp_path_factory.mktemp("site")).parent


@cache
def notebook(name):
    return nbformat.read(OWNERS[name].folder / "lessons" / f"{name}.ipynb", as_version=nbformat.NO_CONVERT)


def sources(name, kind):
    return [cell.source for cell in notebook(name).cells if cell.cell_type == kind]


def imported(name):
    """Return the packages that a lesson imports."""
    nodes = list(ast.walk(ast.parse("\n".join(sources(name, "code")))))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules}


@cache
def parsed(file):
    return BeautifulSoup(file.read_text("utf-8"), "html.parser")


def shown(site, name):
    return parsed(site / LESSON_PAGES[name])


def watched(logs, name, kind):
    entries = map(json.loads, (logs / f"{LESSONS.index(name)}.jsonl").read_text().splitlines())
    return [value for logged, value in entries if logged == kind]


def defined(tree):
    return {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}


@pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
def test_the_lessons_cover_each_stage_once(project):
    names = [name for name in LESSONS if OWNERS[name] == project]
    assert [f"rl-{number:02}" for number in range(1, len(LESSONS) + 1)] == LESSONS
    stages = [stage for name in names for stage in notebook(name).metadata.rlgrade.stages]
    assert stages == list(range(1, len(project.settings.stages) + 1))


@each_lesson
def test_a_lesson_is_a_valid_notebook_without_outputs(name):
    lesson = notebook(name)
    nbformat.validate(lesson)
    assert (lesson.nbformat, lesson.metadata.kernelspec.name) == (4, "python3")
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in lesson.cells)


@each_lesson
def test_a_prediction_is_followed_by_its_code_and_an_explanation(name):
    cells = notebook(name).cells
    questions = [index for index, cell in enumerate(cells) if cell.source.startswith("**Predict.**")]
    assert questions
    for index in questions:
        assert [cell.cell_type for cell in cells[index : index + 3]] == ["markdown", "code", "markdown"]
        assert not cells[index + 2].source.startswith("#")


@each_lesson
def test_a_lesson_ends_with_the_commands_for_its_stages(name):
    last = "\n".join(sources(name, "markdown")).rpartition("\n## ")[2]
    stages = re.findall(rf"^python3 projects/{OWNERS[name].name}/tests/check.py --stage (\d+)$", last, re.MULTILINE)
    assert last.startswith("Your stage\n") and list(map(int, stages)) == notebook(name).metadata.rlgrade.stages


@each_lesson
def test_the_worked_example_is_not_the_exercise_and_runs_without_rlgrade(name):
    tree = ast.parse("\n".join(sources(name, "code")))
    exercise = {name for file in OWNERS[name].template.glob("*.py") for name in defined(ast.parse(file.read_bytes()))}
    assert defined(tree) and not defined(tree) & exercise
    allowed = {*OWNERS[name].settings.libraries, "matplotlib", "numpy", "scipy", *sys.stdlib_module_names}
    assert imported(name) <= allowed


@each_lesson
def test_a_lesson_uses_the_seeds_that_it_declares(site, logs, name):
    declared = set(notebook(name).metadata.rlgrade.seeds)
    assert set(watched(logs, name, "seed")) == declared <= LESSON_SEEDS
    sentence = re.search(r"uses the seeds? ([^.]+)", " ".join(" ".join(sources(name, "markdown")).split()))[1]
    spans = re.findall(r"(\d+)(?: to (\d+))?", sentence)
    assert {seed for low, high in spans for seed in range(int(low), int(high or low) + 1)} == declared


@each_lesson
def test_figures_are_described_and_their_axes_labelled(site, logs, name):
    descriptions = [cell.metadata.alt for cell in notebook(name).cells if "plt.show()" in cell.source]
    assert descriptions and [image["alt"] for image in shown(site, name).select("img")] == descriptions
    labels = [label for figure in watched(logs, name, "labels") for axes in figure for label in axes]
    assert labels and all(labels)


@each_lesson
def test_a_lesson_runs_without_warnings(site, name):
    assert [output.text for output in shown(site, name).select(".output_stderr")] == []


@each_lesson
def test_decimals_in_the_prose_come_from_the_code(site, name):
    """Of the section in which they stand. An introduction's are the rules of its world."""

    def decimals(cells, selector):
        return set(re.findall(r"-?\d+\.\d+", " ".join(part.text for cell in cells for part in cell.select(selector))))

    sections = [[]]
    for cell in shown(site, name).select(".cell"):
        if cell.h2:
            sections.append([])
        sections[-1].append(cell)
    assert len(sections) > 5
    for cells in sections[1:]:
        assert decimals(cells, "p, li") <= decimals(cells, "pre"), cells[0].h2.text


def test_every_link_leads_to_a_page_and_a_heading(site):
    pages = {file.as_uri(): parsed(file) for file in site.rglob("*.html")}
    labs = [file.relative_to(ROOT) for file in ROOT.glob("projects/*/lessons/*.html")]
    assert labs and set(pages) == {(site / page).as_uri() for page in ["index.html", *PAGES, *labs]}
    for address, page in pages.items():
        for link in page.select("a"):
            target, heading = urldefrag(urljoin(address, link["href"]))
            assert target in pages and (not heading or pages[target].find(id=heading)), (address, link)
    assert shown(site, "rl-01").find(id="Two-ways-to-end").text == "Two ways to end"


def test_the_index_and_the_turning_links_go_through_the_pages_in_order(site, browser):
    assert [link["href"] for link in parsed(site / "index.html").select("a")] == PAGES
    page = browser.new_page(offline=True)
    for track in TRACKS:
        page.goto((site / track[0]).as_uri())
        for direction, order in (("next", track[1:]), ("prev", track[-2::-1])):
            for expected in order:
                page.click(f"[rel={direction}]")
                page.wait_for_url((site / expected).as_uri())
            assert page.locator(f"[rel={direction}]").count() == 0
    page.close()


@pytest.mark.parametrize("path", ["index.html", *PAGES])
def test_a_page_needs_no_network_and_fits_the_screen(site, browser, path):
    page, requests, messages = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))  # A load that the page's policy refused.
    page.goto((site / path).as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url] and messages == []
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for width in (375, 1000):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    # On a phone, long code and formulas scroll in their own boxes. On a wide screen, nothing has to.
    boxes = page.locator("pre, table, math[display=block]")
    assert (
        boxes.evaluate_all("all => all.filter(box => box.scrollWidth > box.clientWidth).map(b => b.textContent)") == []
    )
    page.close()


@each_lesson
def test_maths_is_typeset_and_code_is_coloured(site, browser, name):
    formulas = re.findall(r"\$\$.+?\$\$|\$.+?\$", "\n".join(sources(name, "markdown")), re.DOTALL)
    page = browser.new_page(offline=True)
    page.goto((site / LESSON_PAGES[name]).as_uri())
    typeset = page.locator("math").evaluate_all("all => all.map(m => m instanceof MathMLElement && m.scrollHeight > 0)")
    assert (formulas or name in ("rl-07", "rl-08", "rl-11", "rl-13")) and typeset == [True] * len(formulas)
    assert re.findall(r"[$\\].*", " ".join(page.locator(".text_cell").all_text_contents())) == []
    colour = "element => getComputedStyle(element).color"
    assert page.locator(".highlight .k").first.evaluate(colour) != page.locator("body").evaluate(colour)
    page.close()


def small_course(folder, *cells, readme="# Contract"):
    settings = 'schema = 1\ntitle = "Tiny"\nbrief = "brief.md"\nstages = []'
    files = {"brief.md": "# Brief", "projects/tiny/project.toml": settings, "projects/tiny/README.md": readme}
    if cells:
        files["projects/tiny/lessons/first.ipynb"] = nbformat.writes(new_notebook(cells=list(cells)))
    shutil.copytree(ROOT / "reports", folder / "reports", ignore=shutil.ignore_patterns("out"))
    return write(folder, files)


def test_a_lesson_that_raises_fails_the_build_by_name(tmp_path):
    with pytest.raises(GraderError, match=r"(?s)projects/tiny/lessons/first.ipynb.*ZeroDivisionError: division"):
        build_site(small_course(tmp_path, new_code_cell("1 / 0")), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_kernel_is_the_running_python(tmp_path, monkeypatch):
    other = {"argv": [sys.executable, "-c", "raise SystemExit(1)"], "display_name": "Other", "language": "python"}
    monkeypatch.setenv("JUPYTER_PATH", str(write(tmp_path / "j", {"kernels/python3/kernel.json": json.dumps(other)})))
    course = small_course(tmp_path, new_markdown_cell("# First"), new_code_cell("import sys; print(sys.prefix)"))
    out = build_site(course, tmp_path / "out").parent
    assert parsed(out / "projects/tiny/lessons/first.html").select_one(".output_text").text.strip() == sys.prefix


def test_a_link_to_a_file_without_a_page_gives_its_path(tmp_path):
    course = small_course(tmp_path, readme="See [the settings](project.toml), `$HOME` and `$PATH`.")
    page = parsed(build_site(course, tmp_path / "out").parent / "projects/tiny/README.html")
    assert page.p.text == "See the settings (projects/tiny/project.toml), $HOME and $PATH." and not page.main.a


def test_a_link_to_nothing_fails_the_build(tmp_path):
    with pytest.raises(GraderError, match=r"projects/tiny/README\.md links to gone\.md"):
        build_site(small_course(tmp_path, readme="[Gone](gone.md)"), tmp_path / "out")


def test_a_file_in_the_place_of_the_site_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="cannot be written"):
        build_site(small_course(tmp_path), tmp_path / "brief.md")


def test_without_nbconvert_the_build_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nbconvert", None)
    with pytest.raises(UsageError, match=re.escape("pip install '.[site]'")):
        build_site(ROOT, tmp_path)
