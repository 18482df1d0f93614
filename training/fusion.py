"""Fits the ranking model that takes the pretrained networks' prediction as input."""

import functools
from functools import partial
from typing import NamedTuple

import numpy as np

from sal_ros import Config
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.detection.detector import Cues, Detector
from sal_ros.detection.network_support import PatchPrediction
from sal_ros.detection.ranking.fusion import FUSION_MODEL, fusion_features
from sal_ros.detection.ranking.scoring import rank_proposals
from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.models.boosted_trees import MODELS, model_path
from sal_ros.networks.worker import load_segmenter
from sal_ros.preprocessing.grid_images import color_grid, make_grid
from sal_ros.runtime.threads import SEQUENTIAL
from training.boosting import SEED, calibrate, fit
from training.collages import Labelled, collage
from training.examples import true_overlaps, without_people
from training.sources import CLIP_SEEDS, HELD_OUT_CLIP_SEEDS, Sources
from training.targets import best_ious, ranking_samples, reported_proposals
from training.walks import kind_of, labelled_walk
from training.workers import for_each

TREES = 300
CLIP_FRAMES, USED_EVERY = 7, 3  # The first frame is the keyframe, which later ones see warped.
COLLAGE_EVERY = 8  # With depth, one seed in so many gives a collage of OSD's stills.
PHOTO_WEIGHT = 0.5  # with depth, since the photographs' own is coarse
# The quality may only rise or only fall with these features, whatever the examples suggest.
RISING = ("quality", "predicted_object", "mask_iou", "mask_support", "objectness", "vote_iou")
FALLING = ("predicted_person",)

_segmenter = functools.cache(lambda: load_segmenter(Config(), 1))


class RankedFrame(NamedTuple):
    """A frame's proposals, with what the fusion model sees of them and their true IoUs."""

    members: np.ndarray  # proposals x patches mask
    areas: np.ndarray  # cells in each patch
    features: np.ndarray
    ious: np.ndarray
    weight: float = 1.0


def refit_fusion(sources: Sources, has_depth: bool) -> None:
    """Fit, calibrate and write the fusion model for frames with or without depth."""

    def frames(seeds: range, held_out: bool) -> list[RankedFrame]:
        # Without depth SAM runs too, and a clip takes twice as long.
        clips = for_each(partial(_clip, sources, has_depth, held_out), seeds[:: 2 - has_depth])
        return [frame for clip in clips for frame in clip]

    rng, path = np.random.default_rng(SEED), model_path(MODELS, FUSION_MODEL, has_depth)
    fitted = frames(sources.seeds(CLIP_SEEDS), False)
    samples = [ranking_samples(each.features, each.ious, each.weight, rng) for each in fitted]
    slopes = dict.fromkeys(RISING, 1) | dict.fromkeys(FALLING, -1)
    model = fit(path, samples, TREES, slopes=slopes, rate=0.06)
    reported = [
        reported_proposals(members, model.predict(features), areas, ious)
        for members, areas, features, ious, _ in frames(sources.seeds(HELD_OUT_CLIP_SEEDS), True)
    ]
    calibrate(path, *np.vstack(reported).T)


def _clip(sources: Sources, has_depth: bool, held_out: bool, seed: int) -> list[RankedFrame]:
    """Rank some frames of a short clip with the prediction for its first frame."""
    weight = 1.0
    if has_depth and seed % COLLAGE_EVERY == 0:
        clip = [collage(sources.real_stills(held_out), np.random.default_rng(seed))]
    else:
        walk = labelled_walk(sources, has_depth, held_out, seed, CLIP_FRAMES)
        clip = [Labelled(frame, without_people(labels)) for frame, labels in walk]
        weight = PHOTO_WEIGHT if has_depth and kind_of(has_depth, seed) == "photo" else weight
    images = [FlowImage.of(color_grid(frame).color) for frame, _ in clip]
    prediction = _segmenter().predict(clip[0].frame.color, images[0].shape, has_depth)
    flow, step, frames = Flow.still(images[0], images[0]), None, []
    for number, still in enumerate(clip):
        if number:
            step = Flow(images[number - 1], images[number])
            if not step.is_sound:
                break
            flow = flow.then(step)
        if number % USED_EVERY == 0:
            frames.append(_ranked(still, prediction.warped(flow), None if has_depth else step))
    return [each._replace(weight=weight) for each in frames]


def _ranked(still: Labelled, prediction: NetworkPrediction, flow: Flow | None) -> RankedFrame:
    config, cues = Config(), Cues(flow=flow, prediction=prediction)
    analysis = Detector().analyze(still.frame, make_grid(still.frame), config, SEQUENTIAL, cues)
    segmentation = analysis.segmentation
    areas = segmentation.graph.regions["area"].astype(np.int32)
    summed = PatchPrediction(prediction, segmentation.patches, areas)
    suggested = summed.with_own_objects(np.empty((0, len(areas)), bool), True)
    blobs, tree = analysis.blobs.result(), analysis.tree.result()
    ranking = rank_proposals(segmentation, blobs, tree, suggested, config)
    features = fusion_features(ranking, summed.support(ranking.members))
    ious = best_ious(ranking.members, features["area"], *true_overlaps(segmentation, still.labels))
    return RankedFrame(ranking.members, areas, features, ious)
