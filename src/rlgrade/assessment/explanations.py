"""Telling an explanation from filler. Whether it is true is for a reviewer to judge."""

import re
from collections.abc import Mapping

MIN_LETTERS = 12
MIN_DIFFERENT_WORDS = 3
# Two related questions can fairly get one answer, and three cannot.
MAX_USES_OF_A_TEXT = 2
SAME_TEXT_OVERLAP = 0.8
# Scripts that are written without spaces count a word for each character.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "abcdefghijklmnopqrstuvwxyz")
_KEY_RUNS = {row[start : start + 4] for row in _KEYBOARD_ROWS for start in range(len(row) - 3)}
# A text of these words alone, such as "I do not know" or "see above", says nothing about any question.
_EMPTY_WORDS = """
a above add an and answer answered are as be because before below best blah bla by can choice chose clear clearly
come correct did do don dont explain explanation explanatory fill filler for from goes guess guessed have here i idea
in is it its just know later m me my need no not nothing obvious obviously of on one option out placeholder previous
question really reason right s same say see seems self so sorry sure t tbd test text that the think this to todo true
understand was what why will write yes your
"""


def has_words(text: str) -> bool:
    """Return whether a text has enough letters to be a sentence."""
    return sum(map(str.isalpha, text)) >= MIN_LETTERS


def why_filler(explanation: str, question: str = "") -> str | None:
    """Return why a text is no explanation, as the end of a sentence about it, or None if it may be one."""
    tokens = _tokens(explanation)
    words = [token for token in tokens if token.isalpha()]
    if len(set(tokens)) < MIN_DIFFERENT_WORDS:
        return f"has fewer than {MIN_DIFFERENT_WORDS} different words"
    if _repeats_itself(tokens):
        return "repeats the same few words"
    letters_of_noise = sum(len(word) for word in words if _is_keyboard_noise(word))
    if 2 * letters_of_noise > sum(map(len, words)):
        return "is not made of words"
    is_empty_phrase = len(words) == len(tokens) and not _without_empty_words(words).strip()
    if is_empty_phrase or words[:2] == ["lorem", "ipsum"]:
        return "gives no reason"
    if _without_empty_words(tokens) in _without_empty_words(_tokens(question)):
        return "only copies the question or an option"
    return None


def reused(answers: Mapping[str, tuple[str, str]]) -> set[str]:
    """Return the ids of the claims whose explanation is nearly the same as that of too many others.

    `answers` has each claim's title and explanation, by its id.
    """
    vocabularies = {}
    for claim, (title, explanation) in answers.items():
        # A stock sentence is the same text, whichever title is put into it.
        words = re.sub(re.escape(title), " ", explanation, flags=re.IGNORECASE) if title else explanation
        vocabularies[claim] = {word for word in _tokens(words) if word.isalpha()}
    found = set()
    for claim, ours in vocabularies.items():
        uses = sum(len(ours & theirs) >= SAME_TEXT_OVERLAP * len(ours | theirs) for theirs in vocabularies.values())
        answers_every_claim = uses > 1 and uses == len(vocabularies)
        if ours and (uses > MAX_USES_OF_A_TEXT or answers_every_claim):
            found.add(claim)
    return found


def _tokens(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _without_empty_words(tokens: list[str]) -> str:
    """Return the tokens that are not in _EMPTY_WORDS as one text, with a space around each."""
    empty = set(_EMPTY_WORDS.split())
    return f" {' '.join(token for token in tokens if token not in empty)} "


def _repeats_itself(tokens: list[str]) -> bool:
    """Return whether a text uses a few words over and over. Numbers do not count: a sum or a table repeats them."""
    words = [token for token in tokens if token.isalpha()]
    different = len(set(words))
    mostly_words = 2 * len(words) > len(tokens)
    return mostly_words and different <= 10 and len(words) >= 3 * different


def _is_keyboard_noise(word: str) -> bool:
    """Return whether a word looks like random typing, such as "asdf" or "hahaha"."""
    if not word.isascii() or len(word) < 4:
        return False
    has_key_run = any(run in word[:5] or run[::-1] in word[:5] for run in _KEY_RUNS)
    on_home_row = set(word) <= set("asdfghjkl") and bool(set(word) & set("fj")) and len(word) > 5
    unpronounceable = not re.search("[aeiouy]", word) or re.search("[^aeiouy]{6}", word)
    return bool(has_key_run or on_home_row or unpronounceable or re.fullmatch(r"(.{1,4})\1{2,}", word))
