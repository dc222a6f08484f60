"""A Panda3D scene: three flags, and a dressed character from a glTF file that walks in front of them.

Space turns the flags' wind off and on. It needs `pip install panda3d panda3d-gltf`.
"""

import argparse
import sys

from direct.showbase.ShowBase import ShowBase
from flags import Flags
from geoms import add_mesh, plain
from panda3d import core
from walker import Walker

import treadle

BEFORE_RENDERING = 49  # Panda3D draws in a task of sort 50


class Scene(ShowBase):
    def __init__(self, world, options):
        core.load_prc_file_data("", "window-title Treadle\nwin-size 960 600\naudio-library-name null")
        if options.picture:  # the software renderer, and a clock that gives 50 frames to the second
            core.load_prc_file_data("", "load-display p3tinydisplay TinyOffscreenGraphicsPipe")
            clock = core.ClockObject.get_global_clock()
            clock.mode, clock.dt = core.ClockObject.M_non_real_time, 1 / 50
        super().__init__(windowType="offscreen" if options.picture else "onscreen")
        self.stepper = treadle.FixedStep(world, 1 / 60)
        self.scene = self.render.attach_new_node("scene")
        self.scene.set_p(90)  # Treadle has y up, and Panda3D z
        self.add_surroundings()
        self.flags = Flags(world, self.scene)
        self.walker = None
        if options.path:
            self.walker = Walker(world, self.scene, options.path, options.cloth, options.clip, options.speed)

        # The game's own tasks go between these two, and run while the cloth does.
        self.task_mgr.add(self.simulate, "simulate cloth", sort=-10)
        self.task_mgr.add(self.show_cloth, "show cloth", sort=BEFORE_RENDERING)
        self.accept("space", self.flags.switch_wind)
        self.accept("escape", self.userExit)

    def simulate(self, task):
        self.stepper.advance(self.clock.dt, self.walker.before_step if self.walker else None)
        return task.cont

    def show_cloth(self, task):
        self.flags.show(self.stepper)
        if self.walker:
            self.walker.show(self.stepper)
        return task.cont

    def add_surroundings(self):
        add_mesh(self.scene, treadle.Fabric.grid(2, 2, size=(7, 6)).render_mesh, plain((0.58, 0.76, 0.48)))
        sky, sun = core.AmbientLight("sky"), core.DirectionalLight("sun")
        sky.color, sun.color, sun.direction = (0.5, 0.5, 0.55, 1), (0.7, 0.68, 0.6, 1), (0.4, 0.7, -0.6)
        for light in (sky, sun):
            self.render.set_light(self.render.attach_new_node(light))
        self.set_background_color(0.72, 0.84, 0.95, 1)
        self.disable_mouse()
        self.camera.set_pos(0.5, -8.6, 2.2)
        self.camera.look_at(0, 0, 1.3)


def parse(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", metavar="PATH.glb", help="a rigged character; default: only flags")
    parser.add_argument(
        "--cloth", action="append", metavar="NAME", help="a mesh to simulate, inner ones first"
    )
    parser.add_argument("--clip", default=0, metavar="NAME", help="default: the file's first")
    parser.add_argument("--speed", type=float, default=1.5, help="in m/s; default: 1.5")
    parser.add_argument("--picture", metavar="PATH.png", help="save the scene after 2 s, with no display")
    options = parser.parse_args(arguments)
    if bool(options.path) != bool(options.cloth):
        parser.error("a character needs both a file and --cloth")
    return options


def main():
    options = parse()
    with treadle.World() as world:
        try:
            app = Scene(world, options)
        except (OSError, ValueError) as error:
            sys.exit(str(error))
        if not options.picture:
            app.run()
            return
        while app.stepper.time < 2:
            app.task_mgr.step()
        if not app.win.save_screenshot(core.Filename.from_os_specific(options.picture)):
            sys.exit(f"cannot write {options.picture}")
        print(f"wrote {options.picture}")


if __name__ == "__main__":
    main()
