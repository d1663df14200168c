"""The least that an rclpy node can do with a camera: take each frame, and say how late it was."""

import time

import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Float64

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("bare")
    delays = node.create_publisher(Float64, "/surgwf/delay", 10)

    def on_image(image: Image) -> None:
        delays.publish(Float64(data=time.time() - image.header.stamp.sec - image.header.stamp.nanosec / 1e9))

    node.create_subscription(Image, "/surgwf/image", on_image, 2)
    rclpy.spin(node)
