"""Names and synonyms, indexed by their whole wording and by each of their words."""

import sqlite3
from collections.abc import Callable
from hashlib import blake2b

from clues_core.omop.spelling import Key, key_of_stems, stems_of

USABLE = (
    "c.standard_concept IN ('S', 'C') AND c.domain_id IN ('Condition', 'Drug', 'Procedure', 'Measurement', "
    "'Observation')"
)
INITIALS = "_"  # before the first letters of a name's words, which are indexed as one more word
_BATCH = 50_000


def digest(key: Key) -> int:
    text = " ".join(key).encode(errors="replace")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)


def index_wordings(into: sqlite3.Connection, name: str, which: str, report: Callable[[int], None]) -> None:
    """Makes NAME_wording and NAME_text for the concepts that meet a condition on `concept AS c`.

    The shortest wordings come first, so a search can stop after a few rows.
    """
    into.execute(f"CREATE TABLE {name}_wording (place INTEGER PRIMARY KEY, digest, concept_id INTEGER, is_synonym)")
    into.execute(
        f"CREATE VIRTUAL TABLE {name}_text USING "
        f"fts5(words, content='', detail=none, columnsize=0, tokenize=\"ascii tokenchars '{INITIALS}.,-'''\")"
    )
    rows = into.execute(
        f"SELECT * FROM (SELECT c.concept_name AS text, c.concept_id, 0 FROM concept AS c WHERE {which} UNION ALL "
        "SELECT s.concept_synonym_name, c.concept_id, 1 FROM concept AS c CROSS JOIN concept_synonym AS s "
        f"ON s.concept_id = c.concept_id WHERE {which}) WHERE text <> '' ORDER BY LENGTH(text)"
    )
    place = 0
    while batch := rows.fetchmany(_BATCH):
        wordings, texts = [], []
        for text, concept, is_synonym in batch:
            stems, place = stems_of(text), place + 1
            initials = f" {INITIALS}{''.join([stem[0] for stem in stems])}" if 1 < len(stems) < 6 else ""
            wordings.append((place, digest(key_of_stems(stems)), concept, is_synonym))
            texts.append((place, " ".join(stems) + initials))
        into.executemany(f"INSERT INTO {name}_wording VALUES (?, ?, ?, ?)", wordings)
        into.executemany(f"INSERT INTO {name}_text (rowid, words) VALUES (?, ?)", texts)
        report(place)
    into.execute(f"CREATE INDEX {name}_digest ON {name}_wording (digest)")
