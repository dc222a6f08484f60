"""What solvers of ropes, soft bodies and the like are built from. Their items are points in world space."""

__all__: list[str] = []
