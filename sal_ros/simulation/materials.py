"""Generated materials and textures: plain, printed, striped, wooden and tiled."""

import colorsys
import string
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

TEXTURE_SIZE = 192


@dataclass(frozen=True)
class Material:
    """A surface's texture, and how the surface responds to light and to a depth sensor."""

    texture: np.ndarray  # square, RGB uint8
    gloss: float = 0.1  # the strength of highlights
    dropout: float = 0.0  # the share of the surface that gives no depth
    clearness: float = 0.0  # the share of light that passes through
    mirror: float = 0.0  # the share of light that it reflects at a glancing angle
    glow: float = 0.0  # the light that it emits, as a screen or a window does


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> np.ndarray:
    """Return float32 noise of about unit variance, smooth over (rows, columns) `cells`."""
    lattice = rng.standard_normal((max(cells[0], 2), max(cells[1], 2)), np.float32)
    return cv2.resize(lattice, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def random_color(rng: Generator, vivid: float = 0.6) -> tuple[float, ...]:
    """Return an RGB colour: saturated with probability `vivid`, else near white, grey or black."""
    if rng.random() < vivid:
        hue = rng.random() if rng.random() < 0.6 else rng.uniform(0, 0.15)
        saturation, value = rng.uniform((0.35, 0.3), (0.95, 1))
    else:
        hue, saturation = rng.random(), rng.uniform(0, 0.2)
        value = rng.uniform(0.75, 1) if rng.random() < 0.6 else rng.uniform(0.08, 0.7)
    return tuple(255 * part for part in colorsys.hsv_to_rgb(hue, saturation, value))


def plain(color: tuple[float, ...]) -> np.ndarray:
    """Return a texture of one RGB colour."""
    return np.full((TEXTURE_SIZE, TEXTURE_SIZE, 3), color, np.uint8)


def printed(rng: Generator, base: tuple[float, ...]) -> np.ndarray:
    """Return a packaging texture: bands, panels, logos, photographs and lettering on `base`."""
    texture = plain(base)
    inks = [base, *(random_color(rng) for _ in range(rng.integers(2, 5)))]
    for _ in range(rng.integers(2, rng.choice([8, 20, 40]))):
        ink = inks[rng.integers(len(inks))]
        x, y = rng.integers(0, TEXTURE_SIZE, 2).tolist()
        width, height = rng.integers(4, TEXTURE_SIZE // 3, 2).tolist()
        motif = rng.choice(["band", "panel", "logo", "photograph", "word", "word", "small print"])
        if motif == "band":
            texture[y : y + height] = ink
        elif motif == "panel":
            texture[y : y + height, x : x + 2 * width] = ink
        elif motif == "logo":
            cv2.ellipse(texture, (x, y), (width, height // 2), 0, 0, 360, ink, -1, cv2.LINE_AA)
        elif motif == "photograph":
            area = texture[y : y + 20 + height, x : x + 20 + width]
            blend = np.clip(0.5 + 0.5 * smooth_noise(rng, area.shape, (9, 9)), 0, 1)[..., None]
            area[:] = blend * ink + (1 - blend) * random_color(rng)
        else:
            lines, scale = (1, rng.uniform(0.7, 1.8)) if motif == "word" else (5, 0.35)
            for line in range(lines):
                word = "".join(rng.choice(list(string.ascii_letters), rng.integers(4, 12)))
                origin, weight = (x // 2, y + 10 * line), round(1 + 1.5 * scale)
                cv2.putText(texture, word, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, weight)
    if rng.random() < 0.6:  # Real print is never flat: pictures, creases and wear.
        shading = (
            smooth_noise(rng, texture.shape, (5, 5))
            + smooth_noise(rng, texture.shape, (40, 40)) / 2
        )
        texture = np.clip(
            texture * (1 + rng.uniform(0.03, 0.15) * shading[..., None]), 0, 255
        ).astype(np.uint8)
    return texture


def pictured(rng: Generator, photos: Sequence[np.ndarray]) -> np.ndarray:
    """Return the texture of a cover, poster or screen, often with one of `photos` on it."""
    if rng.random() < 0.2:
        texture = page(rng)
    elif rng.random() < 0.5:
        texture = printed(rng, random_color(rng))
    else:
        texture = _titled(rng)
    if photos and rng.random() < 0.55:
        photo = photos[int(rng.integers(len(photos)))]
        y, x = (rng.integers(side // 2) for side in photo.shape[:2])
        margins = rng.integers(0, 70, 4) * (rng.random(4) < 0.5)
        area = texture[
            margins[0] : TEXTURE_SIZE - margins[1], margins[2] : TEXTURE_SIZE - margins[3]
        ]
        area[:] = cv2.resize(photo[y:, x:], area.shape[1::-1], interpolation=cv2.INTER_AREA)
    return texture


def page(rng: Generator) -> np.ndarray:
    """Return the texture of a page with columns of text."""
    rows, columns = np.indices((TEXTURE_SIZE, TEXTURE_SIZE))
    is_line = (rows % 6 < 2) & (columns % rng.choice([64, 96, 192]) > 12) & (abs(rows - 96) < 80)
    is_ink = is_line & (smooth_noise(rng, rows.shape, (30, 20)) > rng.uniform(-1.5, 0.5))
    texture = plain((rng.uniform(215, 255),) * 3)
    texture[is_ink] = rng.uniform(60, 170)
    return cv2.blur(texture, (3, 3))


def _titled(rng: Generator) -> np.ndarray:
    texture, ink = plain(random_color(rng)), random_color(rng, vivid=0.3)
    for y in rng.integers(25, TEXTURE_SIZE, rng.integers(1, 5)).tolist():
        word, scale = "".join(rng.choice(list(string.ascii_letters), 7)), rng.uniform(0.4, 1.3)
        cv2.putText(texture, word, (15, y), cv2.FONT_HERSHEY_SIMPLEX, scale, ink, round(3 * scale))
    return texture


def grained(rng: Generator, base: tuple[float, ...], strength: float) -> np.ndarray:
    """Return a noisy texture, which resembles wood if the noise is stretched and else stone."""
    shape = (TEXTURE_SIZE, TEXTURE_SIZE)
    grain = smooth_noise(rng, shape, (int(rng.integers(3, 90)), int(rng.integers(30, 150))))
    grain += smooth_noise(rng, shape, (6, 12))
    return np.clip((1 + strength * grain[..., None]) * base, 0, 255).astype(np.uint8)


def _ruled(rng: Generator, texture: np.ndarray, crossed: bool) -> np.ndarray:
    """Draw stripes into the texture in place, or a grid if `crossed`, and return it."""
    period = int(rng.integers(8, 40))
    lines = np.arange(TEXTURE_SIZE) % period < rng.choice([1, 2, period // 2])
    ink = (texture[0, 0] + np.array(random_color(rng))) / 2
    texture[:, lines] = ink
    if crossed:
        texture[lines] = ink
    return texture


def object_material(rng: Generator) -> Material:
    """Return a random material for an object: mostly printed, at times shiny or transparent."""
    base, style = random_color(rng), rng.random()
    if style < 0.55:
        texture = printed(rng, base)
    elif style < 0.63:
        texture = _ruled(rng, plain(base), crossed=False)
    else:
        texture = grained(rng, base, rng.choice([0.01, 0.01, 0.1]))
    if rng.random() < 0.04:
        return Material(texture, 0.9, rng.uniform(0.4, 1), clearness=rng.uniform(0.4, 0.8))
    shiny = rng.random() < (0.6 if max(base) < 60 else 0.15)
    if shiny:
        return Material(texture, rng.uniform(0.2, 0.9), rng.uniform(0.1, 0.75))
    return Material(texture, rng.uniform(0, 0.3))


def room_material(rng: Generator, vivid: float = 0.4) -> Material:
    """Return a nearly plain material for a wall, a floor or furniture."""
    texture = grained(rng, random_color(rng, vivid), rng.choice([0.005, 0.02, 0.04, 0.09]))
    if rng.random() < 0.12:
        texture = _ruled(rng, texture, crossed=rng.random() < 0.7)
    dropout = rng.uniform(0.05, 0.5) if rng.random() < 0.1 else 0
    return Material(texture, rng.uniform(0, 0.3), dropout)


def wood(rng: Generator) -> Material:
    """Return a wooden material, half of the time divided into boards."""
    base = colorsys.hsv_to_rgb(*rng.uniform((0.04, 0.25, 60), (0.12, 0.75, 240)))
    texture = grained(rng, base, rng.uniform(0.03, 0.12))
    if rng.random() < 0.5:  # boards
        board = np.arange(TEXTURE_SIZE) // rng.integers(12, 60)
        shades = rng.normal(1, 0.07, TEXTURE_SIZE)[board] - 0.3 * (np.diff(board, prepend=0) > 0)
        texture = np.clip(texture * shades[:, None], 0, 255).astype(np.uint8)
    return Material(texture, rng.uniform(0, 0.4), mirror=rng.choice([0, 0, 0.25]))


def patterned(rng: Generator, vivid: float = 0.4) -> Material:
    """Return a matt material such as carpet, cloth or tiles."""
    texture = grained(rng, random_color(rng, vivid), rng.choice([0.02, 0.06, 0.12, 0.25]))
    if rng.random() < 0.35:
        texture = _ruled(rng, texture, crossed=rng.random() < 0.6)
    return Material(texture, 0.0)


def plastic(rng: Generator, vivid: float = 0.25) -> Material:
    """Return a plain material. Nearly half are black, and those often give no depth."""
    if rng.random() < 0.45:
        dropout = rng.choice([0, 0, 0.3, 0.8])
        return Material(plain((rng.uniform(12, 60),) * 3), rng.uniform(0, 0.5), dropout)
    return Material(plain(random_color(rng, vivid)), rng.uniform(0, 0.4))


def metal(rng: Generator) -> Material:
    """Return a grey, reflecting material whose depth often has holes."""
    texture = grained(rng, (rng.uniform(90, 220),) * 3, 0.08)
    return Material(texture, 0.9, rng.uniform(0, 0.9), mirror=0.6)


def furniture_material(rng: Generator) -> Material:
    """Return wood, lacquer, polished stone or paint."""
    if rng.random() < 0.45:
        return wood(rng)
    if rng.random() < 0.3:  # lacquer or polished stone
        texture = grained(rng, random_color(rng, 0.35), 0.02)
        return Material(texture, 0.5, rng.uniform(0, 1.3) * (texture.mean() < 90), mirror=0.6)
    return room_material(rng, vivid=0.3)
