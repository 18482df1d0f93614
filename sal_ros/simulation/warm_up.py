"""Compiles or loads the kernels before the first real frame."""

from dataclasses import replace

from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film, orbit, table_top

ZOOM = 0.4  # Rendering at full size would take a second, and memory that a node never gets back.
STAMPS = (0, 100, 200, 300, 400, 410)  # ms; the last frame is a propagated one


def warm_up(config: Config) -> None:
    """Process a few small simulated frames, so that the first real one finds its kernels ready."""
    discovery = Discovery(
        config.updated(
            {"use_depth": True, "min_score": 0.3, "min_depth": 0, "max_depth": 5, "fps": 10}
        ).updated({"learned": False, "detect_period": 0.1})
    )
    scene, poses = table_top(), orbit(3, sweep=0.3)
    nudged = Scene([body.moved((0.02 * body.is_object, 0, 0)) for body in scene.bodies])
    shots = [*film(scene, poses, zoom=ZOOM), *film(nudged, [poses[-1]] * 2, zoom=ZOOM)]
    dimmed = replace(shots[2].frame, color=shots[2].frame.color // 2)  # for a change of light
    shots[2] = replace(shots[2], frame=dimmed)
    for shot, milliseconds in zip([*shots, shots[-1]], STAMPS, strict=True):
        frame = replace(shot.frame, stamp_ns=milliseconds * 10**6, pose=shot.pose)
        for proposal in discovery.process(frame).proposals:
            _ = proposal.roi, proposal.box
    discovery.reset()
    for shot in shots[:2]:
        discovery.process(replace(shot.frame, depth=None))
