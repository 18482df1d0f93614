"""A model of a real RGB-D camera, which adds noise and artefacts to a perfect rendering."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from sal_ros.simulation.materials import smooth_noise
from sal_ros.simulation.render import Rendering

MID_GREY = 125
DEPTH_STEP = 0.025  # the relative change of depth between two pixels that counts as a step


@dataclass(frozen=True)
class Sensor:
    """A structured-light or stereo camera. The defaults are close to a first-generation Kinect."""

    gain: tuple[float, ...] = (1.0, 1.0, 1.0)  # exposure and white balance, per channel
    vignetting: float = 0.2  # the loss of light in the corners
    blur: tuple[float, ...] = (0.7, 0.7)  # pixels, in x and y
    color_noise: float = 2.0  # grey levels
    baseline: float = 0.075  # metres to the projector, whose shadows have no depth
    depth_noise: float = 0.0012  # metres at one metre; it grows with depth squared
    depth_quantum: float = 0.0028  # metres between depth steps at one metre; grows with its square
    depth_softness: float = 1.5  # pixels over which the sensor rounds creases
    edge_wobble: float = 0.8  # pixels by which depth edges are displaced at random
    grazing: float = 0.15  # surfaces that face the camera by a smaller cosine give no depth
    offset: tuple[float, ...] = (0.0, 0.0)  # pixels between depth and colour, in x and y
    bleed: float = 0.0  # pixels over which a stereo matcher smears depth across edges and holes
    sparseness: int = 1  # only one pixel in so many has depth, in a regular pattern
    blind_margin: int = 0  # pixels without depth along two sides of the image
    max_range: float = 8.0  # metres
    exposure: float = 1.0  # times what the automatic exposure chooses; above 1, whites blow out
    contrast: float = 1.0  # the exponent of the tone curve
    grain: float = 1.0  # a factor on the size of the noise's speckles
    min_range: float = 0.0  # metres
    edge_gap: float = 0.0  # pixels without depth on either side of a depth step
    mismatch: float = 0.0  # roughly the share of the image that a stereo matcher rejects
    blotches: float = 0.0  # grey levels of the coarse colour noise that denoising leaves

    @classmethod
    def random(cls, rng: Generator) -> "Sensor":
        """Return a random camera, at times with motion blur, stereo artefacts or sparse depth."""
        shaken, stereo = rng.random() < 0.22, rng.random() < 0.2
        return cls(
            gain=tuple(rng.uniform(0.45, 1.4) * rng.uniform(0.85, 1.1, 3)),
            vignetting=rng.uniform(0, 0.5),
            blur=tuple(rng.uniform(0.5, 2.5 if shaken else 1.1, 2)),
            color_noise=rng.uniform(1, 5),
            baseline=rng.choice([-1, 1]) * rng.uniform(0.01, 0.08),
            depth_noise=rng.uniform(0.0005, 0.0018) * (rng.uniform(1.5, 3.5) if stereo else 1),
            depth_quantum=rng.choice([0.001, 0.0028, 0.0028]),
            depth_softness=rng.uniform(1, 3.5),
            edge_wobble=rng.uniform(0.4, 2.5 if stereo else 1.5),
            grazing=rng.uniform(0.05, 0.35),
            offset=tuple(rng.normal(0, 4 if shaken else 1.3, 2)),
            bleed=rng.uniform(1, 4) if stereo else 0,
            sparseness=int(rng.integers(2, 5)) if rng.random() < 0.07 else 1,
            blind_margin=rng.choice([0, int(rng.integers(5, 45))]),
        )

    @classmethod
    def random_imperfect(cls, rng: Generator) -> "Sensor":
        """Return a random camera that is often badly exposed, misregistered or of short range."""
        return replace(
            cls.random(rng),
            offset=tuple(rng.normal(0, rng.choice([1, 2, 3, 6]), 2)),
            max_range=rng.choice([8, 8, rng.uniform(3.5, 6)]),
            exposure=rng.choice([1, rng.uniform(0.55, 1.9)]),
            contrast=rng.uniform(0.65, 1.25),
        )

    @classmethod
    def random_stereo(cls, rng: Generator) -> "Sensor":
        """Return a camera like a RealSense D400: wavy depth, fattened edges and many holes."""
        return replace(
            cls.random_imperfect(rng),
            baseline=-rng.uniform(0.04, 0.095),
            depth_noise=rng.uniform(0.0012, 0.005),
            depth_quantum=0.001,
            edge_wobble=rng.uniform(1, 3),
            grazing=rng.uniform(0.1, 0.45),
            bleed=rng.uniform(1, 5),
            sparseness=1,
            min_range=rng.uniform(0.15, 0.45),
            edge_gap=rng.choice([0, rng.uniform(2, 9)], p=[0.3, 0.7]),
            mismatch=rng.uniform(0, 0.55),
        )

    def dimmed(self, rng: Generator) -> "Sensor":
        """Return this camera in poor light, which makes its colour dark, tinted and noisy."""
        tint = np.exp(rng.normal(0.08, 0.14) * np.array([1, 0.3, -1.5]))
        return replace(
            self,
            gain=tuple(self.gain * tint),
            exposure=rng.uniform(0.35, 0.9),
            contrast=rng.uniform(1, 1.6),
            color_noise=rng.uniform(2, 6),
            blotches=rng.uniform(0.5, 3),
        )

    def zoomed(self, zoom: float) -> "Sensor":
        """Return a camera with the same artefacts in an image of `zoom` times the size."""
        return replace(
            self,
            blur=tuple(max(zoom * blur, 0.5) for blur in self.blur),
            depth_softness=zoom * self.depth_softness,
            edge_wobble=zoom * self.edge_wobble,
            offset=tuple(zoom * offset for offset in self.offset),
            bleed=zoom * self.bleed,
            blind_margin=round(zoom * self.blind_margin),
            edge_gap=zoom * self.edge_gap,
            grain=zoom * self.grain,
        )

    def color(self, rendering: Rendering, rng: Generator) -> np.ndarray:
        """Return the measured colour image, HxWx3 uint8 RGB."""
        shape = rendering.depth.shape
        y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in shape)
        light = 1 - self.vignetting * (x**2 + y[:, None] ** 2) / 2
        color = rendering.color * light[..., None] * np.array(self.gain, np.float32)
        color *= (MID_GREY / max(color.mean(), 1)) ** 0.6  # Automatic exposure goes part way.
        color = self.exposure * MID_GREY * cv2.pow(color / MID_GREY, self.contrast)
        color = cv2.GaussianBlur(color, (0, 0), sigmaX=self.blur[0], sigmaY=self.blur[1])
        color += self.color_noise * cv2.merge([self._speckle(rng, shape, 2) for _ in range(3)])
        if self.blotches:
            color += self.blotches * cv2.merge([self._speckle(rng, shape, 7) for _ in range(3)])
        return np.clip(color, 0, 255).astype(np.uint8)

    def depth(self, rendering: Rendering, rng: Generator) -> np.ndarray:
        """Return the measured depth, HxW float32 metres in whole millimetres, NaN for none."""
        shape = rendering.depth.shape
        # The sensor measures disparity, so its errors are uniform in inverse depth.
        inverse = 1 / rendering.depth
        holes = self._holes(rendering, rng)
        if self.bleed:
            fattened = cv2.dilate(inverse, np.ones((round(self.bleed) + 1,) * 2, np.uint8))
            inverse = cv2.GaussianBlur(fattened, (0, 0), self.bleed)
            holes = cv2.blur(holes.astype(np.float32), (5, 5)) > 0.7
        if self.mismatch or self.edge_gap:
            holes |= self._unmatched(rendering, rng)
        inverse = cv2.bilateralFilter(inverse, 0, 0.03, self.depth_softness)
        inverse += self.depth_noise * (
            self._speckle(rng, shape, 18 if self.bleed else 5) + 0.7 * self._speckle(rng, shape, 40)
        )
        inverse = np.maximum(np.round(inverse / self.depth_quantum), 1) * self.depth_quantum
        depth: np.ndarray = np.where(holes, np.nan, np.round(1 / inverse, 3)).astype(np.float32)

        x, y = (
            (axis + offset + self.edge_wobble * self._speckle(rng, shape, 6)).astype(np.float32)
            for axis, offset in zip(np.indices(shape)[::-1], self.offset, strict=True)
        )
        depth = cv2.remap(depth, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        depth[: self.blind_margin // 2] = depth[:, shape[1] - self.blind_margin :] = np.nan
        if self.sparseness > 1:
            y, x = np.indices(shape)
            depth[(x + rng.integers(2) * y) % self.sparseness > 0] = np.nan
        return depth

    def _holes(self, rendering: Rendering, rng: Generator) -> np.ndarray:
        depth, shape = rendering.depth, rendering.depth.shape
        towards_projector = np.s_[:, :: 1 if self.baseline > 0 else -1]
        disparity = rendering.camera.fx * abs(self.baseline) / depth[towards_projector]
        column = np.arange(shape[1]) + disparity
        shadow = (column < np.maximum.accumulate(column, axis=1) - 1)[towards_projector]
        grazing = rendering.facing < self.grazing * (1 + 0.4 * self._speckle(rng, shape, 10))
        # Shiny and dark surfaces fail first where they turn away from the camera.
        failing = rendering.dropout * (1.7 - rendering.facing)
        patchy = (
            ndtr(0.9 * self._speckle(rng, shape, 24) + 0.6 * self._speckle(rng, shape, 7)) < failing
        )
        return shadow | grazing | patchy | (depth > self.max_range) | (depth < self.min_range)

    def _unmatched(self, rendering: Rendering, rng: Generator) -> np.ndarray:
        """Return where stereo matching fails: along depth steps, and in blobs on poor surfaces."""
        shape = rendering.depth.shape
        is_step = np.abs(cv2.Laplacian(np.log(rendering.depth), cv2.CV_32F)) > DEPTH_STEP
        to_step = cv2.distanceTransform((~is_step).view(np.uint8), cv2.DIST_L2, 3)
        beside_step = to_step < self.edge_gap * (1 + 0.45 * self._speckle(rng, shape, 30))
        # Black surfaces swallow the projected pattern, and screens outshine it.
        light = cv2.blur(rendering.color.mean(axis=2), (5, 5))
        poorness = np.interp(light, (25, 70, 200, 260), (0.9, 0, 0, 0.7)) + 0.6 - rendering.facing
        poorness += 0.7 * np.sin(rendering.labels * 1e4 * self.mismatch)  # fixed for each body
        poorness += 0.6 * self._speckle(rng, shape, 110) + 0.45 * self._speckle(rng, shape, 14)
        return beside_step | (ndtr(poorness) > 1 - self.mismatch)

    def _speckle(self, rng: Generator, shape: tuple[int, ...], pixels: int) -> np.ndarray:
        size = self.grain * pixels
        return smooth_noise(rng, shape, (int(shape[0] / size), int(shape[1] / size)))


SensorMaker = Callable[[Generator], Sensor]  # makes a random camera, such as `Sensor.random`
