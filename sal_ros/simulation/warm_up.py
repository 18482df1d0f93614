"""Compiles or loads the kernels before the first real frame."""

from dataclasses import replace

from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film, orbit, table_top

ZOOM = 0.4  # Rendering at full size would take a second, and memory that a node never gets back.


def warm_up(config: Config) -> None:
    discovery = Discovery(
        config.updated(
            {"use_depth": True, "min_score": 0.3, "min_depth": 0, "max_depth": 5, "fps": 10}
        ).updated({"learned": False})
    )
    scene, poses = table_top(), orbit(3, sweep=0.3)
    nudged = Scene([body.moved((0.02 * body.is_object, 0, 0)) for body in scene.bodies])
    for shot in [*film(scene, poses, zoom=ZOOM), *film(nudged, [poses[-1]] * 2, zoom=ZOOM)]:
        for proposal in discovery.process(
            replace(shot.frame, stamp_ns=None, pose=shot.pose)
        ).proposals:
            _ = proposal.roi, proposal.box
