"""Cape Run: cross the castle, then drive through the far gate. Run it as `python examples/cape_run`.

It needs the extra `view`. Give "cpu" or "cuda" as an argument to choose the device.
"""

import sys
import time

import moderngl
import numpy as np
import pygame
from camera import Camera
from game import Game
from renderer import Renderer

import treadle

LONGEST_STEP = 1 / 20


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


def play(world, game, camera, renderer):
    clock, held, milliseconds = pygame.time.Clock(), set(), np.zeros(3)
    while True:
        dt, pressed = min(clock.tick(60) / 1000, LONGEST_STEP), set()
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                return
            if event.type == pygame.KEYDOWN:
                pressed.add(pygame.key.name(event.key))
                held.add(pygame.key.name(event.key))
            elif event.type == pygame.KEYUP:
                held.discard(pygame.key.name(event.key))
        game.control(dt, held, pressed)
        timings = "simulate {:.1f} ms    draw {:.1f} ms    wait {:.1f} ms".format(*milliseconds)
        text = f"{game.score()}\n{game.hint()}\n{world.device}    {timings}"

        start = time.perf_counter()
        frame = world.simulate(dt)  # returns at once, and the physics runs beside what follows
        enqueued = time.perf_counter()

        renderer.draw(text)  # the last frame
        pygame.display.flip()
        drawn = time.perf_counter()

        frame.wait()
        milliseconds += 0.1 * (1e3 * np.diff([start, enqueued, drawn, time.perf_counter()]) - milliseconds)
        camera.follow(dt)
        renderer.take_frame()


def main(device="auto"):
    try:
        with treadle.World(device) as world:
            game = Game(world)
            camera = Camera(world, game.runner)
            play(world, game, camera, Renderer(open_window(), game, camera))
    finally:
        pygame.quit()
    print(game.score())


if __name__ == "__main__":
    main(*sys.argv[1:])
