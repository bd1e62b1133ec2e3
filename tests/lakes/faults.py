"""An HTTP proxy that records requests, and spoils the replies that a test chooses."""
import contextlib
import http.client
import http.server
import threading
import urllib.parse

PASS, BUSY, CUT, SILENCE = range(4)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        proxy = self.server
        proxy.requests.append((self.path, self.headers.get("Range")))
        fault = proxy.fault(self.path, self.headers)
        if fault == SILENCE:
            proxy.closing.wait()
            self.close_connection = True
        elif fault == BUSY:
            self.send_error(503)
        else:
            self.forward(fault == CUT)

    def forward(self, cuts):
        with contextlib.closing(http.client.HTTPConnection(self.server.target, timeout=30)) as upstream:
            upstream.request("GET", self.path, headers=dict(self.headers))
            reply = upstream.getresponse()
            body = reply.read()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:len(body) // 2] if cuts else body)
        self.close_connection = cuts

    def log_message(self, *arguments):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target = urllib.parse.urlsplit(target).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = lambda path, headers: PASS
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """The program may hang up at any time."""

    def __exit__(self, *failure):
        self.closing.set()
        self.shutdown()
        self.server_close()
