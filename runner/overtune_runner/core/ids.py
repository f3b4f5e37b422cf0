"""Ids and seeds derive from names, never from the order in which work is done."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def file_hash(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:8], 16) >> 1
