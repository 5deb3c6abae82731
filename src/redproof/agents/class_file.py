"""Read one file of the class library, lightly enough for the edit hook."""

import json

from redproof.agents import places
from redproof.agents.shape.changes import MAX_CHARACTERS, TokenChange
from redproof.agents.shape.languages import LANGUAGES
from redproof.agents.shape.signature import Signature, signature
from redproof.agents.shape.tokens import code_lines
from redproof.text import decode

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20
MAX_EXAMPLES = 100


def read_class(path: str) -> dict[str, object]:
    """Raises OSError, or ValueError with words that complete "The file ..."."""
    try:
        record = json.loads(decode(places.read_file(path, MAX_BYTES)))
    except json.JSONDecodeError as error:
        raise ValueError(f"is not JSON at line {error.lineno} ({error.msg})") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if not isinstance(record, dict) or not isinstance(record.get("examples"), list):
        raise ValueError("is not an object with a list of `examples`")
    if record.get("version") != FORMAT_VERSION:
        raise ValueError(
            f"has a `version` other than {FORMAT_VERSION}, the one this redproof reads"
        )
    if len(record["examples"]) > MAX_EXAMPLES:
        raise ValueError(f"has more than {MAX_EXAMPLES} examples")
    return record


def example_signature(language: str, before: list[str], after: list[str]) -> Signature:
    if language not in LANGUAGES:
        raise ValueError(f"has an example in none of these: {', '.join(LANGUAGES)}")
    texts = ["\n".join(side) for side in (before, after)]
    if max(map(len, texts)) > 2 * MAX_CHARACTERS:  # redaction may have lengthened it
        raise ValueError("has an example that is too long to be a fix")
    syntax = LANGUAGES[language]
    old, new = ("\n".join(filter(None, code_lines(text, syntax))) for text in texts)
    return signature(TokenChange(syntax, old, new))
