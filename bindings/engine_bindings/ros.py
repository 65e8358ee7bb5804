"""A node in the user's own ROS 2."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from engine_bindings.errors import DriverError, import_driver

REMEDY = (
    "It comes with ROS 2: source that installation's setup.bash first. It must be built for the engine's Python, "
    f"{sys.version_info.major}.{sys.version_info.minor}. Or record a bag, which the engine reads without ROS."
)


def import_ros(name: str) -> Any:
    return import_driver(name, REMEDY)


@contextmanager
def ros_node(name: str) -> Iterator[Any]:
    """In a context of its own, so that the caller's use of rclpy and of signals is left alone."""
    rclpy = import_ros("rclpy")
    context = rclpy.Context()
    try:
        rclpy.init(args=[], context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        node = rclpy.create_node(f"{name}_{os.getpid()}", context=context, start_parameter_services=False)
    except Exception as error:  # each middleware raises its own
        context.try_shutdown()
        raise DriverError(f"ROS 2 does not start ({' '.join(str(error).split())}). Try `ros2 doctor`.") from error
    try:
        yield node
    finally:
        node.destroy_node()
        context.try_shutdown()
