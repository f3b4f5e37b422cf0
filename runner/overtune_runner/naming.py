"""Ids and seeds derive from names, never from the order in which work is done."""

import hashlib
import json


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:8], 16) >> 1
