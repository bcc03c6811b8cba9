"""Reading and judging report.md, which has a ticked option and an explanation for each claim.

The questions come from the template's report.md, so a learner cannot change them.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from rlgrade.assessment.explanations import has_words, reused, why_filler
from rlgrade.judge.failure import Failure, Missing
from rlgrade.results import Claim

__all__ = ["MAX_KB", "Section", "has_words", "judge_claim", "judge_report", "read_sections"]
MAX_KB = 256
_HEADING = re.compile(r"\s*(#{1,6})(?=\s|[a-z]\d)[\s*_]*(?:([a-z]\d{1,2})\b[.:)*_\s]*)?(.*)", re.IGNORECASE)
_OPTION = re.compile(r"[-*+\s\d.]*\\?\[([^\]\\]{0,3})\\?\]\s*\\?\(?([a-z])\\?[).]\s*(.*)", re.IGNORECASE)
_MARKER = re.compile(r"[\s*_]*explanation[\s*_]*:[*_]*(.*)", re.IGNORECASE)


@dataclass
class Section:
    """One claim's part of report.md.

    `level` is that of its heading, and `options` are by their letter. `answer` holds the lines after "Explanation:",
    and is None without that marker. `repeated` is true if the report has the heading twice.
    """

    title: str
    level: int
    question: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    ticked: set[str] = field(default_factory=set)
    answer: list[str] | None = None
    repeated: bool = False


def read_sections(text: str, ids: set[str] | None = None) -> dict[str, Section]:
    """Return the sections whose headings start with an id such as B1, by that id. `ids` limits which ones count."""
    sections: dict[str, Section] = {}
    section = None
    in_code_block = False
    lines = _without_comments(text).splitlines()
    # A fence that is never closed would hide every later heading, so fences count only if they pair up.
    fences_pair_up = sum(map(_is_fence, lines)) % 2 == 0
    for line in lines:
        if fences_pair_up and _is_fence(line):
            in_code_block = not in_code_block
        heading = None if in_code_block else _HEADING.fullmatch(line)
        if heading:
            hashes, claim_id, title = heading.groups(default="")
            name = claim_id.upper()
            level = len(hashes)
            if name and (ids is None or name in ids):
                section = Section(title.strip(), level, repeated=name in sections)
                sections[name] = section
                continue
            if section and level <= section.level and not _opens_answer(section, level):
                section = None
        if section:
            _add_line(section, line)
    return sections


def _add_line(section: Section, line: str) -> None:
    """Add a line to a section's answer, options or question, whichever it belongs to."""
    if section.answer is not None:
        section.answer.append(line)
    elif option := _OPTION.fullmatch(line):
        tick, letter, wording = option.groups()
        section.options[letter.lower()] = wording.strip()
        if tick.strip():
            section.ticked.add(letter.lower())
    elif marker := _MARKER.fullmatch(line):
        section.answer = [marker[1]]
    else:
        section.question.append(line)


def judge_report(template: str, report: str, key: dict[str, Any] | None) -> dict[str, tuple[Claim, Failure | None]]:
    """Judge every claim of the template, and return what `judge_claim` gives for each, by its id.

    An explanation that is repeated under many questions counts for none of them.
    """
    asked = read_sections(template)
    given = read_sections(report, set(asked))
    repeated = reused({name: (asked[name].title, _explanation(asked[name], given.get(name))) for name in asked})
    return {name: judge_claim(name, asked[name], given.get(name), key, name in repeated) for name in asked}


def judge_claim(
    name: str, asked: Section, given: Section | None, key: dict[str, Any] | None, is_reused: bool = False
) -> tuple[Claim, Failure | None]:
    """Return a claim as the report page shows it, and its Failure or None.

    `asked` is the template's section and `given` the learner's. Without the answer `key`, any one tick is accepted.
    """
    explanation = _explanation(asked, given)
    ticked = sorted(given.ticked & asked.options.keys()) if given else []
    failure: Failure | None = None
    where = f"{name} ({asked.title})"
    if given is None:
        failure = Missing(f"report.md has no section {where}. Copy its heading from the template.")
    elif given.repeated:
        failure = Failure(f"report.md has two sections for {where}. Keep one.")
    elif asked.options and len(ticked) != 1:
        failure = Missing(f"{where} needs exactly one option ticked as [x], and has {len(ticked)}.")
    elif asked.options and key is not None and ticked[0] != key[name]["answer"]:
        failure = Failure(f"The option chosen for {where} does not hold.", hint=key[name]["hint"])
    elif not has_words(explanation):
        failure = Missing(f"{where} has no explanation. Write a sentence or more after 'Explanation:'.")
    elif cause := why_filler(explanation, " ".join([asked.title, *asked.question, *asked.options.values()])):
        failure = Missing(f"The explanation of {where} {cause}. Give your reason in a sentence or more.")
    elif is_reused:
        failure = Missing(f"The explanation of {where} also stands under other questions. Give each its own reason.")
    claim = Claim(
        id=name,
        title=asked.title,
        question="\n".join(asked.question).strip(),
        choice=" / ".join(f"({letter}) {asked.options[letter]}" for letter in ticked) or None,
        explanation=explanation,
        problem=failure.summary if failure else None,
    )
    return claim, failure


def _explanation(asked: Section, given: Section | None) -> str:
    """Return what follows "Explanation:", or else whatever was added to the question."""
    if given is None:
        return ""
    template = {line.strip() for line in asked.question}
    lines = given.answer or [line for line in given.question if line.strip() not in template]
    return "\n".join(lines).strip()


def _opens_answer(section: Section, level: int) -> bool:
    """Return whether a heading of this level is the learner's own, as the first thing after "Explanation:"."""
    return level == section.level and section.answer is not None and not any(map(str.strip, section.answer))


def _is_fence(line: str) -> bool:
    """Return whether a line opens or closes a block of code, which can start right after "Explanation:"."""
    marker = _MARKER.fullmatch(line)
    text = marker[1] if marker else line
    return text.lstrip().startswith("```") and text.count("```") == 1


def _without_comments(text: str) -> str:
    """Return `text` without its HTML comments. One that is never closed stays."""
    start, *rest = text.split("<!--")
    return start + "".join(part.partition("-->")[2] if "-->" in part else "<!--" + part for part in rest)
