"""The many ways to mark the items of a list, brought to a few. Each character keeps its place in the text."""

import re
from collections.abc import Iterator

_KEY = r"(?i)\(?(\+|plus) (is|=|means) [a-z ]+[,;] (-|minus) (is|=|means) (exclu|ruled)[a-z ]+[).]"  # to a signed list
_NO_EXCLUSIONS = r"(?im)^ *exclusions?( criteria)?:?\s+([-*•] *)?(none|n/a)\.? *$(?!\s*([-*•]|\(?\d))"
_MARKS = [
    [form.format(mark) for mark in marks] for form in ("({})", "{})", "{}.") for marks in ("123456789", "abcdefgh")
]


def plainly_marked(text: str) -> str:
    text = re.sub(r"(?im)^( *)\[((?:in|ex)clu\w+)\]", r"\1 \2:", text)  # "[Exclusion] stroke"
    text = re.sub(r"(?m)^( *)\[(\d\d?)\](?= )", r"\1(\2)", text)
    text = blanked(_NO_EXCLUSIONS, text)
    text = blanked(_KEY, text)
    if all(re.search(rf"(?m)^ *{number} +[A-Z]", text) for number in (1, 2)):  # numbered without a mark
        text = re.sub(r"(?m)^( *)(\d\d?)(?= +[A-Z])", _dashed, text)
    if re.search(r"(?m)^ *1 ?[-–] [a-z]", text):  # so "2 - cancer" is no count
        text = re.sub(r"(?m)^( *)(\d\d? ?[-–])(?= [a-z])", _dashed, text)
    if len(re.findall(r"(?m)^ *\d(?:\.\d\d?)+ +[A-Z]", text)) > 1:  # numbered as in a protocol
        text = re.sub(r"(?m)^( *)(\d(?:\.\d\d?)+)(?= +[A-Z])", _dashed, text)
    text = re.sub(r"(?m)^( +)(\d\.\d)(?= +(?!mg|mcg|g |or |to |and )[a-z])", _dashed, text)  # under its item
    text = re.sub(r"(?m)^( *)(=>|->)(?= [^\W\d])", _dashed, text)
    text = blanked(r"(?im)^( *)(step \d ?[-–:.])(?= )", text)
    if all(re.search(rf"(?m)^ *{number}\.[a-zA-Z]", text) for number in (1, 2)):
        text = re.sub(r"(?m)^( *)(\d\.)(?=[a-zA-Z])", _dashed, text)
    for marks in _MARKS:
        gaps = list(_inline(text, marks))
        for start, end in gaps if len(gaps) > 1 and not re.search(r"\bor\W*\w\W* ", text[gaps[0][1] :]) else ():
            text = text[:start] + "\n".rjust(end - start) + text[end:]
    return text


def blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: " " * len(found[0]), text)


def _dashed(found: re.Match[str]) -> str:
    return found[1] + "-".rjust(len(found[2]))


def _inline(text: str, marks: list[str]) -> Iterator[tuple[int, int]]:
    """What stands before each item that is numbered within a line: "(1) asthma; (2) over 40"."""
    at = 0
    for mark in marks:
        lead = r"(?:[;,]|(?<=\.))(?: and)? | and " if at else r"(?<=[:?.]) "
        if not (found := re.compile(rf"(?:{lead})(?={re.escape(mark)} \w)").search(text, at)):
            return
        at = found.end()
        yield found.span()
