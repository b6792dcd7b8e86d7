"""Lists that are read a page at a time."""

from dataclasses import dataclass


@dataclass
class Paged[T]:
    items: list[T]
    number: int  # from 1
    has_more: bool
    total: int | None = None  # items on all pages, where that is cheap to know
    last: int | None = None

    @classmethod
    def of_total(cls, total: int, size: int, number: int) -> Paged[T]:
        """Empty, for the caller to fill. A number past the end means the last page.

        >>> Paged.of_total(41, 20, 9)
        Paged(items=[], number=3, has_more=False, total=41, last=3)
        """
        last = max(1, -(-total // size))
        return cls([], min(number, last), number < last, total, last)
