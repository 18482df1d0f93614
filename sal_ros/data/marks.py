"""What a user's corrections say about one object, apart from its label."""

from typing import NamedTuple


class Marks(NamedTuple):
    """A user's corrections of one object. The defaults mean that there are none.

    The map goes on tracking a rejected object, and each part of a merged one. That is how it knows
    them again, and why a correction can be undone at any time.

    Attributes:
        label_cleared: Whether its label was cleared, so that none is suggested.
        rejected_among: 0 unless it is rejected; then the highest id that was listed at that time.
        part_of: 0 unless it was merged with others; then the id under which all are listed.
    """

    label_cleared: bool = False
    rejected_among: int = 0
    part_of: int = 0

    @property
    def must_be_kept(self) -> bool:
        """True if a correction would be lost with the object, so that it must not be withdrawn."""
        return bool(self.rejected_among or self.part_of)


UNMARKED = Marks()
