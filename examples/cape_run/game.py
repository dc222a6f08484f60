"""The rules, the runner and the cloth. Nothing here draws."""

import numpy as np

import treadle
from treadle.apps.scenes import figure

# Where the flags stand, in the order in which they are taken: a slalom out, and a curve home.
COURSE = np.array(
    [(x, 0, z) for x, z in [(1.2, 5), (-2, 10), (2, 15), (-2, 20), (-8, 21), (-11, 15), (-7, 8)]]
)
POLE = np.array([(0, 0, 0, 0.035), (0, 2.3, 0, 0.025)])
POLES = POLE + np.pad(COURSE, [(0, 0), (0, 1)])[:, None]
WIND = np.array([-4.5, 0, -1])  # m/s at the flags; it is gentler lower down
REACH = 1.3  # m from a pole, within which its flag is taken
ELBOW_ROOM = 0.45  # m, the nearest that the runner gets to a pole
TURN_RATE = 2.2  # rad/s
PICK_UP = 3.0  # 1/s: how quickly the runner's speed and turn follow the keys


def direction(heading):
    return np.array([np.sin(heading), 0, np.cos(heading)])


class Game:
    def __init__(self, world):
        world.colliders.capsules = POLES
        world.colliders.planes = [(0, 1, 0, 0)]
        # Self-collision is by far the costliest feature, so only a GPU gets it.
        on_cpu = world.device == "cpu"
        quality = {"frequency": 360} if on_cpu else {"frequency": 600, "self_collision_distance": 0.025}
        worn = {"thickness": 0.012, "friction": 0.2, "wind": 0.35 * WIND, "gusts": 0.6, **quality}

        fabric, skin = figure.cape()
        self.cape = world.add_cloth(fabric, skin=skin, areal_density=0.3, drag=0.8, lift=0.3, **worn)
        fabric, skin = figure.skirt()
        self.skirt = world.add_cloth(fabric, skin=skin, areal_density=0.5, drag=0.3, damping=3.0, **worn)

        sheet = treadle.Fabric.grid(20, 14, size=(1.2, 0.8), plane="xy")
        flag = treadle.Fabric.from_mesh(sheet.vertices + (-0.64, 1.85, 0), sheet.triangles, pinned="right")
        self.flags = world.add_cloths(
            flag, len(COURSE), origin=COURSE, wind=WIND, gusts=0.6, lift=0.5, **quality
        )
        self.best = None
        self.restart()

    def restart(self):
        self.position, self.heading, self.camera_heading = np.zeros(3), 0.0, 0.0
        self.effort = self.turning = self.stride_seconds = self.seconds = 0.0
        self.taken = 0
        self._pose()
        self.flags.teleport()  # the runner's capsule jumps, rather than sweeping through the flags
        for cloth in (self.cape, self.skirt):
            cloth.teleport(keep_velocity=False)
            cloth.reset()

    def move(self, dt, run, steer):
        """`steer` is 1 for left and -1 for right. Keys are eased: cloth shows every jerk."""
        ease = 1 - np.exp(-PICK_UP * dt)
        self.effort += ease * (run - self.effort)
        self.turning += 2 * ease * (steer - self.turning)
        self.heading += TURN_RATE * self.turning * dt
        self.camera_heading += ease * (self.heading - self.camera_heading)
        self.position += figure.SPEED * self.effort * dt * direction(self.heading)
        self.stride_seconds += dt
        away = min(self.position - COURSE, key=np.linalg.norm)
        self.position += away * max(ELBOW_ROOM / np.linalg.norm(away) - 1, 0)
        self._pose()

    def keep_score(self, dt):
        if self.taken == len(COURSE) or not self.position.any():
            return
        self.seconds += dt
        if np.linalg.norm(self.position - COURSE[self.taken]) < REACH:
            self.taken += 1
            if self.taken == len(COURSE):
                self.best = min(self.seconds, self.best or np.inf)

    def score(self):
        best = f"    best {self.best:.1f} s" if self.best else ""
        return f"Flags {self.taken} of {len(COURSE)}    {self.seconds:.1f} s{best}"

    def _pose(self):
        """Sets where the bones and the frames are to be at the end of the next step."""
        bones = figure.bones(self.stride_seconds, self.effort)
        for cloth in (self.cape, self.skirt):
            cloth.bones = bones
            cloth.origin = self.position
            cloth.rotation = (0, np.sin(self.heading / 2), 0, np.cos(self.heading / 2))
        # One capsule stands for the runner in each flag's own frame.
        trunk = np.array([(0, 1.0, 0, 0.25), (0, 1.65, 0, 0.18)])
        self.flags.capsules = trunk + np.pad(self.position - COURSE, [(0, 0), (0, 1)])[:, None, None]
