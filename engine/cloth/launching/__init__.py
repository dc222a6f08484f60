"""How cloths are shared out over each backend. `cpu` and `gpu` each have `record` and `tile_room`."""

__all__: list[str] = []
