"""Compiles or loads the kernels before the first real frame."""

from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.simulation.shots import film, orbit, table_top

ZOOM = 0.4  # Rendering at full size would take a second, and memory that a node never gets back.


def warm_up(config: Config) -> None:
    discovery = Discovery(
        config.updated({"use_depth": True, "min_score": 0.3, "min_depth": 0, "max_depth": 5})
    )
    for shot in film(table_top(), orbit(3, sweep=0.3), zoom=ZOOM):
        for proposal in discovery.process(shot.frame).proposals:
            _ = proposal.roi, proposal.box
