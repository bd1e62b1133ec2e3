"""PostgreSQL's protocol by hand, for what no driver would send."""
import base64
import hashlib
import hmac
import socket
import struct

from serving import PASSWORD


def strings(*texts):
    return b"".join(text.encode() + b"\0" for text in texts)


def message(kind, body=b""):
    return kind.encode() + struct.pack("!i", len(body) + 4) + body


def parse(sql, name="", oids=()):
    return message("P", strings(name, sql) + struct.pack(f"!H{len(oids)}I", len(oids), *oids))


def bind(*values, portal="", name="", binary=0):
    sized = b"".join(struct.pack("!i", len(value)) + value for value in values)
    return message("B", strings(portal, name) + struct.pack("!HHH", 1, binary, len(values)) + sized + b"\0\0")


def execute(rows=0, portal=""):
    return message("E", strings(portal) + struct.pack("!i", rows))


def query(sql):
    return message("Q", strings(sql))


SYNC = message("S")


class Wire:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()

    def read(self):
        head = self.file.read(5)
        return (chr(head[0]), self.file.read(struct.unpack("!i", head[1:])[0] - 4)) if head else ("", b"")

    def start(self, user="boss", version=3 << 16, more=()):
        body = struct.pack("!i", version) + strings("user", user, "database", "shop", *more, "")
        self.socket.sendall(struct.pack("!i", len(body) + 4) + body)
        return self.read()

    def challenge(self):
        self.socket.sendall(message("p", strings("SCRAM-SHA-256") + struct.pack("!i", 11) + b"n,,n=,r=abc"))
        return self.read()[1][4:].decode()

    def log_in(self, user="boss"):
        self.start(user)
        challenge = self.challenge()
        nonce, salt, rounds = (part[2:] for part in challenge.split(","))
        key = hmac.digest(hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), base64.b64decode(salt), int(rounds)),
                          b"Client Key", "sha256")
        final = f"c=biws,r={nonce}"
        signature = hmac.digest(hashlib.sha256(key).digest(), f"n=,r=abc,{challenge},{final}".encode(), "sha256")
        proof = base64.b64encode(bytes(a ^ b for a, b in zip(key, signature))).decode()
        assert self.ask(message("p", f"{final},p={proof}".encode())).endswith("K Z:I")
        return self

    def ask(self, *messages):
        """The replies up to ReadyForQuery or the end, each as its letter and what matters of it."""
        self.socket.sendall(b"".join(messages))
        replies = []
        while (reply := self.read())[0]:
            kind, body = reply
            if kind == "K":
                self.key = body
            fields = {field[:1]: field[1:] for field in body.split(b"\0")}
            detail = {"E": fields.get(b"C"), "N": fields.get(b"C"), "C": body[:-1], "Z": body, "D": body[6:]}.get(kind)
            replies.append(kind + (":" + detail.decode() if detail else ""))
            if kind == "Z":
                break
        return " ".join(replies)
