"""The GPU behind the device interface."""

__all__: list[str] = []
