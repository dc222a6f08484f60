"""Flags in a Panda3D scene: a Geom for each, refreshed by a task from steps of a fixed length.

python examples/panda3d_flags.py               in a window; Space turns the wind off and on
python examples/panda3d_flags.py flags.png     two seconds in, with no display and no OpenGL
"""

import sys

import numpy as np
import trimesh
from direct.showbase.ShowBase import ShowBase
from panda3d import core

import treadle

WIND = (5.0, 0.0, -1.5)
PLACES = np.array([(-2.3, 0, 0), (-0.6, 0, 0), (1.1, 0, 0)])
POLE_HEIGHT, POLE_RADIUS = 2.4, 0.025
COLOURS = [(0.85, 0.13, 0.15), (1.0, 0.76, 0.16), (0.15, 0.4, 0.85)]
BEFORE_RENDERING = 49  # Panda3D draws in a task of sort 50


class Mesh:
    """A Geom with a second, reversed side, since fixed-function lighting has only one."""

    def __init__(self, parent, positions, normals, triangles, colours):
        layout = core.GeomVertexFormat()
        for name, contents in (("vertex", "C_point"), ("normal", "C_normal"), ("color", "C_color")):
            column = core.GeomVertexArrayFormat(name, 3, core.Geom.NT_float32, getattr(core.Geom, contents))
            layout.add_array(column)
        data = core.GeomVertexData(
            "mesh", core.GeomVertexFormat.register_format(layout), core.Geom.UH_dynamic
        )
        faces = core.GeomTriangles(core.Geom.UH_static)
        faces.set_index_type(core.Geom.NT_uint32)
        both_sides = np.vstack([triangles, triangles[:, ::-1] + len(positions)])
        faces.modify_vertices().modify_handle().copy_data_from(both_sides.astype(np.uint32))

        self.node = core.GeomNode("mesh")
        self.node.add_geom(core.Geom(data))
        self.move(positions, normals)
        self._write(2, *[np.broadcast_to(colours, positions.shape)] * 2)
        self.node.modify_geom(0).add_primitive(faces)
        parent.attach_new_node(self.node).set_attrib(core.ColorAttrib.make_vertex())

    def move(self, positions, normals):
        self._write(0, positions, positions)
        self._write(1, normals, -normals)

    def _write(self, array, front, back):
        handle = self.node.modify_geom(0).modify_vertex_data().modify_array_handle(array)
        handle.copy_data_from(np.ascontiguousarray([front, back], np.float32))


class Flags(ShowBase):
    def __init__(self, world):
        core.load_prc_file_data("", "window-title Flags\nwin-size 960 600\naudio-library-name null")
        super().__init__()
        self.world, self.stepper = world, treadle.FixedStep(world, 1 / 60)
        self.scene = self.render.attach_new_node("scene")
        self.scene.set_p(90)  # Treadle has y up, and Panda3D z
        self._add_surroundings()

        sheet = treadle.Fabric.grid(30, 21, size=(1.2, 0.8), plane="xy")
        raised = sheet.vertices + (0.6 + POLE_RADIUS, POLE_HEIGHT - 0.45, 0)
        fabric = treadle.Fabric.from_mesh(raised, sheet.triangles, pinned="left")
        world.wind = WIND
        self.flags = world.add_cloths(fabric, len(PLACES), origin=PLACES, frequency=600, gusts=0.5, lift=0.5)
        self.flags.capsules = [[(0, 0, 0, POLE_RADIUS), (0, POLE_HEIGHT, 0, POLE_RADIUS)]]
        stripe = np.abs(sheet.vertices[:, 1:2]) < 0.14
        self.meshes = [
            Mesh(
                self.scene, flag.world_positions, flag.normals, fabric.triangles, np.where(stripe, 1, colour)
            )
            for flag, colour in zip(self.flags, COLOURS, strict=True)
        ]

        # The game's own tasks go between these two, and run while the cloth does.
        self.task_mgr.add(self.simulate, "simulate cloth", sort=-10)
        self.task_mgr.add(self.show_cloth, "show cloth", sort=BEFORE_RENDERING)
        self.accept("space", self.switch_wind)
        self.accept("escape", self.userExit)

    def simulate(self, task):
        self.stepper.advance(self.clock.dt)
        return task.cont

    def show_cloth(self, task):
        positions = self.stepper.interpolate(self.flags, "world_positions")
        normals = self.stepper.interpolate(self.flags, "normals")
        for mesh, *arrays in zip(self.meshes, positions, normals, strict=True):
            mesh.move(*arrays)
        return task.cont

    def switch_wind(self):
        self.world.wind = (0, 0, 0) if self.world.wind.any() else WIND

    def _add_surroundings(self):
        poles = [
            trimesh.creation.cylinder(POLE_RADIUS, segment=[place, place + (0, POLE_HEIGHT, 0)])
            for place in PLACES
        ]
        lawn = trimesh.creation.cylinder(3.2, segment=[(-0.3, -0.001, 0), (-0.3, 0, 0)], sections=64)
        for solid, colour in (*((pole, (0.68, 0.56, 0.44)) for pole in poles), (lawn, (0.58, 0.76, 0.48))):
            corners, normals = solid.triangles.reshape(-1, 3), solid.face_normals.repeat(3, axis=0)
            Mesh(self.scene, corners, normals, np.arange(len(corners)).reshape(-1, 3), colour)

        sky, sun = core.AmbientLight("sky"), core.DirectionalLight("sun")
        sky.color, sun.color, sun.direction = (0.5, 0.5, 0.55, 1), (0.7, 0.68, 0.6, 1), (0.7, 0.6, -0.5)
        for light in (sky, sun):
            self.render.set_light(self.render.attach_new_node(light))
        self.set_background_color(0.72, 0.84, 0.95, 1)
        self.disable_mouse()
        self.camera.set_pos(1.5, -7.2, 1.6)
        self.camera.look_at(0, 0, 1.2)


def start_headless(world):
    """With Panda3D's software renderer, and a clock that gives 50 frames to the second."""
    core.load_prc_file_data("", "load-display p3tinydisplay TinyOffscreenGraphicsPipe\nwindow-type offscreen")
    clock = core.ClockObject.get_global_clock()
    clock.mode, clock.dt = core.ClockObject.M_non_real_time, 1 / 50
    return Flags(world)


def main(picture=None):
    with treadle.World() as world:
        if picture is None:
            Flags(world).run()
            return
        app = start_headless(world)
        while app.stepper.time < 2:
            app.task_mgr.step()
        if not app.win.save_screenshot(core.Filename.from_os_specific(picture)):
            sys.exit(f"cannot write {picture}")
        print(f"wrote {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:])
