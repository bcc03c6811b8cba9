"""report.md: for each claim a ticked option and an explanation. The template is the source of the questions."""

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
    title: str
    level: int
    question: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    ticked: set[str] = field(default_factory=set)
    answer: list[str] | None = None
    repeated: bool = False


def read_sections(text: str, ids: set[str] | None = None) -> dict[str, Section]:
    """The sections whose headings start with an id such as B1, or with one of `ids`."""
    sections: dict[str, Section] = {}
    section, fenced = None, False
    lines = _without_comments(text).splitlines()
    fences_pair_up = sum(map(_is_fence, lines)) % 2 == 0
    for line in lines:
        fenced ^= fences_pair_up and _is_fence(line)
        heading = None if fenced else _HEADING.fullmatch(line)
        if heading and (name := (heading[2] or "").upper()) and (ids is None or name in ids):
            section = sections[name] = Section(heading[3].strip(), len(heading[1]), repeated=name in sections)
        elif heading and section and len(heading[1]) <= section.level and not _opens_answer(section, len(heading[1])):
            section = None
        elif section is None:
            continue
        elif section.answer is not None:
            section.answer.append(line)
        elif option := _OPTION.fullmatch(line):
            section.options[option[2].lower()] = option[3].strip()
            section.ticked |= {option[2].lower()} if option[1].strip() else set()
        elif marker := _MARKER.fullmatch(line):
            section.answer = [marker[1]]
        else:
            section.question.append(line)
    return sections


def judge_report(template: str, report: str, key: dict[str, Any] | None) -> dict[str, tuple[Claim, Failure | None]]:
    """Judge every claim of the template. One text under many questions explains none of them."""
    asked = read_sections(template)
    given = read_sections(report, set(asked))
    repeated = reused({name: (asked[name].title, _explanation(asked[name], given.get(name))) for name in asked})
    return {name: judge_claim(name, asked[name], given.get(name), key, name in repeated) for name in asked}


def judge_claim(
    name: str, asked: Section, given: Section | None, key: dict[str, Any] | None, is_reused: bool = False
) -> tuple[Claim, Failure | None]:
    """The claim as it is shown, and its Failure or None. Without `key`, any one choice will do."""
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
    """What follows "Explanation:", or else whatever was added to the question."""
    if given is None:
        return ""
    template = {line.strip() for line in asked.question}
    lines = given.answer or [line for line in given.question if line.strip() not in template]
    return "\n".join(lines).strip()


def _opens_answer(section: Section, level: int) -> bool:
    """Whether a heading of this level is the learner's own, as the first thing after "Explanation:"."""
    return level == section.level and section.answer is not None and not any(map(str.strip, section.answer))


def _is_fence(line: str) -> bool:
    """Whether a line opens or closes a block of code, which can start right after "Explanation:"."""
    text = marker[1] if (marker := _MARKER.fullmatch(line)) else line
    return text.lstrip().startswith("```") and text.count("```") == 1


def _without_comments(text: str) -> str:
    start, *rest = text.split("<!--")
    return start + "".join(part.partition("-->")[2] if "-->" in part else "<!--" + part for part in rest)
