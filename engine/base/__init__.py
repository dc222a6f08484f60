"""What every layer uses: errors, checks, limits, rotations and structs."""

__all__: list[str] = []
