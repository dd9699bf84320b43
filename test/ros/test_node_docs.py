"""docs/nodes.md against the nodes. With test/ on PYTHONPATH, this file as a script writes its tables."""

import re
import typing
from importlib import import_module
from pathlib import Path

from ros_graph import wait
from scout_learn.core.settings import REQUIRED, declarations

PAGE = Path(__file__).parents[2] / "docs" / "nodes.md"
TABLE = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*")


def table(match):
    node = getattr(import_module(f"scout_learn_ros.{match[1]}"), match[1].title().replace("_", ""))
    rows = ["| Parameter | Default | |", "|---|---|---|"]
    for name, declared in declarations(node.Settings).items():
        value = declared.default
        value = (
            ", ".join(value) if isinstance(value, tuple) else str(value).lower() if value is not None else ""
        )
        default = "required" if declared.default is REQUIRED else value and f"`{value}`"
        choices = typing.get_args(declared.kind) if typing.get_origin(declared.kind) is typing.Literal else ()
        help = declared.about(", ".join(choices), "*live*" if name in node.LIVE else "")
        rows.append(f"| `{name}` | {default} | {help} |")
    return "\n".join([f"<!-- {match[1]} -->", *rows, ""])


def test_the_parameter_tables_are_the_declarations():
    text = PAGE.read_text()
    assert len(TABLE.findall(text)) == 8
    assert TABLE.sub(table, text) == text, f"run `PYTHONPATH=test python {__file__}`"


def test_every_topic_on_the_graph_is_in_its_nodes_section(graph, tiny):
    nodes = {
        "scout_sim": {"lockstep": True},
        "policy_node": {"policy": tiny.seeker},
        "blocked_detector": {"detector": tiny.detector},
        "watchdog": {},
    }
    said = graph.diagnostics()
    for name, parameters in nodes.items():
        graph.start(name, **parameters)
    wait(lambda: "clear" in said or "blocked" in said)
    wait(lambda: set(nodes) <= set(graph.node.get_node_names()))
    for name in nodes:
        section = PAGE.read_text().partition(f"\n## {name}\n")[2].partition("<!--")[0]
        ends = (
            graph.node.get_publisher_names_and_types_by_node,
            graph.node.get_subscriber_names_and_types_by_node,
        )
        topics = {topic[1:] for end in ends for topic, _ in end(name, "/")} - {"rosout", "parameter_events"}
        assert topics and topics <= set(re.findall(r"`([\w/]+)`", section))


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table, PAGE.read_text()))
