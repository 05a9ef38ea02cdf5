"""A shop that tells Hookledger what each order costs, and ships it once when it is paid.

export HOOKLEDGER_TOKEN=$(hookledger tokens create shop --role app)
export HOOKLEDGER_URL=http://127.0.0.1:8081 APP_WEBHOOK_SECRET=whsec_…
python app.py shop.db live serve 3000
python app.py shop.db live order order-1001 9690 USD
"""

import json
import os
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BODY = 2 << 20
SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, status TEXT, revision INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS shipments (id TEXT PRIMARY KEY);
CREATE VIEW IF NOT EXISTS paid AS SELECT id FROM orders WHERE status IN ('paid', 'overpaid');
-- Shipped, and then refunded or unpaid: a person has to stop the parcel or ask for the money.
CREATE VIEW IF NOT EXISTS reviews AS
    SELECT id, status FROM orders JOIN shipments USING (id) WHERE status NOT IN ('paid', 'overpaid');
"""


def place_order(db: sqlite3.Connection, mode: str, order_id: str, amount: int, currency: str) -> None:
    # Stored first, since order.paid comes at once if the payment is already there.
    with db:
        db.execute("INSERT OR IGNORE INTO orders (id) VALUES (?)", (order_id,))
    url = f"{os.environ['HOOKLEDGER_URL']}/api/v1/orders/{quote(order_id, safe='')}"
    terms = json.dumps({"amount": amount, "currency": currency, "mode": mode}).encode()
    headers = {"authorization": f"Bearer {os.environ['HOOKLEDGER_TOKEN']}"}
    with urlopen(Request(url, terms, headers, method="PUT"), timeout=10) as answer:
        print(json.load(answer)["status"])


def handle(db: sqlite3.Connection, message_type: str, order: dict[str, Any]) -> None:
    """A message that comes again, or after a newer one, ships nothing twice and undoes nothing."""
    keep_newest = "UPDATE orders SET status = :status, revision = :revision"
    db.execute(f"{keep_newest} WHERE id = :reference AND revision < :revision", order)
    if message_type == "order.paid":
        db.execute("INSERT OR IGNORE INTO shipments SELECT id FROM paid WHERE id = :reference", order)


def serve(db: sqlite3.Connection, mode: str, port: int) -> None:
    webhook = Webhook(os.environ["APP_WEBHOOK_SECRET"])

    class Receiver(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            body = self.rfile.read(max(0, min(int(self.headers.get("content-length", 0)), MAX_BODY)))
            try:
                message = webhook.verify(body, dict(self.headers))
            except (WebhookVerificationError, ValueError):
                self.send_error(401)
                return
            # A test order must never ship a live one that has the same reference.
            if message["type"].startswith("order.") and message["data"]["mode"] == mode:
                # One transaction, committed before the answer. If it fails, the message comes again.
                with db:
                    handle(db, message["type"], message["data"])
            self.send_response(204)
            self.end_headers()

    HTTPServer.request_queue_size = 128
    server = HTTPServer(("127.0.0.1", port), Receiver)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    shop = sqlite3.connect(sys.argv[1])
    shop.executescript(SCHEMA)
    match sys.argv[2:]:
        case [mode, "serve", port]:
            serve(shop, mode, int(port))
        case [mode, "order", order_id, amount, currency]:
            place_order(shop, mode, order_id, int(amount), currency)
        case _:
            sys.exit(__doc__)
