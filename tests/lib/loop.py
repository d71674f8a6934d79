# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Two RoCE devices on one wire, in the initial namespace: rxe carries traffic nowhere else."""
import subprocess

from lib import guest, net

CLIENT, SERVER = "10.9.0.1", "10.9.0.2"


class Loop:
    """From CLIENT, the way to SERVER leaves the host, and needs ARP since they share no subnet."""

    def __init__(self, host):
        self.host = host
        host.ip(f"link add client address {net.mac(9, 1)} type veth "
                f"peer name server address {net.mac(9, 2)}")
        self.devices = []
        for name, address, other in ("client", CLIENT, SERVER), ("server", SERVER, CLIENT):
            host.sysctl(f"ipv4/conf/{name}/accept_local", 1)
            host.ip(f"address add {address}/32 dev {name}\nlink set {name} up\n"
                    f"route add 10.9.0.0/24 dev {name} metric {len(self.devices)}\n"
                    f"route add 10.9.0.0/24 dev {name} table 9 metric {len(self.devices)}\n"
                    f"rule add oif {name} to {other} table 9 pref 0")
            self.devices.append(host.add_rxe(name))
        # The rule for local addresses has to come after those.
        host.ip("rule del table local pref 0\nrule add table local pref 0")

    def flush(self):
        self.host.ip("neighbour flush dev client\nneighbour flush dev server")

    @staticmethod
    def serve(*argv):
        """Start a server, and return it once it listens."""
        server = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        guest.wait_until(lambda: "LISTEN" in guest.run("rdma", "resource", "show", "cm_id").stdout or
                         ":4853 00000000:0000 0A" in open("/proc/net/tcp").read(), 30)
        return server

    def rping(self):
        """Three pings. Return the client's command and output."""
        client = f"rping -c -I {CLIENT} -a {SERVER} -C 3 -S 40 -vV"
        with self.serve(*f"rping -s -a {SERVER} -C 3 -S 40 -v".split()) as server:
            try:
                done = guest.run(*client.split(), status=None)
                heard = server.communicate(timeout=30)[0]
            finally:
                server.kill()
        for status, text in (done.returncode, done.stdout + done.stderr), (server.returncode, heard):
            # On its way out, rping may close its event channel under its own thread.
            assert status == 0 or "rdma_get_cm_event: Bad file descriptor" in text, text
            assert text.count("ping data") == 3, text
        return client, done.stdout

    def close(self):
        for device in self.devices:
            guest.run("rdma", "link", "delete", device)
        self.host.ip("rule del oif client\nrule del oif server\nlink del client")
