"""Cuts a study into shards of similar cost. The cut depends on the study alone."""

import heapq
import math
from itertools import chain, groupby

from overtune_runner.study.bundles import Bundle, bundle_kind, bundle_runs
from overtune_runner.study.cost import bundle_seconds
from overtune_runner.study.plan import Run

# This is half an hour on a two-core pod.
SHARD_CPU_SECONDS = 3600
# Argo keeps every pod and every retry in one object of at most 1 MB.
MAX_SHARDS = 1000

# Bundles with their estimated CPU seconds. A shard keeps each bundle whole, so that its runs can share trials.
Block = list[tuple[float, Bundle]]


def default_shard_count(runs: list[Run]) -> int:
    wanted = sum(min(len(block), math.ceil(_seconds(block) / SHARD_CPU_SECONDS)) for block in _blocks(runs))
    return min(wanted, MAX_SHARDS)


def cut_shards(runs: list[Run], count: int) -> list[list[Run]]:
    """Return exactly `count` shards, the costliest first. Some are empty if there are too few runs."""
    blocks = _blocks(runs)
    shards = _split_blocks(blocks, count) if count >= len(blocks) else _pack_blocks(blocks, count)
    shards.sort(key=lambda shard: -_seconds(shard))
    return [[run for _, bundle in shard for run in bundle] for shard in shards] + [
        [] for _ in range(count - len(shards))
    ]


def _blocks(runs: list[Run]) -> list[Block]:
    """Group the bundles that differ only in repetition into blocks."""
    by_kind = groupby(bundle_runs(runs), lambda bundle: bundle_kind(bundle[0].group))
    return [[(bundle_seconds(bundle), bundle) for bundle in bundles] for _, bundles in by_kind]


def _seconds(block: Block) -> float:
    return sum(seconds for seconds, _ in block)


def _split_blocks(blocks: list[Block], count: int) -> list[Block]:
    """Split blocks into `count` shards of consecutive repetitions, always cutting the costliest shards further."""
    parts, totals = [1] * len(blocks), list(map(_seconds, blocks))
    longest = [(-totals[index], index) for index, block in enumerate(blocks) if len(block) > 1]
    heapq.heapify(longest)
    for _ in range(count - len(blocks)):
        if not longest:
            break
        _, index = heapq.heappop(longest)
        parts[index] += 1
        if parts[index] < len(blocks[index]):
            heapq.heappush(longest, (-totals[index] / parts[index], index))
    return [
        block[part * len(block) // n_parts : (part + 1) * len(block) // n_parts]
        for block, n_parts in zip(blocks, parts, strict=True)
        for part in range(n_parts)
    ]


def _pack_blocks(blocks: list[Block], count: int) -> list[Block]:
    """Pack blocks into `count` shards in plan order, so that each shard loads few datasets."""
    share, spent = sum(map(_seconds, blocks)) / count, 0.0
    shards: list[Block] = [[] for _ in range(count)]
    for seconds, bundle in chain.from_iterable(blocks):
        shards[int((spent + seconds / 2) / share)].append((seconds, bundle))
        spent += seconds
    return shards
