"""Checking a classical method's parameters."""

from centerbench.core.errors import InputError


def check_limits(method: object, **limits: tuple[float, float]) -> None:
    """Refuse a parameter that lies outside its (least, greatest) value."""
    for name, (low, high) in limits.items():
        if not low <= (value := getattr(method, name)) <= high:
            owner = type(method).__name__.lower()
            raise InputError(f"{owner}: {name} must be from {low} to {high}, not {value}")
