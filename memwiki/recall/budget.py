"""Fit whole items from several sections into a number of tokens."""

from collections.abc import Callable, Sequence

from memwiki.text.tokens import estimate_tokens

FIRST = 1000
"""The share of a part that goes before all others."""


class Part:
    def __init__(
        self,
        label: str,
        items: list[str],
        share: float,
        noun: str = "",
        total: int = 0,
        separator: str = "\n- ",
        layer: str = "",
    ) -> None:
        """`items` are the best of `total`, best first, and `noun` is what one is called.

        `share` is how much of a tight budget the part gets, against the others.
        """
        self.label, self.items, self.share = label, items, share
        self.noun, self.total, self.separator, self.layer = noun, total, separator, layer
        self.chosen: list[str] = []

    def render(self) -> str:
        opening = self.separator if self.separator.startswith("\n") else " "
        return f"{self.label}{opening}{self.separator.join(self.chosen)}".lstrip()

    @property
    def left_out(self) -> int:
        return max(self.total, len(self.items)) - len(self.chosen)


def fit(opening: str, parts: Sequence[Part], closing: Callable[[], str], budget: int) -> str:
    """The part furthest behind its share adds its next item, so no part can crowd out another."""

    def render() -> str:
        return "\n".join(
            filter(None, [opening, *(p.render() for p in parts if p.chosen), closing()])
        )

    # With nothing chosen the closing line is at its longest.
    room = budget - estimate_tokens(render() + "\n")
    if room < 0:
        return ""
    queues = [list(reversed(part.items)) for part in parts]
    spent = [0] * len(parts)
    order: list[Part] = []
    while waiting := [n for n, queue in enumerate(queues) if queue]:
        turn = min(waiting, key=lambda n: (parts[n].share < FIRST, spent[n] / parts[n].share))
        part, item = parts[turn], queues[turn].pop()
        cost = estimate_tokens(part.separator + item + ("" if part.chosen else f"\n{part.label}"))
        if cost <= room:
            part.chosen.append(item)
            order.append(part)
            room, spent[turn] = room - cost, spent[turn] + cost
        elif part.separator == "\n":  # running text, which must have no holes
            queues[turn].clear()
    while order and estimate_tokens(render() + "\n") > budget:
        order.pop().chosen.pop()
    return render()
