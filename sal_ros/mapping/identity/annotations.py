"""What becomes of labels and corrections when the map itself merges two objects."""

from sal_ros.data.marks import Marks
from sal_ros.mapping.editor import Annotation, shared_naming
from sal_ros.mapping.objects import Objects


def is_overruled(objects: Objects, id: int, other: int) -> bool:
    """Return whether a rejected object is a piece or a copy of one that the user has kept.

    That is so if `other` was on the list too, or has been corrected. Any other is a newcomer.
    """
    ours, theirs = objects.details[id].marks, objects.details[other].annotation
    if not ours.rejected_among or theirs.marks.rejected_among:
        return False
    return theirs.must_be_kept or (objects.is_candidate(other) and other <= ours.rejected_among)


def pool_annotations(objects: Objects, kept: int, ended: int) -> None:
    """Give an object the label and marks of the one that it absorbs, and keep its parts in step."""
    pair = [
        objects.details[id].annotation
        for id, other in ((kept, ended), (ended, kept))
        if not is_overruled(objects, id, other)
    ]
    wholes = [each.marks.part_of for each in pair if each.marks.part_of]
    rejected_among = max(each.marks.rejected_among for each in pair)
    marks = Marks(False, rejected_among, wholes[0] if wholes else 0)
    pooled = Annotation(None, marks).labelled(*shared_naming(pair))
    others = objects.candidate_ids if wholes else ()
    for id in [kept, *(id for id in others if objects.details[id].marks.part_of in wholes)]:
        objects.details[id].annotation = pooled
