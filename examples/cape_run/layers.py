"""The collision groups. Scenery has the default one."""

SCENERY, PROPS, RUNNER = 1, 2, 4
