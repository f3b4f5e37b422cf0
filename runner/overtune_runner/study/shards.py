"""Cuts a study into shards of similar cost. The cut depends on the study alone."""

import heapq
import math
from itertools import groupby

from overtune_runner.study.cost import run_cost
from overtune_runner.study.plan import Run

# Half an hour on a two-core pod.
SHARD_CPU_SECONDS = 3600
# Argo keeps every pod and every retry in one object of at most 1 MB.
MAX_SHARDS = 1000

CostedGroup = tuple[float, list[Run]]


def default_shard_count(runs: list[Run]) -> int:
    wanted = sum(
        min(len(members), math.ceil(cost * len(members) / SHARD_CPU_SECONDS)) for cost, members in _groups(runs)
    )
    return min(wanted, MAX_SHARDS)


def cut_shards(runs: list[Run], count: int) -> list[list[Run]]:
    """Exactly `count` shards, the costliest first. Some are empty if there are too few runs."""
    groups = _groups(runs)
    shards = _split_groups(groups, count) if count >= len(groups) else _pack_groups(groups, count)
    shards.sort(key=lambda shard: -shard[0])
    return [members for _, members in shards] + [[] for _ in range(count - len(shards))]


def _groups(runs: list[Run]) -> list[CostedGroup]:
    """Each group's runs, with the cost of one of them."""
    return [(run_cost(group).cpu_seconds, list(members)) for group, members in groupby(runs, lambda r: r.group)]


def _split_groups(groups: list[CostedGroup], count: int) -> list[CostedGroup]:
    """Each shard is a block of one group's seeds. The group with the longest blocks is cut further."""
    blocks = [1] * len(groups)
    longest = [(-cost * len(members), index) for index, (cost, members) in enumerate(groups) if len(members) > 1]
    heapq.heapify(longest)
    for _ in range(count - len(groups)):
        if not longest:
            break
        _, index = heapq.heappop(longest)
        cost, members = groups[index]
        blocks[index] += 1
        if blocks[index] < len(members):
            heapq.heappush(longest, (-cost * len(members) / blocks[index], index))
    shards = []
    for (cost, members), parts in zip(groups, blocks, strict=True):
        for part in range(parts):
            block = members[part * len(members) // parts : (part + 1) * len(members) // parts]
            shards.append((cost * len(block), block))
    return shards


def _pack_groups(groups: list[CostedGroup], count: int) -> list[CostedGroup]:
    """Each shard is a stretch of the plan, so that it loads few datasets."""
    share = sum(cost * len(members) for cost, members in groups) / count
    shards: list[list[Run]] = [[] for _ in range(count)]
    costs = [0.0] * count
    spent = 0.0
    for cost, members in groups:
        for run in members:
            index = int((spent + cost / 2) / share)
            shards[index].append(run)
            costs[index] += cost
            spent += cost
    return list(zip(costs, shards, strict=True))
