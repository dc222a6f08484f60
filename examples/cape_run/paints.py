"""What things look like: a colour, and one of the patterns in shaders/lit.frag."""

PLAIN, BRICKS, BOARDS, CRATE, GRASS, WATER, EDGED = range(7)

PAINTS = {
    "grass": (0.44, 0.6, 0.27, GRASS),
    "water": (0.2, 0.52, 0.66, WATER),
    "pine": (0.17, 0.4, 0.27, PLAIN),
    "leaf": (0.24, 0.48, 0.28, PLAIN),
    "rock": (0.56, 0.56, 0.57, PLAIN),
    "stone": (0.78, 0.7, 0.58, BRICKS),
    "coping": (0.8, 0.76, 0.68, EDGED),
    "timber": (0.4, 0.28, 0.19, PLAIN),
    "plank": (0.62, 0.45, 0.28, EDGED),
    "door": (0.52, 0.31, 0.18, BOARDS),
    "crate": (0.78, 0.56, 0.3, CRATE),
    "rope": (0.8, 0.7, 0.48, PLAIN),
    "carpet": (0.18, 0.32, 0.58, EDGED),
    "iron": (0.22, 0.23, 0.26, PLAIN),
    "tyre": (0.14, 0.14, 0.15, PLAIN),
    "car": (0.1, 0.5, 0.6, EDGED),
    "cream": (0.93, 0.89, 0.78, PLAIN),
    "gold": (0.98, 0.74, 0.18, PLAIN),
    "red": (0.82, 0.12, 0.14, PLAIN),
    "wine": (0.66, 0.1, 0.16, PLAIN),
    "violet": (0.4, 0.26, 0.68, PLAIN),
    "blue": (0.2, 0.4, 0.8, PLAIN),
    "suit": (0.24, 0.3, 0.44, PLAIN),
    "skin": (0.88, 0.66, 0.52, PLAIN),
}

# For each of the figure's capsules: the hips, shoulders, neck and head, then each side's flank, arm and leg.
FIGURE = ["suit", "suit", "skin", "skin", *["suit", "suit", "skin", "suit", "timber", "timber"] * 2]
HAIR = [[(0, 1.722, -0.004, 0.102), (0, 1.64, -0.035, 0.08)]]
