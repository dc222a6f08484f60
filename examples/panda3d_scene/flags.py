"""A batch of cloths."""

import trimesh
from geoms import add_mesh, plain, write_vertices

import treadle

WIND = (5.0, 0.0, -1.5)
PLACES = [(-2.6, 0, -2.4), (-0.6, 0, -2.4), (1.4, 0, -2.4)]
COLOURS = [(0.85, 0.13, 0.15), (0.85, 0.65, 0.14), (0.15, 0.4, 0.85)]
POLE_HEIGHT, POLE_RADIUS = 3.4, 0.025


class Flags:
    def __init__(self, world, parent):
        sheet = treadle.Fabric.grid(30, 21, size=(1.5, 1.0), plane="xy")
        raised = sheet.vertices + (0.75 + POLE_RADIUS, POLE_HEIGHT - 0.55, 0)
        fabric = treadle.Fabric.from_mesh(raised, sheet.triangles, pinned="left")
        self.cloths = world.add_cloths(
            fabric, len(PLACES), origin=PLACES, frequency=600, wind=WIND, gusts=0.5, lift=0.5
        )
        self.cloths.capsules = [[(0, 0, 0, POLE_RADIUS), (0, POLE_HEIGHT, 0, POLE_RADIUS)]]

        pole = trimesh.creation.cylinder(POLE_RADIUS, segment=[(0, 0, 0), (0, POLE_HEIGHT, 0)])
        self.drawn = [add_mesh(parent, fabric.render_mesh, plain(colour)) for colour in COLOURS]
        for flag, place in zip(self.drawn, PLACES, strict=True):
            flag.set_pos(place)
            flag.set_two_sided(True)
            add_mesh(flag, treadle.RenderMesh(pole.vertices, pole.faces), plain((0.68, 0.56, 0.44)))

    def show(self, stepper):
        for flag, vertices in zip(
            self.drawn, stepper.interpolate(self.cloths, "render_vertices"), strict=True
        ):
            write_vertices(flag, vertices)

    def switch_wind(self):
        self.cloths.wind = (0, 0, 0) if self.cloths.wind.any() else WIND
