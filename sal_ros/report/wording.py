"""Numbers as people read them."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def seconds(time: float) -> str:
    if time < 100:
        return f"{time:.1f} s"
    minutes = int(time // 60)
    return (
        f"{minutes} min {int(time % 60)} s"
        if minutes < 100
        else f"{minutes // 60} h {minutes % 60} min"
    )


def centimetres(metres: float) -> str:
    """Without the unit."""
    return f"{100 * metres:.0f}" if metres >= 0.01 else "<1"
