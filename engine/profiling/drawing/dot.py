"""A frame graph in Graphviz's language."""

import graphviz

from treadle.profiling.drawing import style

# Without newrank, each cluster is ranked alone, and edges through the gates run backwards.
GRAPH_LOOK = {"rankdir": "LR", "newrank": "true"}
CRITICAL_LOOK = {"color": style.CRITICAL, "penwidth": "2.5"}
GATE_LOOK = {"shape": "hexagon", "style": "filled", "fontcolor": style.PAPER}
LANE_LOOK = {"labeljust": "l", "pencolor": style.EDGE}
TASK_LOOK = {"shape": "box", "style": "rounded,filled", "fontcolor": style.INK}


def dot_source(graph: style.Graph) -> str:
    font = {"fontname": "sans-serif"}
    drawing = graphviz.Digraph("frame", graph_attr=GRAPH_LOOK | font, node_attr=font)
    lanes, steps = style.lanes(graph), style.critical_steps(graph)
    # Names appear only in labels: as identifiers, DOT would read ports and escapes into them.
    identifiers = {name: f"task{number}" for number, name in enumerate(graph)}
    members: dict[str | None, list[str]] = {solver: [] for solver in lanes}
    for name, node in graph.nodes.items():
        fill, outline = style.colours(node, lanes)
        look = {"fillcolor": fill, "color": outline}
        if style.is_gate(node):
            look |= GATE_LOOK
        else:
            look |= TASK_LOOK | (CRITICAL_LOOK if node.get("critical") else {})
            look |= {"xlabel": str(steps[name])} if name in steps else {}
            members[node.get("solver")].append(identifiers[name])
        drawing.node(identifiers[name], _label(style.printable(name), style.note(node)), **look)
    for number, (solver, lane) in enumerate(lanes.items()):
        with drawing.subgraph(name=f"cluster_{number}") as cluster:
            cluster.attr(label=_label(lane.title), bgcolor=lane.background, **LANE_LOOK)
            for identifier in members[solver]:
                cluster.node(identifier)
    for source, target, edge in graph.edges(data=True):
        look = CRITICAL_LOOK if edge.get("critical") else {"color": style.EDGE}
        drawing.edge(identifiers[source], identifiers[target], **look)
    return str(drawing.source)


def _label(*lines: str) -> object:
    return graphviz.escape("\n".join(filter(None, lines)).replace("&", "&amp;"))
