"""How the folders of a selector's variants are named. config/selectors.py explains them."""

FAMILY_MARK = "@"


def split_family(folder: str) -> tuple[str, str]:
    """The selector's name, and the kind of model that it serves if the folder says."""
    name, _, family = folder.partition(FAMILY_MARK)
    return name, family


def with_family(name: str, family: str) -> str:
    return f"{name}{FAMILY_MARK}{family}" if family else name


def point_name(curve: str, count: int) -> str:
    name, family = split_family(curve)
    return with_family(f"{name}-{count}", family)
