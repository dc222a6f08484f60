"""What all solvers are built from. It names none of them."""

__all__: list[str] = []
