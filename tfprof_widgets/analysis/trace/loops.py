"""The timeline's two loops."""

from tfprof_widgets.arrays import Ints, Mask, compiled

BOOKKEEPING_DEPTH = -1


@compiled
def stack_up(
    first: int,
    stop: int,
    start_ps: Ints,
    end_ps: Ints,
    parent: Ints,
    label: Ints,
    is_bookkeeping: Mask,
    busy_until_ps: Ints,
    depth: Ints,
    self_ps: Ints,
    path: Ints,
) -> int:
    """Put each event of a track on the first free level below its parent, so that no level overlaps itself.

    Also finds its self time, and a hash of the labels from the outermost event down to it. Returns how many
    levels it needs, and gives up if `busy_until_ps` has fewer.
    """
    levels = 0
    for event in range(first, stop):
        above = parent[event]
        length_ps = end_ps[event] - start_ps[event]
        self_ps[event] = length_ps
        path[event] = (path[above] if above >= 0 else 0) * -0x61C8864680B583EB + label[event] + 1
        if is_bookkeeping[label[event]] and length_ps == 0:
            depth[event] = BOOKKEEPING_DEPTH
            continue
        level = 0
        if above >= 0:
            level = depth[above] + 1
            self_ps[above] = max(self_ps[above] - length_ps, 0)
        while level < levels and busy_until_ps[level] > start_ps[event]:
            level += 1
        levels = max(levels, level + 1)
        if levels > len(busy_until_ps):
            break
        busy_until_ps[level] = end_ps[event]
        depth[event] = level
    return levels


@compiled
def thin(firsts: Ints, stops: Ints, start_ps: Ints, end_ps: Ints, resolution_ps: int, groups: Ints) -> int:
    """Group the events of each level that begin and end within one resolution of each other.

    A row of `groups` becomes (first, last), as far as there is room. Returns how many there are.
    """
    count = 0
    for level in range(len(firsts)):
        first, stop = firsts[level], stops[level]
        while first < stop:
            low, high = first + 1, min(first + 64, stop)
            limit_ps = start_ps[first] + resolution_ps
            if end_ps[high - 1] <= limit_ps:
                high = stop
            while low < high:
                middle = (low + high) >> 1
                if end_ps[middle] <= limit_ps:
                    low = middle + 1
                else:
                    high = middle
            if count < len(groups):
                groups[count, 0], groups[count, 1] = first, low - 1
            count += 1
            first = low
    return count
