"""Fit whole items from several sections into a number of tokens."""

from collections.abc import Callable, Iterable, Sequence, Sized

from memwiki.text.tokens import estimate_tokens

FIRST = 1000
"""The share of a part that goes before all others."""
_MISFITS = 5
"""After so many items that are too long, a part is full."""


class Part:
    def __init__(
        self,
        label: str,
        items: Iterable[str],
        share: float,
        noun: str = "",
        total: int = 0,
        separator: str = "\n- ",
        layer: str = "",
    ) -> None:
        """`items` are the best of `total`, best first, and `noun` is what one is called.

        They are taken only as far as there is room. An empty one is passed over, and not missed.
        `share` is how much of a tight budget the part gets, against the others.
        """
        self.label, self.items, self.share = label, iter(items), share
        self.noun, self.separator, self.layer = noun, separator, layer
        self.total = max(total, len(items)) if isinstance(items, Sized) else total
        self.first_tokens = 0
        """So much of it goes before the parts that are not `FIRST`."""
        self.chosen: list[str] = []

    def render(self) -> str:
        opening = self.separator if self.separator.startswith("\n") else " "
        return f"{self.label}{opening}{self.separator.join(self.chosen)}".lstrip()

    @property
    def left_out(self) -> int:
        return max(0, self.total - len(self.chosen))


def fit(opening: str, parts: Sequence[Part], closing: Callable[[], str], budget: int) -> str:
    """The part furthest behind its share adds its next item, so no part can crowd out another."""

    def render() -> str:
        return "\n".join(
            filter(None, [opening, *(p.render() for p in parts if p.chosen), closing()])
        )

    def place_in_line(part: Part) -> tuple[int, float]:
        beyond = spent[part] - part.first_tokens
        return (0 if part.share == FIRST else 1 if beyond < 0 else 2), max(0, beyond) / part.share

    # With nothing chosen the closing line is at its longest.
    room = budget - estimate_tokens(render() + "\n")
    if room < 0:
        return ""
    spent, chances = dict.fromkeys(parts, 0), dict.fromkeys(parts, _MISFITS)
    order: list[Part] = []
    while waiting := [part for part in parts if chances[part]]:
        part = min(waiting, key=place_in_line)
        if not (item := next(part.items, None)):
            part.total -= item is not None
            chances[part] = 0 if item is None else chances[part]
            continue
        cost = estimate_tokens(part.separator + item + ("" if part.chosen else f"\n{part.label}"))
        if cost <= room:
            part.chosen.append(item)
            order.append(part)
            room, spent[part] = room - cost, spent[part] + cost
        else:  # running text must have no holes
            chances[part] = 0 if part.separator == "\n" else chances[part] - 1
    while order and estimate_tokens(render() + "\n") > budget:
        order.pop().chosen.pop()
    return render()
