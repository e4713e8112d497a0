"""A one-node Kubernetes on a test node, with the shipped DaemonSet and a Prometheus."""

import json
import os
import secrets
import shutil
from pathlib import Path
from urllib.parse import quote

import yaml

from node import PACKAGING, eventually

# From a range that is set aside for tests, and inside the node's own network namespace.
NODE_IP, POD_RANGE, SERVICE_RANGE = "198.18.0.1", "198.18.8.0/22", "198.19.0.0/24"
PKI, ADMIN = "/etc/kubernetes/pki", "/etc/kubernetes/super-admin.conf"
PROGRAMS = "kubeadm kubectl kubelet kube-apiserver kube-controller-manager kube-scheduler".split()
SCRAPE_S = 2

# The node may lack CAP_SYS_RESOURCE, without which no process can be spared from the OOM killer.
CONTAINERD = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni.bin_dir = "/usr/lib/cni"
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": POD_RANGE}}
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "maxPods": 200,
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "syncFrequency": "5s",
}


class Cluster:
    def __init__(self, node):
        self.node = node
        self.token = secrets.token_hex(32)

    def kubectl(self, *words, input=""):
        return self.node.run("kubectl", *words, input=input)

    def apply(self, *objects):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "-f", "-", input=json.dumps(listed))

    def pods(self, namespace):
        """The address of each that is ready, and is not being deleted."""
        rows = json.loads(self.kubectl("get", "pods", "-n", namespace, "-o", "json"))["items"]
        return {
            row["metadata"]["name"]: row["status"]["podIP"]
            for row in rows
            if "deletionTimestamp" not in row["metadata"]
            and any(
                (each["type"], each["status"]) == ("Ready", "True")
                for each in row["status"].get("conditions", [])
            )
        }

    def await_pods(self, namespace, count):
        def ready():
            pods = self.pods(namespace)
            return len(pods) == count and pods

        return eventually(ready, f"{count} pods in {namespace}")

    def namespace(self, name):
        self.kubectl("create", "namespace", name)
        question = "kubectl", "get", "serviceaccount", "default", "-n", name
        eventually(lambda: not self.node.attempt(*question).returncode, "a service account")

    def query(self, expression):
        """Prometheus's answer, as pairs of labels and value."""
        answer = self.node.get(f"http://127.0.0.1:9090/api/v1/query?query={quote(expression)}")
        rows = json.loads(answer)["data"]["result"] if answer else []
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def value(self, expression):
        ((_, value),) = self.query(expression)
        return value

    def await_scrape(self):
        """One that began after now."""
        now = self.value("vector(time())")
        eventually(lambda: self.query(f"timestamp(up) > {now + 0.3} and up == 1"), "a scrape")


def _start_control_plane(node):
    node.run("ip", "link", "add", "eth0", "type", "bridge")
    node.run("ip", "address", "add", f"{NODE_IP}/24", "dev", "eth0")
    node.run("ip", "link", "set", "eth0", "up")
    version = node.run("kubeadm", "version", "-o", "short").strip()
    for phase in "certs", "kubeconfig":
        node.run(
            *("kubeadm", "init", "phase", phase, "all", "--kubernetes-version", version),
            *("--apiserver-advertise-address", NODE_IP),
        )
    node.run("install", "-D", ADMIN, "/root/.kube/config")
    node.start("etcd", "--data-dir=/var/lib/etcd/cluster", "--unsafe-no-fsync")
    node.start(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--advertise-address={NODE_IP}",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--authorization-mode=Node,RBAC",
        f"--client-ca-file={PKI}/ca.crt",
        f"--tls-cert-file={PKI}/apiserver.crt",
        f"--tls-private-key-file={PKI}/apiserver.key",
        f"--kubelet-client-certificate={PKI}/apiserver-kubelet-client.crt",
        f"--kubelet-client-key={PKI}/apiserver-kubelet-client.key",
        "--service-account-issuer=https://node",
        f"--service-account-key-file={PKI}/sa.pub",
        f"--service-account-signing-key-file={PKI}/sa.key",
    )
    eventually(lambda: not node.attempt("kubectl", "get", "--raw=/readyz").returncode, "the API")
    alone = f"--kubeconfig={ADMIN}", "--leader-elect=false"
    node.start("kube-scheduler", *alone)
    node.start("kube-controller-manager", *alone, f"--root-ca-file={PKI}/ca.crt")


