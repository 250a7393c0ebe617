"""The ROS 2 node against an rclpy peer. CI's step ros2 builds it, and runs this in a namespace."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from PIL import Image as Pillow
from rcl_interfaces.msg import Log
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

DOCS = Path(__file__).resolve().parents[3] / "docs"
SECOND_NS = 10**9


class Peer:
    def __init__(self, folder):
        self.node, self.folder, self.process = rclpy.create_node("peer"), folder, None

    def start(self, *arguments):
        command = [os.environ["SACCADE_NODE"], "--ros-args", *arguments]
        self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.end()

    def end(self):
        output = self.process.communicate(timeout=60)[1]
        return self.process.returncode, output

    def wait(self, condition):
        limit_s = time.monotonic() + 60
        while not (answer := condition()):
            assert self.process.poll() is None, self.end()
            assert time.monotonic() < limit_s
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return answer

    def listen(self, kind, topic):
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, 100)
        self.wait(subscription.get_publisher_count)
        return heard

    def speak(self, kind, topic):
        publisher = self.node.create_publisher(kind, topic, 10)
        self.wait(publisher.get_subscription_count)
        return publisher

    def ask(self, publisher, message, answers, now_ns=time.time_ns):
        """Publishes until the answer comes, since best-effort delivery may lose a first message."""
        for _ in range(30):
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(now_ns(), SECOND_NS)
            publisher.publish(message)
            give_up_s = time.monotonic() + 2
            self.wait(
                lambda end_s=give_up_s: (
                    time.monotonic() > end_s or (answers and answers[-1].header == message.header)
                )
            )
            if answers and answers[-1].header == message.header:
                return answers[-1]
        raise AssertionError("no answer")

    def status(self, diagnostics, condition):
        return self.wait(
            lambda: [s for array in diagnostics for s in array.status if condition(s)]
        )[0]


@pytest.fixture
def peer(tmp_path):
    if [name for _, name in socket.if_nameindex()] != ["lo"] or "SACCADE_NODE" not in os.environ:
        pytest.skip("DDS announces itself to the network: run `.ci/run ros2`")
    rclpy.init()
    made = Peer(tmp_path)
    yield made
    if made.process:
        with made.process:
            made.process.kill()
    made.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def picture(portrait_path):
    return Pillow.open(portrait_path).convert("RGB").resize((256, 256)).crop((32, 0, 192, 128))


def raw(picture, padding=0, encoding="rgb8"):
    step = 3 * picture.width + padding
    data = picture.tobytes("raw", "RGB", step)
    message = Image(
        width=picture.width, height=picture.height, step=step, encoding=encoding, data=data
    )
    message.header.frame_id = "optical"
    return message


def assert_is_the_programs_face(run, answer, folder, *source):
    run(os.environ["SACCADE_PROGRAM"], "run", *source, "--output", "log.jsonl", cwd=folder)
    (face,), (detection,) = (
        json.loads((folder / "log.jsonl").read_text())["faces"],
        answer.detections,
    )
    box, centre = detection.bbox, detection.bbox.center.position
    found = [centre.x - box.size_x / 2, centre.y - box.size_y / 2, box.size_x, box.size_y]
    assert found == pytest.approx(face["box"], abs=0.06)
    assert detection.results[0].hypothesis.score == pytest.approx(face["score"], abs=1e-3)
    assert (detection.results[0].hypothesis.class_id, detection.header) == ("face", answer.header)


def test_the_manuals_two_cameras(run, peer, picture, tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "ros2.md").read_text(), re.DOTALL)
    (tmp_path / "cameras.yaml").write_text(text)
    (tmp_path / "a.raw").write_bytes(picture.tobytes())
    picture.save(tmp_path / "a.jpg")
    peer.start("--params-file", "cameras.yaml")
    front, rear = (peer.listen(Detection2DArray, f"/{name}/faces") for name in ("front", "rear"))

    answer = peer.ask(peer.speak(Image, "/front/image_raw"), raw(picture, padding=7), front)
    assert_is_the_programs_face(
        run, answer, tmp_path, "a.raw", "--size", "160x128", "--format", "RGB"
    )
    jpeg = CompressedImage(format="jpeg", data=(tmp_path / "a.jpg").read_bytes())
    answer = peer.ask(peer.speak(CompressedImage, "/rear/image_raw/compressed"), jpeg, rear)
    assert_is_the_programs_face(run, answer, tmp_path, "a.jpg")

    client = AsyncParameterClient(peer.node, "saccade")
    assert client.wait_for_services(60)

    def call(future):
        peer.wait(future.done)
        return future.result()

    assert {"nms_iou", "topics", "front.deadline"} <= set(
        call(client.list_parameters()).result.names
    )
    score, names, unset = call(client.get_parameters(["min_score", "names", "nms_iou"])).values
    assert (score.double_value, names.string_array_value, unset.type) == (0.7, ["front", "rear"], 0)
    assert (
        "lowest score" in call(client.describe_parameters(["min_score"])).descriptors[0].description
    )
    assert (
        not call(client.set_parameters([Parameter("min_score", value=0.1)])).results[0].successful
    )

    assert peer.stop()[0] == 0
    reports = json.loads((tmp_path / "run.json").read_text())["sources"]
    assert {name: report["deadline_us"] for name, report in reports.items()} == {
        "front": 20000,
        "rear": 33000,
    }


def test_the_deadline_runs_from_the_stamp(peer, picture):
    peer.start("-r", "image:=/camera", "-p", "deadline:=20s", "-p", "max_miss_rate:=0")
    faces, visits = peer.listen(Detection2DArray, "/faces"), peer.listen(String, "/visits")
    diagnostics, camera = peer.listen(DiagnosticArray, "/diagnostics"), peer.speak(Image, "/camera")
    assert (
        "/camera" in peer.status(diagnostics, lambda s: s.level == DiagnosticStatus.STALE).message
    )
    peer.ask(camera, raw(picture), faces, lambda: time.time_ns() - 30 * SECOND_NS)
    status = peer.status(diagnostics, lambda s: s.level == DiagnosticStatus.WARN)
    figures = {pair.key: pair.value for pair in status.values}
    assert "source_late" in status.message and float(figures["latency_max_ms"]) >= 30000

    peer.wait(lambda: peer.ask(camera, raw(picture), faces).detections[0].id and visits)
    assert json.loads(visits[0].data)["event"] == "arrived"
    heads = peer.listen(Detection2DArray, "/heads")
    (head,) = peer.ask(camera, raw(picture), heads).detections
    assert (head.results[0].hypothesis.class_id, int(head.id)) == (
        "head",
        json.loads(visits[0].data)["id"],
    )
    peer.status(diagnostics, lambda s: s.level == DiagnosticStatus.OK)
    peer.ask(camera, raw(picture), faces, lambda: 5)
    peer.status(diagnostics, lambda s: "use_sim_time" in s.message)
    assert peer.stop()[0] == 3


def test_simulated_time(peer, picture):
    peer.start("-p", "use_sim_time:=true", "-p", "deadline:=20s", "-p", "reliable:=true")
    faces, diagnostics = (
        peer.listen(Detection2DArray, "/faces"),
        peer.listen(DiagnosticArray, "/diagnostics"),
    )
    clock, tick = peer.speak(Clock, "/clock"), Clock()
    tick.clock.sec = 100
    peer.wait(
        lambda: clock.publish(tick) or (diagnostics and diagnostics[-1].header.stamp.sec == 100)
    )
    peer.ask(peer.speak(Image, "/image"), raw(picture), faces, lambda: 70 * SECOND_NS)
    peer.status(diagnostics, lambda s: "missed the deadline" in s.message)


def test_bad_images_are_explained_and_the_node_goes_on(peer, picture):
    peer.start("-p", "topics:=[image, b/compressed]", "-p", "reliable:=true")
    diagnostics, log = peer.listen(DiagnosticArray, "/diagnostics"), peer.listen(Log, "/rosout")
    images, jpegs = peer.speak(Image, "/image"), peer.speak(CompressedImage, "/b/compressed")
    short, narrow = raw(picture), raw(picture)
    short.height, narrow.step = 4000, 10
    for publisher, message, words in [
        (images, raw(picture, encoding="32FC1\x1b"), '"32FC1?"'),
        (images, short, "has only"),
        (images, narrow, "stride"),
        (jpegs, CompressedImage(data=b"\xff\xd8\xff\xe0 and no more"), "JPEG"),
    ]:
        publisher.publish(message)
        status = peer.status(diagnostics, lambda s, words=words: words in s.message)
        assert status.level == DiagnosticStatus.ERROR
    peer.wait(lambda: any("has only" in line.msg for line in log))
    faces = peer.listen(Detection2DArray, "/cam0/faces")
    assert peer.ask(images, raw(picture), faces).detections
    images.publish(short)
    assert peer.ask(images, raw(picture), faces).detections
    peer.status(
        diagnostics, lambda s: ("dropped", "1") in [(pair.key, pair.value) for pair in s.values]
    )
    png = io.BytesIO()
    picture.save(png, "png")
    jpegs.publish(CompressedImage())
    answers = peer.listen(Detection2DArray, "/cam1/faces")
    assert len(peer.ask(jpegs, CompressedImage(data=png.getvalue()), answers).detections) == 1


@pytest.mark.parametrize(
    ("parameter", "words"),
    [
        ("deadline:=33", "with its unit"),
        ("saccade:dedline:=33ms", 'no parameter "dedline"'),
        ("names:=[a, b]", "2 names for 1 topics"),
        ("yard.deadline:=1s", "yard"),
        ("topics:=3", "list"),
    ],
)
def test_a_wrong_parameter_is_explained(peer, parameter, words):
    peer.start("-p", parameter)
    status, output = peer.end()
    assert status == 2 and words in output
