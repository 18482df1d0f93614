"""Splits English text into words, and knows their singular and plural."""

import re
import unicodedata

OWNERS = frozenset(["my", "our", "your", "his", "her", "their"])
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*|[^\w\s]")
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'"))
_IRREGULAR = {"mouse": "mice", "person": "people", "foot": "feet", "cactus": "cacti"}
_SINGULARS = {many: one for one, many in _IRREGULAR.items()}
# The first pattern that fits gives the singular.
_ENDINGS = [
    (re.compile(f"{pattern}$"), replacement)
    for pattern, replacement in (
        (r"(cookie|hoodie|movie|smoothie|\b[pt]ie)s", r"\1"),
        (r"(kni|wi)ves", r"\1fe"),
        (r"(el|oa|ea|ar|al)ves", r"\1f"),
        (r"ies", "y"),
        (r"(ss|sh|ch|[^a]x|ato)es", r"\1"),
        (r"(\w[^su']|\w\wu(?<![tbp]u))s", r"\1"),
    )
]


def tokens_of(text: str) -> list[str]:
    """Return the words and signs of a text in lower case. Hyphens and underscores part words."""
    plain = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).casefold()
    return _WORD.findall(plain.replace("-", " "))


def key_of(text: str) -> str:
    """Return a form of some words that is the same in any case, number and punctuation."""
    return " ".join(singular(each) for each in tokens_of(text) if is_word(each))


def is_word(token: str) -> bool:
    """Return whether a token is a word, a number or an emoji, rather than punctuation."""
    return token[0].isalnum() or unicodedata.category(token[0]) in ("So", "Mn", "Mc")


def singular(word: str) -> str:
    """Return the singular of a noun in lower case, and most other words unchanged."""
    for pattern, replacement in _ENDINGS if word.endswith("s") else ():
        if pattern.search(word):
            return pattern.sub(replacement, word)
    return _SINGULARS.get(word, word)


def is_personal(text: str) -> bool:
    """Return whether some words name an owner, as "my mug" and "Ann's mug" do."""
    return any(each in OWNERS or each.endswith("'s") for each in tokens_of(text))
