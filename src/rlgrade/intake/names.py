"""What a file is meant to be, going by its name, and what a learner's files in --out are called."""

import hashlib
import os
import re
import unicodedata


def fits(name: str, wanted: str) -> bool:
    """Return whether `name` is `wanted` as a browser, an LMS, an editor or a learner may have renamed it."""
    stem, _, extension = wanted.rpartition(".")
    endings = "md|markdown|txt" if extension == "md" else extension
    pattern = rf"(copy of )?{stem.replace('_', '[-_ ]?')}([^a-z/][^/]*)?\.({endings})(\.txt)?"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


def is_notebook(name: str) -> bool:
    """Return whether a name is a notebook's, also with the suffix that a browser may add."""
    return name.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json"))


def folded(name: str) -> str:
    """Return a name without differences of case or Unicode form.

    Names that differ only in those are one file on Windows and macOS, where results are often copied.
    """
    return unicodedata.normalize("NFC", name).casefold()


def learner_id(name: str, unique: bool) -> str:
    """Return the id that names a learner's files in --out.

    It is `name` if that is unique and a safe file name on every system, and otherwise a slug with a short digest.
    """
    unsafe = r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$|^(?i:con|prn|aux|nul|com\d|lpt\d)$'
    if name and unique and not re.search(unsafe, name) and len(name.encode()) <= 200:
        return name
    slug = re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "learner"
    return f"{slug}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"
