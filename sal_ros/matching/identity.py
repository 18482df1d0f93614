"""The one function that decides whether two sightings or objects are the same physical object.

Association, merging, re-identification and relocalisation all gather `Cues`, and ask it.
"""

from typing import NamedTuple

import numpy as np

Cue = np.ndarray | float  # one value for each pair; NaN where it is unknown or would mislead
SAME = 0.5  # the affinity from which two objects are one


class IdentityRules(NamedTuple):
    """How far each cue may differ between two sightings of one object."""

    # The centres of two views lie about this share of the larger radius apart.
    radius_share: float = 0.8
    # In one place, these colour similarities run from surely different to surely alike.
    color_ramp: tuple[float, float] = (0.45, 0.9)
    # Below the first cosine, two things in one place are two. From the second, they are alike
    # whatever a turn in a hand has done to their colours and outlines.
    embedding_ramp: tuple[float, float] = (0.55, 0.85)
    # Each of these differences alone brings the resemblance down to `SAME`.
    color: float = 0.15  # one minus the similarity
    embedding: float = 0.7  # one minus the cosine, which is low for a thing that was turned over
    size: float = 0.24  # the logarithm of the ratio
    proportions: float = 0.18  # the logarithm of the factor by which each box outgrows the other
    thumbnail: float = 0.8
    margin: float = 0.05  # within which two objects look equally like a third
    split_share: float = 0.25  # of its sightings, in which one object may be found in two pieces


IDENTITY = IdentityRules()


class Cues(NamedTuple):
    """What is known about pairs of objects. The arrays broadcast against each other."""

    place: Cue  # from 0 to 1: how well their places agree
    color: Cue  # the similarity of their colours, from 0 to 1
    embedding: Cue = np.nan  # the cosine between the pretrained networks' embeddings
    size: Cue = np.nan  # the logarithm of the ratio of their sizes
    proportions: Cue = np.nan  # the logarithm of the factor by which each box outgrows the other
    thumbnail: Cue = np.nan  # the distance between their thumbnails
    offset: Cue = np.nan  # how far apart their rough places lie, over the possible error
    is_disturbed: np.ndarray | bool = False  # The place has changed, so it no longer vouches.
    may_have_moved: np.ndarray | bool = False  # Nothing shows the earlier one to be where it was.
    is_vetoed: np.ndarray | bool = False  # They were seen side by side, or were labelled apart.


class Identity(NamedTuple):
    """The affinities of pairs, from 0 to 1."""

    by_place: np.ndarray  # They are in one place, and nothing speaks against it.
    by_appearance: np.ndarray  # They look alike, and one may have come from where the other was.


def identify(cues: Cues) -> Identity:
    """Return how strongly the cues say that each pair is one object."""
    alike, is_allowed = resemblance(cues), ~np.asarray(cues.is_vetoed)
    by_color = np.fmin(np.interp(cues.color, IDENTITY.color_ramp, (0, 1)), 1)  # NaN gives 1.
    is_other_kind = np.asarray(cues.embedding) < IDENTITY.embedding_ramp[0]
    is_refuted = is_other_kind | (cues.is_disturbed & (alike < SAME))
    by_place = cues.place * by_color * (is_allowed & ~is_refuted)
    return Identity(by_place, alike * (is_allowed & cues.may_have_moved))


def resemblance(cues: Cues) -> np.ndarray:
    """Return how alike each pair is, from 0 to 1. The cue that differs most all but decides."""
    rules = IDENTITY
    # Without sizes, embeddings take over from the colours and the thumbnail, which count half.
    has_embedding = np.isnan(cues.size) & ~np.isnan(cues.embedding)
    differences = (
        (1 - cues.color) / rules.color / (1 + has_embedding),
        (1 - cues.embedding) / rules.embedding,
        cues.size / rules.size,
        cues.proportions / rules.proportions,
        cues.thumbnail / rules.thumbnail / (1 + has_embedding),
        cues.offset,
    )
    alike = SAME ** np.sqrt(sum(np.fmax(np.square(each), 0) ** 2 for each in differences))
    is_sure = has_embedding & (np.asarray(cues.embedding) > rules.embedding_ramp[1])
    # However alike two things are, their places can tell them apart.
    by_embedding = cues.embedding * SAME ** np.fmax(np.square(cues.offset), 0)
    return np.where(is_sure, np.fmax(alike, by_embedding), alike)


def proximity(distances: Cue, first_radii: Cue, second_radii: Cue, error: Cue) -> np.ndarray:
    """Return from 0 to 1 how well centres and radii agree. `error` is that of the pose."""
    larger = np.maximum(np.maximum(first_radii, second_radii), 1e-9)
    sigmas = distances / (IDENTITY.radius_share * larger + error)
    return np.exp(-0.5 * sigmas**2) * np.minimum(first_radii, second_radii) / larger


def reason(cues: Cues, index: int, is_by_place: bool) -> str:
    """Say in words why pair `index` of a row of pairs was taken for one object."""
    names = ("place", "color", "embedding", "size", "proportions", "thumbnail", "offset")
    values = {name: np.broadcast_to(getattr(cues, name), np.shape(cues.color)) for name in names}
    known = [f"{name} {row[index]:.2f}" for name, row in values.items() if np.isfinite(row[index])]
    return f"the same {'place' if is_by_place else 'appearance'} ({', '.join(known)})"
