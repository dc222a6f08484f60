"""Cape Run: steer past each gold flag in turn, against the clock. Run it as `python examples/cape_run`.

It needs the extra `view`. Give "cpu" or "cuda" as an argument to choose the device.
"""

import sys
import time

import moderngl
import numpy as np
import pygame
from game import Game
from renderer import Renderer

import treadle

LONGEST_STEP = 1 / 20
KEYS = "Take the gold flag.    Up: run    Left, Right: steer    R: restart    Esc: quit"


def open_window():
    pygame.display.init()
    pygame.font.init()
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_MAJOR_VERSION, 3)
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_MINOR_VERSION, 3)
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_PROFILE_MASK, pygame.GL_CONTEXT_PROFILE_CORE)
    pygame.display.gl_set_attribute(pygame.GL_DEPTH_SIZE, 24)
    pygame.display.gl_set_attribute(pygame.GL_MULTISAMPLESAMPLES, 4)
    pygame.display.set_mode((960, 600), pygame.OPENGL | pygame.DOUBLEBUF | pygame.RESIZABLE)
    pygame.display.set_caption("Cape Run")
    moderngl.init_context()
    return moderngl.get_context()


def play(world, game, renderer):
    clock, held, milliseconds = pygame.time.Clock(), set(), np.zeros(3)

    def is_held(*keys):
        return not held.isdisjoint(keys)

    while True:
        dt = min(clock.tick(60) / 1000, LONGEST_STEP)
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                return
            if event.type == pygame.KEYDOWN and event.key == pygame.K_r:
                game.restart()
            elif event.type == pygame.KEYDOWN:
                held.add(event.key)
            elif event.type == pygame.KEYUP:
                held.discard(event.key)
        run = is_held(pygame.K_UP, pygame.K_w)
        steer = is_held(pygame.K_LEFT, pygame.K_a) - is_held(pygame.K_RIGHT, pygame.K_d)
        game.move(dt, run, steer)

        start = time.perf_counter()
        frame = world.simulate(dt)  # returns at once, and the cloth runs beside what follows
        enqueued = time.perf_counter()

        game.keep_score(dt)
        timings = "simulate {:.2f} ms    game {:.2f} ms    wait {:.2f} ms".format(*milliseconds)
        renderer.draw(f"{game.score()}\n{world.device}    {timings}\n{KEYS}")  # the last frame
        pygame.display.flip()
        drawn = time.perf_counter()

        frame.wait()
        milliseconds += 0.1 * (1e3 * np.diff([start, enqueued, drawn, time.perf_counter()]) - milliseconds)
        renderer.take_frame()


def main(device="auto"):
    try:
        with treadle.World(device) as world:
            game = Game(world)
            play(world, game, Renderer(open_window(), game))
    finally:
        pygame.quit()
    print(game.score())


if __name__ == "__main__":
    main(*sys.argv[1:])
