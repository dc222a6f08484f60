"""Bodies in a game loop: a ball is kicked through a swinging door and into a stack of crates."""

import treadle

DT = 1 / 60
LOUD = 10.0  # in N·s: a softer knock makes no sound

with treadle.World() as world:
    ground = world.add_plane()
    crates = world.add_bodies(treadle.Box(0.25), [(3, 0.25 + 0.5 * row, 0) for row in range(5)], mass=4)
    ball = world.add_body(treadle.Sphere(0.2), (0, 0.2, 0), mass=10)
    door = world.add_body(treadle.Box((0.03, 0.5, 0.5)), (1.5, 0.55, 0), mass=3, angular_damping=2)
    hinge = world.add_joint("hinge", door, anchor=(1.5, 0.55, 0.5), axis=(0, 1, 0), limits=(-1.9, 1.9))

    # Events and queries name bodies by id.
    names = {ground.id: "the ground", ball.id: "the ball", door.id: "the door"}
    names |= {crate.id: f"crate {row}" for row, crate in enumerate(crates)}

    def look_down_on_the_stack() -> None:
        hit = world.cast_rays((3, 10, 0), (0, -1, 0))
        print(f"from above, a ray meets {names[int(hit['body'])]} at a height of {hit['point'][1]:.2f} m")

    look_down_on_the_stack()
    ball.apply_impulse((100, 15, 0))
    for tick in range(1, 181):
        world.step(DT)
        began = world.contact_events.began
        for event in began[began["impulse"] > LOUD]:
            print(
                f"{tick * DT:.2f} s: {names[event['a']]} and {names[event['b']]}, {event['impulse']:.0f} N·s"
            )
        # A renderer would draw crates.positions and crates.rotations here.

    print(f"the door stands at {hinge.angle:.2f} rad")
    look_down_on_the_stack()
