"""A real ROS node that plays the camera, the team and the planner around a monitor."""

import array
import signal
import subprocess
import threading
import time
import uuid

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from pictures import compressed_fields, raw_fields
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import SetBool
from support import SURGWF
from surgwf_ros.msg import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.srv import AcknowledgeAlert, CorrectClamp, NewCase

from surgwf_ros.nodes.convert import fill
from surgwf_ros.nodes.qos import latched
from surgwf_ros.outputs import messages

SERVICES = {
    "set_clamp": SetBool,
    "correct_clamp": CorrectClamp,
    "acknowledge_alert": AcknowledgeAlert,
    "new_case": NewCase,
}


def until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


class Rig:
    def __init__(self, folder, camera, namespace=None):
        self.namespace, self.folder, self.camera = (
            namespace or f"/test_{uuid.uuid4().hex[:8]}",
            folder,
            camera,
        )
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.workflow, self.pringle, self.alerts, self.diagnostics, self.processes = [], [], [], [], []
        self.node.create_subscription(WorkflowState, "workflow_state", self.workflow.append, latched(500))
        self.node.create_subscription(PringleState, "pringle_state", self.pringle.append, latched(500))
        self.node.create_subscription(BlockingAlert, "blocking_alert", self.alerts.append, latched(500))
        self.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda m: self.diagnostics.extend(m.status), 10
        )
        self.clients = {name: self.node.create_client(kind, name) for name, kind in SERVICES.items()}
        self.executor, self.running, self.sent = SingleThreadedExecutor(), True, 0
        self.executor.add_node(self.node)
        self.camera_node = None
        self.thread = threading.Thread(target=self.spin)
        self.thread.start()

    def spin(self):
        while self.running:
            self.executor.spin_once(timeout_sec=0.05)

    def close(self):
        for process in self.processes:
            self.stop(process)
        self.unplug()
        self.running = False
        self.thread.join()
        self.executor.shutdown()
        self.node.destroy_node()

    def spawn(self, command, **options):
        with (self.folder / "log").open("ab") as log:
            self.processes.append(
                subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
            )
        return self.processes[-1]

    def run(self, *words, parameters=None, **options):
        settings = [word for name, value in (parameters or {}).items() for word in ("-p", f"{name}:={value}")]
        return self.spawn(
            [*SURGWF, *map(str, words), "--ros-args", "-r", f"__ns:={self.namespace}", *settings], **options
        )

    def monitor(self, env=None, **parameters):
        """Start a monitor, and wait until its model is loaded."""
        readies = self.log.count("ready:")
        process = self.run(
            "monitor", parameters={"state_dir": self.folder / "state", "device": "cpu"} | parameters, env=env
        )
        until(lambda: self.log.count("ready:") > readies or process.poll() is not None, 120)
        assert process.poll() is None, self.log
        heard = len(self.pringle)
        until(lambda: len(self.pringle) > heard and self.workflow)
        return process

    def stop(self, process, number=signal.SIGINT):
        process.send_signal(number)
        return process.wait(20)

    @property
    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    def call(self, name, **request):
        assert self.clients[name].wait_for_service(20)
        reply = self.clients[name].call_async(SERVICES[name].Request(**request))
        return until(lambda: reply.done() and reply).result()

    def publisher(self, kind=Image, qos=1):
        """Replace the camera. DDS frees a topic's type only with the participant, so each has its own."""
        self.unplug()
        self.context = rclpy.Context()
        rclpy.init(context=self.context)
        self.camera_node = rclpy.create_node("camera", namespace=self.namespace, context=self.context)
        publisher = self.camera_node.create_publisher(kind, "image", qos)
        until(publisher.get_subscription_count)
        return publisher

    def unplug(self):
        if self.camera_node:
            self.camera_node.destroy_node()
            self.context.shutdown()
        self.camera_node = None

    def picture(self, size=None):
        """Return the next frame of the simulated case."""
        self.sent += 1
        rgb = self.camera.render(5 + 0.1 * (self.sent % 600))
        return cv2.resize(rgb, size) if size else rgb

    def image(self, fields=None, stamp_s=None):
        fields = fields or raw_fields(self.picture())
        message = (CompressedImage if "format" in fields else Image)(
            **fields | {"data": array.array("B", fields["data"])}
        )
        fill(message.header, messages.header(time.time() if stamp_s is None else stamp_s, "camera"))
        return message

    def answer(self, publisher, fields=None):
        """Send a frame until the monitor answers it, and return that state."""
        make = compressed_fields if publisher.msg_type is CompressedImage else raw_fields
        sent = []

        def answered():
            sent.append(self.image(fields or make(self.picture())))
            publisher.publish(sent[-1])
            time.sleep(0.06)
            return next(
                (s for s in self.workflow[-20:] if any(s.header == image.header for image in sent)), None
            )

        return until(answered)

    def stream(self, publisher, seconds, make=None, hz=20):
        started = time.monotonic()
        for number in range(round(seconds * hz)):
            time.sleep(max(0, started + number / hz - time.monotonic()))
            if image := make(number / hz) if make else self.image():
                publisher.publish(image)

    def active(self):
        return {alert.kind for alert in self.pringle[-1].active_alerts}

    def health(self):
        status = until(lambda: [d for d in self.diagnostics if d.name.startswith(self.namespace)])[-1]
        return status, {pair.key: pair.value for pair in status.values}
