"""An app that gives each user access for as long as one of their subscriptions runs.

export APP_WEBHOOK_SECRET=whsec_…
python app.py access.db live serve 3000
python app.py access.db check user-42
"""

import os
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BODY = 2 << 20
SCHEMA = """
CREATE TABLE IF NOT EXISTS subscriptions (provider TEXT, account TEXT, id TEXT, user TEXT, status TEXT,
    revision INTEGER, PRIMARY KEY (provider, account, id));
-- Any one subscription is enough, so the end of an old one takes nothing from a newer one.
CREATE VIEW IF NOT EXISTS access AS SELECT DISTINCT user FROM subscriptions
    WHERE user IS NOT NULL AND status IN ('trialing', 'active', 'past_due');
"""
# A message holds the whole state, whatever its type. One that comes again, or late, changes nothing.
KEEP_NEWEST = """
INSERT INTO subscriptions VALUES (:provider, :account, :subscription_id, :reference, :status, :revision)
ON CONFLICT (provider, account, id) DO UPDATE SET user = :reference, status = :status, revision = :revision
WHERE revision < :revision
"""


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
            # A test subscription must never let a live user in.
            if message["type"].startswith("subscription.") and message["data"]["mode"] == mode:
                # Committed before the answer. If it fails, the message comes again.
                with db:
                    db.execute(KEEP_NEWEST, message["data"])
            self.send_response(204)
            self.end_headers()

    HTTPServer.request_queue_size = 128
    server = HTTPServer(("127.0.0.1", port), Receiver)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    app = sqlite3.connect(sys.argv[1])
    app.executescript(SCHEMA)
    match sys.argv[2:]:
        case [mode, "serve", port]:
            serve(app, mode, int(port))
        case ["check", user]:
            has_access = app.execute("SELECT 1 FROM access WHERE user = ?", (user,)).fetchone()
            print("granted" if has_access else "denied")
        case _:
            sys.exit(__doc__)
