"""Ships each order once, however often and in whatever order Hookledger's messages come.

APP_WEBHOOK_SECRET=whsec_… python app.py shop.db 3000 stripe:default:live
"""

import json
import os
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BODY = 2 << 20
SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, amount INTEGER, currency TEXT);
CREATE TABLE IF NOT EXISTS states (id TEXT PRIMARY KEY, revision INTEGER, state TEXT);
CREATE TABLE IF NOT EXISTS first_captures (payment_id TEXT PRIMARY KEY, revision INTEGER, is_new INTEGER);
CREATE TABLE IF NOT EXISTS shipments (order_id TEXT PRIMARY KEY, payment_id TEXT);
CREATE TABLE IF NOT EXISTS reviews (payment_id TEXT PRIMARY KEY, reason TEXT);
"""


def handle(db: sqlite3.Connection, message_type: str, payment: dict[str, Any]) -> None:
    """Keeps the payment's newest state, which each message holds whole, and acts on it if it is a sale."""
    payment_id = payment["payment_id"]
    db.execute(
        "INSERT INTO states VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
        " SET revision = excluded.revision, state = excluded.state WHERE excluded.revision > revision",
        (payment_id, payment["revision"], json.dumps(payment)),
    )
    # A sale from before Hookledger is never announced, though what happens to it later is. So the oldest
    # message about its capture, if there is any, is a reversal. An operator's correction shows nothing of
    # the kind: the forged capture before it may have been withdrawn.
    is_reversed_at_provider = message_type == "payment.capture_reversed" and payment["cause"] != "rebuild"
    if message_type == "payment.captured" or is_reversed_at_provider:
        db.execute(
            "INSERT INTO first_captures VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
            " SET revision = excluded.revision, is_new = excluded.is_new WHERE excluded.revision < revision",
            (payment_id, payment["revision"], message_type == "payment.captured"),
        )

    sale = db.execute(
        "SELECT state, is_new FROM first_captures JOIN states ON id = payment_id WHERE id = ?", (payment_id,)
    ).fetchone()
    if sale:
        newest_state, is_new = sale
        fulfil(db, json.loads(newest_state), bool(is_new))


def fulfil(db: sqlite3.Connection, payment: dict[str, Any], is_new: bool) -> None:
    """Ships the payment's order, or asks for a review. Doing it again changes nothing."""
    payment_id, order_id = payment["payment_id"], payment["reference"]
    order = db.execute("SELECT amount, currency FROM orders WHERE id = ?", (order_id,)).fetchone()
    shipped_for = db.execute("SELECT payment_id FROM shipments WHERE order_id = ?", (order_id,)).fetchone()
    has_shipped = db.execute("SELECT 1 FROM shipments WHERE payment_id = ?", (payment_id,)).fetchone()
    kept = payment["captured"] - payment["refunded"] - payment["disputed"]
    pays_the_order = order == (kept, payment["currency"])

    problem = None
    if shipped_for == (payment_id,):
        problem = None if pays_the_order else "money went back after shipping"
    elif has_shipped:
        problem = "shipped under another reference"
    elif kept <= 0:
        pass
    elif not is_new:
        problem = "an older sale was captured again"
    elif shipped_for:
        problem = "a second payment for this order"
    elif not pays_the_order:
        problem = "does not match its order" if order else "no such order"
    else:
        db.execute("INSERT INTO shipments VALUES (?, ?)", (order_id, payment_id))

    db.execute("DELETE FROM reviews WHERE payment_id = ?", (payment_id,))
    if problem:
        db.execute("INSERT INTO reviews VALUES (?, ?)", (payment_id, problem))


def serve(db: sqlite3.Connection, webhook: Webhook, port: int, account: str) -> None:
    class Receiver(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            body = self.rfile.read(max(0, min(int(self.headers.get("content-length", 0)), MAX_BODY)))
            try:
                message = webhook.verify(body, dict(self.headers))
            except (WebhookVerificationError, ValueError):
                self.send_error(401)
                return
            data = message["data"]
            # A test payment, or one of another account, must never ship a real order.
            if message["type"].startswith("payment.") and account == "{provider}:{account}:{mode}".format(
                **data
            ):
                # One transaction, committed before the answer. If it fails, the message comes again.
                with db:
                    handle(db, message["type"], data)
            self.send_response(204)
            self.end_headers()

    HTTPServer.request_queue_size = 128
    server = HTTPServer(("127.0.0.1", port), Receiver)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    shop = sqlite3.connect(sys.argv[1])
    shop.executescript(SCHEMA)
    serve(shop, Webhook(os.environ["APP_WEBHOOK_SECRET"]), int(sys.argv[2]), sys.argv[3])
