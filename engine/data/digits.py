"""Numbers as text for other programs to read."""

from engine.arrays import Floats


def exact_digits(values: Floats) -> list[str]:
    """The shortest digits that give each value back; empty where it is not finite."""
    import msgspec  # its JSON encoder writes them several times faster than `repr`

    listed = msgspec.json.encode(values.tolist())[1:-1].decode() + ","
    return listed.replace(".0,", ",").replace("null", "").split(",")[:-1]
