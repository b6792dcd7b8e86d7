"""The adaptive model: Bayesian online change-point detection (Adams and MacKay, 2007) in bounded memory."""

import math

import numpy as np

from prudent.core.jit import Floats, step
from prudent.core.layout import Built
from prudent.core.models.settings import Adaptive, Component

KEPT = 4
# A track is a set of hypotheses. Track 0 is the model's own, and each entry of `after` adds one.
# Parameters: a head, the track that follows each response, then each track's settings.
RESPONSES, KEEP, SETTINGS_SIZE, TRACK_SIZE, FOLLOWS = range(5)
# A track's settings: the hazard, the number of `changed` hypotheses, then each.
HAZARD, CHANGES, CHANGED = range(3)
# State: which track is current, then each track: the number of its hypotheses, then each, oldest first.
CURRENT, TRACKS = range(2)
LIVE, FIRST = range(2)
# A hypothesis: its weight, the total S of its counts, its prior counts, then its own counts.
WEIGHT, TOTAL, PRIOR = range(3)


def build(model: Adaptive, responses: list[str], hostile: str, kept: int = KEPT) -> Built:
    anyone = Component(weight=1, counts=dict.fromkeys(responses, 1.0))
    cheat = Component(weight=1, counts={**dict.fromkeys(responses, 0.1), hostile: 4.0})
    after = model.after or {}
    tracks = [model, *after.values()]
    newcomers = [_hypotheses(track.newcomers or [anyone], responses) for track in tracks]
    changed = [_hypotheses(track.changed or [anyone, cheat], responses) for track in tracks]
    width, changes = PRIOR + 2 * len(responses), max(map(len, changed))
    settings = np.zeros((len(tracks), CHANGED + changes * width))
    states = np.zeros((len(tracks), FIRST + max(kept + changes, *map(len, newcomers)) * width))
    for i, track in enumerate(tracks):
        settings[i, : CHANGED + changed[i].size] = [track.hazard, len(changed[i]), *changed[i].ravel()]
        states[i, : FIRST + newcomers[i].size] = [len(newcomers[i]), *newcomers[i].ravel()]
    head = [len(responses), kept, settings.shape[1], states.shape[1]]
    follows = [1 + list(after).index(response) if response in after else 0 for response in responses]
    parameters = np.concatenate([head, follows, settings.ravel()])
    return Built(parameters, np.append(0.0, states), parameters.tobytes(), has_average_user=True)


def _hypotheses(mixture: list[Component], responses: list[str]) -> Floats:
    total = math.fsum(component.weight for component in mixture)
    priors = [(c.weight / total, [c.counts[response] for response in responses]) for c in mixture]
    return np.array([[weight, math.fsum(prior), *prior, *[0.0] * len(prior)] for weight, prior in priors])


@step
def _remove(kept: Floats, live: int, gone: int) -> int:
    for h in range(1, live):
        if h > gone:
            for i in range(kept.shape[1]):
                kept[h - 1, i] = kept[h, i]
    return live - 1


@step
def _distance(one: Floats, other: Floats, responses: int) -> float:
    s1, s2, apart = one[TOTAL], other[TOTAL], 0.0
    for i in range(PRIOR, PRIOR + responses):
        apart += abs((one[i] + one[i + responses]) * s2 - (other[i] + other[i + responses]) * s1)
    distance: float = apart / (s1 * s2) + abs(s1 - s2) / (s1 + s2)
    return distance


@step
def _merge_lightest(kept: Floats, live: int, responses: int) -> int:
    lightest, least = 0, math.inf
    for h in range(live):
        if kept[h, WEIGHT] < least:
            lightest, least = h, kept[h, WEIGHT]
    light, nearest, least = kept[lightest], 0, math.inf
    for h in range(live):
        distance = _distance(light, kept[h], responses)
        if (distance < least) & (h != lightest):
            nearest, least = h, distance
    near = kept[nearest]
    weight = light[WEIGHT] + near[WEIGHT]
    from_light = light[WEIGHT] / weight / light[TOTAL]
    from_near = near[WEIGHT] / weight / near[TOTAL]
    total = 1 / (from_light + from_near)
    for i in range(PRIOR, len(near)):
        near[i] = total * (from_light * light[i] + from_near * near[i])
    near[WEIGHT], near[TOTAL] = weight, total
    return _remove(kept, live, lightest)


@step
def _current(parameters: Floats, state: Floats) -> int:
    return TRACKS + int(state[CURRENT] * parameters[TRACK_SIZE])


@step
def learn(parameters: Floats, state: Floats, response: int) -> None:
    responses = int(parameters[RESPONSES])
    settings = parameters[FOLLOWS + responses + int(state[CURRENT] * parameters[SETTINGS_SIZE]) :]
    track = state[_current(parameters, state) :]
    state[CURRENT] = parameters[FOLLOWS + response]
    width, live, changes = PRIOR + 2 * responses, int(track[LIVE]), int(settings[CHANGES])
    kept = track[FIRST : int(parameters[TRACK_SIZE])].reshape(-1, width)
    evidence, own = 0.0, PRIOR + responses + response
    for h in range(live):
        kept[h, WEIGHT] *= (kept[h, PRIOR + response] + kept[h, own]) / kept[h, TOTAL]
        evidence += kept[h, WEIGHT]
        kept[h, own] += 1
        kept[h, TOTAL] += 1
    for h in range(live - 1, -1, -1):
        kept[h, WEIGHT] /= evidence
        if kept[h, WEIGHT] == 0:
            live = _remove(kept, live, h)
    while live > parameters[KEEP]:
        live = _merge_lightest(kept, live, responses)
    for h in range(live):
        kept[h, WEIGHT] *= 1 - settings[HAZARD]
    for h in range(changes):
        new, change = kept[live + h], settings[CHANGED + h * width :]
        for i in range(width):
            new[i] = change[i]
        new[WEIGHT] *= settings[HAZARD]
    track[LIVE] = live + changes


@step
def forecast(parameters: Floats, state: Floats, profile: Floats, default: Floats) -> float:
    """Fill in the profile and the default distribution. Returns the confidence."""
    track, responses = state[_current(parameters, state) :], len(profile)
    width = PRIOR + 2 * responses
    for b in range(responses):
        profile[b] = default[b] = 0.0
    own = prior = 0.0
    for h in range(FIRST, FIRST + int(track[LIVE]) * width, width):
        share = track[h + WEIGHT] / track[h + TOTAL]
        priors, owns = track[h + PRIOR :], track[h + PRIOR + responses :]
        for b in range(responses):
            default[b] += share * priors[b]
            profile[b] += share * owns[b]
    for b in range(responses):
        own += profile[b]
        prior += default[b]
    for b in range(responses):
        default[b] /= prior
        profile[b] = profile[b] / own if own > 0 else default[b]
    return own / (own + prior)
