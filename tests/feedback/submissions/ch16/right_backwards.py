from collections import deque
from itertools import chain, groupby


def return_bounds(rewards, terminated, gamma, low, high):
    ends = [0, 0] if terminated else [low, high]
    for reward in reversed(rewards):
        ends = [reward + gamma * end for end in ends]
    return ends


def provable_losses(bounds):
    gaps = {a: max(other[0] - ends[1] for other in bounds.values()) for a, ends in bounds.items()}
    return {action: gap for action, gap in gaps.items() if gap > 0}


def certified_actions(bounds):
    left = set(bounds) - set(provable_losses(bounds))
    return tuple(left) if len(left) == 1 < len(bounds) else ()


def widen(steps, memory):
    found = []
    for _, episode in groupby(steps, key=lambda step: step[0]):
        past = deque(maxlen=memory)
        for _, state, action in episode:
            found.append([*chain(*past), state])
            past.append((state, action))
    return found
