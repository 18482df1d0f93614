"""The embeddings that a map keeps, and the entries of a running map. No model is needed."""

import dataclasses

import numpy as np
import pytest

from helpers.cli import read_json
from helpers.looks import made_up_look
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.data.look import EMBEDDING_WIDTH, Crop, Subject, pack_looks, unpack_looks
from sal_ros.io.results.live_listing import LiveListing
from sal_ros.io.results.where import set_where, where_of
from sal_ros.semantics.looks import LazyView, embed_views


@pytest.fixture
def discovery(tracked):
    return Discovery(Config(learned=False), map=tracked[0].snapshot())


def test_only_new_pictures_are_embedded():
    seen = []

    def embed(rgb):
        seen.append(rgb)
        return np.full(EMBEDDING_WIDTH, len(seen), np.float16)

    rgb, mask = np.full((8, 8, 3), 90, np.uint8), np.ones((8, 8), np.uint8)
    best, second, third = (
        LazyView(Crop(n, 0, 0, 8, 8), 1 / n, rgb.copy, mask.copy) for n in (1, 2, 3)
    )
    looks = {Subject("a", 1): embed_views(embed, [best, third], 1, None)}
    looks[Subject("a", 2)] = embed_views(embed, [], 1, None)
    before, empty = unpack_looks(pack_looks(looks).tobytes()).values()
    after = embed_views(embed, [best, second], 2, before)
    assert after.embeddings[:, 0].tolist() == [1, 2, 4] and len(seen) == 4
    assert (after.color == before.color).all() and np.isclose(np.linalg.norm(after.mean), 1)
    assert not empty.crops and not empty.mean.any()


def test_looks_last_through_an_overwritten_result_but_not_their_candidate(discovery, tmp_path):
    kept, forgotten = (Subject("a", each.id) for each in discovery.candidates()[:2])
    discovery.keep_embeddings({kept: made_up_look(1), forgotten: made_up_look(2)})
    save_map(discovery, tmp_path)
    later = Discovery(Config(learned=False), map=load_map(tmp_path))
    assert [*later.embeddings()] == [kept, forgotten]
    later.forget(forgotten.id)
    save_map(later, tmp_path, overwrite=True)
    assert [*load_map(tmp_path).objects.looks] == [kept]


def test_an_ignore_mask_drops_the_looks_that_it_touches(discovery, shots):
    touched, apart = (Subject("a", each.id) for each in discovery.candidates()[:2])
    discovery.keep_embeddings(
        {touched: made_up_look(1), apart: made_up_look(2, (200, 200, 30, 30))}
    )
    table = Subject("a", discovery.surfaces()[0].id, is_surface=True)
    discovery.keep_embeddings({table: made_up_look(3, (150, 110, 20, 20))})  # in cells of 2x2
    ignore = np.zeros(shots[0].frame.color.shape[:2], bool)
    ignore[:25, :25] = ignore[230:240, 310:320] = True
    discovery.process(dataclasses.replace(shots[0].frame, ignore=ignore))
    assert [*discovery.embeddings()] == [apart]


def test_a_running_map_is_listed_as_its_result_is(discovery, tmp_path):
    first, second, third = (each.id for each in discovery.candidates()[:3])
    discovery.label(first, "mug")
    discovery.merge(second, third)
    discovery.suggest_surface_label(discovery.surfaces()[0].id, "table", 0.5)
    save_map(discovery, tmp_path)
    listing, saved = LiveListing(), read_json(tmp_path / "candidates.json")
    listing.update(discovery.candidates(), discovery.surfaces())
    assert listing.surfaces == saved["surfaces"]
    for ours, theirs in zip(listing.entries(), saved["candidates"], strict=True):
        names = "id", "label", "state", "sightings", "rests_on", "surface"
        assert [ours[name] for name in names] == [theirs[name] for name in names]
        assert where_of(ours, listing.entries(), listing.surfaces) == theirs["where"]


def test_the_words_for_one_place_in_a_crowd_are_those_for_all():
    rng = np.random.default_rng(0)
    entries = [
        {
            "id": id,
            "state": "gone" if id % 11 == 0 else "out_of_view",
            "sightings": 2,
            "label": f"thing {id}" if id % 9 == 0 else None,
            "rests_on": id - 1 if id % 7 == 0 else None,
            "box": {
                "frame_id": "map",
                "center": rng.uniform(0, (9, 9, 1)).tolist(),
                "orientation": [0, 0, 0, 1],
                "size": rng.uniform(0.05, 0.3, 3).tolist(),
            },
        }
        for id in range(1, 150)
    ]
    set_where(entries, [])
    assert [where_of(each, entries, []) for each in entries] == [e["where"] for e in entries]
