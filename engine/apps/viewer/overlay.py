"""Text in a corner of the window."""

import moderngl
import pygame

from treadle.apps.viewer.programs import load_program, set_uniforms

_FONT_SIZE, _MARGIN = 21, 12
_LEAST_SCALE = 0.7  # to which text shrinks in a narrow window
_INK, _PAPER = (30, 34, 46), (255, 255, 255, 170)


class Overlay:
    def __init__(self, gl: moderngl.Context, *, at_top: bool) -> None:
        self._gl, self._at_top = gl, at_top
        self._font = pygame.font.Font(None, _FONT_SIZE)
        self._quad = gl.vertex_array(load_program(gl, "overlay", "overlay"), [])
        self._texture = gl.texture((1, 1), 4, bytes(4))
        self._text = ""

    def draw(self, text: str, size: tuple[int, int]) -> None:
        if text != self._text:
            self._set(text)
        scale = min(max((size[0] - 2 * _MARGIN) / self._texture.width, _LEAST_SCALE), 1)
        width, height = scale * self._texture.width, scale * self._texture.height
        bottom = size[1] - _MARGIN - height if self._at_top else _MARGIN
        set_uniforms(self._quad.program, box=(_MARGIN, bottom, width, height), window=size)
        self._gl.enable_only(moderngl.BLEND)
        self._texture.use()
        self._quad.render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _set(self, text: str) -> None:
        letters = self._font.render(text, True, _INK)
        panel = pygame.Surface(letters.get_rect().inflate(_MARGIN, _MARGIN).size, pygame.SRCALPHA)
        panel.fill(_PAPER)
        panel.blit(letters, (_MARGIN // 2, _MARGIN // 2))
        self._texture.release()
        self._texture = self._gl.texture(panel.get_size(), 4, pygame.image.tobytes(panel, "RGBA", True))
        self._text = text
