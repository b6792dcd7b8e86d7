"""The inputs that a context can read without the caller's help, and their plain wording."""

import math
from enum import IntEnum


class Fact(IntEnum):
    """Its name in a context is the lower case, with a dot for the first underscore: `user.days_idle`.

    One that is about a response adds a colon and that response: `user.share:cheat`.
    """

    FEATURE = 0  # stands for every input that the caller gives
    STAKE = 1
    USER_STAKE_RATIO = 2
    USER_COUNT = 3
    USER_OPEN = 4
    USER_DAYS_IDLE = 5
    USER_DAYS_KNOWN = 6
    USER_CONFIDENCE = 7
    USER_FORECAST = 8
    USER_RUN = 9
    USER_TOTAL = 10
    USER_SHARE = 11
    USER_SHARE_20 = 12
    USER_SHARE_5 = 13
    USER_SHARE_2 = 14
    USER_LAST = 15
    USER_SECOND_LAST = 16
    USER_THIRD_LAST = 17
    # From here on they depend on the offer.
    OFFER = 18
    OFFER_COUNT = 19
    OFFER_RISKIER_COUNT = 20
    OFFER_SAFER_COUNT = 21
    OFFER_SHARE = 22
    OFFER_RISKIER_SHARE = 23
    OFFER_SAFER_SHARE = 24

    @property
    def is_of_response(self) -> bool:
        return "{}" in WORDS[self]

    def named(self, response: str = "") -> str:
        name = self.name.lower().replace("_", ".", 1)
        return f"{name}:{response}" if self.is_of_response else name


WORDS = {
    Fact.STAKE: "the stake",
    Fact.USER_STAKE_RATIO: "the stake as a multiple of this user's usual one",
    Fact.USER_COUNT: "the number of this user's outcomes",
    Fact.USER_OPEN: "the number of this user's open decisions",
    Fact.USER_DAYS_IDLE: "the days since this user's last offer",
    Fact.USER_DAYS_KNOWN: "the days since this user's first offer",
    Fact.USER_CONFIDENCE: "the confidence in this user's profile",
    Fact.USER_FORECAST: "the chance of {} from this user's responses alone",
    Fact.USER_RUN: "the length of this user's present run of {}",
    Fact.USER_TOTAL: "the number of times that this user's response was {}",
    Fact.USER_SHARE: "the share of {} in all of this user's responses",
    Fact.USER_SHARE_20: "the share of {} in this user's last 20 or so responses",
    Fact.USER_SHARE_5: "the share of {} in this user's last 5 or so responses",
    Fact.USER_SHARE_2: "the share of {} in this user's last 2 or so responses",
    Fact.USER_LAST: "whether this user's last response was {}",
    Fact.USER_SECOND_LAST: "whether this user's second last response was {}",
    Fact.USER_THIRD_LAST: "whether this user's third last response was {}",
    Fact.OFFER: "the offer",
    Fact.OFFER_COUNT: "the number of this user's responses to this offer",
    Fact.OFFER_RISKIER_COUNT: "the number of this user's responses to riskier offers",
    Fact.OFFER_SAFER_COUNT: "the number of this user's responses to safer offers",
    Fact.OFFER_SHARE: "the share of {} in this user's responses to this offer",
    Fact.OFFER_RISKIER_SHARE: "the share of {} in this user's responses to riskier offers",
    Fact.OFFER_SAFER_SHARE: "the share of {} in this user's responses to safer offers",
}
YES_OR_NO = (Fact.USER_LAST, Fact.USER_SECOND_LAST, Fact.USER_THIRD_LAST)
_BY_NAME = {fact.named(): fact for fact in WORDS}


def parse(name: str) -> tuple[Fact, str]:
    """What an input is, and the response that it is about.

    >>> parse("user.share:cheat"), parse("country")
    ((<Fact.USER_SHARE: 11>, 'cheat'), (<Fact.FEATURE: 0>, ''))
    """
    start, colon, response = name.partition(":")
    fact = _BY_NAME.get(start + colon)
    return (Fact.FEATURE, "") if fact is None else (fact, response)


def wording(name: str) -> str:
    """An input in plain words. A feature goes by its own name.

    >>> wording("user.last:cheat")
    "whether this user's last response was cheat"
    """
    fact, response = parse(name)
    return name if fact is Fact.FEATURE else WORDS[fact].format(response)


def readable(fact: Fact, value: float) -> float | str:
    """An input's value as a person reads it, and without the digits that single precision made up.

    >>> readable(Fact.USER_FORECAST, 0.0), readable(Fact.USER_LAST, 1.0)
    (0.5, 'yes')
    """
    if fact in YES_OR_NO:
        return "yes" if value else "no"
    return float(f"{(1 + math.tanh(value / 2)) / 2 if fact is Fact.USER_FORECAST else value:.7g}")