def _start_kubelet(node):
    node.write("/etc/containerd/config.toml", CONTAINERD)
    node.write("/etc/cni/net.d/10-pods.conflist", NETWORK)
    node.start("containerd")
    eventually(lambda: not node.attempt("ctr", "version").returncode, "containerd")
    for image in "pause", "redis", "perfbpf":
        node.run("sh", "-c", f"podman save localhost/{image} | ctr -n k8s.io images import -")
    trust = {
        "authentication": {"x509": {"clientCAFile": f"{PKI}/ca.crt"}},
        "authorization": {"mode": "AlwaysAllow"},
    }
    node.start(
        "kubelet",
        "--config=" + node.write("/etc/kubernetes/kubelet.yaml", KUBELET | trust),
        "--kubeconfig=/etc/kubernetes/kubelet.conf",
        f"--node-ip={NODE_IP}",
    )


def _scrape_config():
    """What the Prometheus Operator makes of the shipped PodMonitor."""
    monitor = yaml.safe_load((PACKAGING / "kubernetes/podmonitor.yaml").read_text())
    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    ((label, value),) = monitor["spec"]["selector"]["matchLabels"].items()
    meta = "__meta_kubernetes_"

    def label_of(name):
        return f"{meta}pod_label_" + name.translate(str.maketrans("./", "__"))

    copied = {
        "namespace": f"{meta}namespace",
        "pod": f"{meta}pod_name",
        "container": f"{meta}pod_container_name",
        "endpoint": f"{meta}pod_container_port_name",
        "job": label_of(monitor["spec"]["jobLabel"]),
    }
    kept = {label_of(label): value, f"{meta}pod_container_port_name": endpoint["port"]}
    keys = {"sourceLabels": "source_labels", "targetLabel": "target_label"}
    steps = [{"action": "keep", "source_labels": [key], "regex": kept[key]} for key in kept]
    steps += [{"source_labels": [copied[key]], "target_label": key} for key in copied]
    steps += [{keys.get(key, key): row[key] for key in row} for row in endpoint["relabelings"]]
    return {
        "job_name": "podMonitor/perfbpf/perfbpf/0",
        "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": ADMIN}],
        "authorization": {"credentials_file": "/etc/prometheus/token"},
        "relabel_configs": steps,
    }


def _start_prometheus(cluster):
    cluster.node.write("/etc/prometheus/token", cluster.token)
    config = {
        "global": {"scrape_interval": f"{SCRAPE_S}s", "evaluation_interval": f"{SCRAPE_S}s"},
        "rule_files": ["/packaging/prometheus/*.yml"],
        "scrape_configs": [_scrape_config()],
    }
    file = cluster.node.write("/etc/prometheus/cluster.yml", config)
    cluster.node.start("prometheus", f"--config.file={file}", "--web.listen-address=127.0.0.1:9090")


def cluster_on(node):
    """With perfbpf deployed as the manual says."""
    for program in PROGRAMS:
        shutil.copy(Path(os.environ["PERFBPF_KUBERNETES"]) / program, node.root / "usr/local/bin")
    _start_control_plane(node)
    _start_kubelet(node)
    cluster = Cluster(node)
    cluster.kubectl("apply", "-k", "/packaging/kubernetes")
    cluster.kubectl(
        *("-n", "perfbpf", "create", "secret", "generic", "perfbpf"),
        "--from-file=token=/dev/stdin",
        input=cluster.token + "\n",
    )
    _start_prometheus(cluster)
    cluster.await_pods("perfbpf", 1)
    eventually(lambda: cluster.query("up == 1"), "Prometheus to scrape perfbpf")
    return cluster
