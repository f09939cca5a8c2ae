"""An OAuth 2 server made with Authlib, whose tokens last a second. It prints its port."""
# mypy: no-warn-unused-ignores

import os
import sys
import time
from typing import Any

from authlib.integrations.flask_oauth2 import AuthorizationServer, ResourceProtector  # type: ignore
from authlib.oauth2.rfc6749 import ClientMixin, TokenMixin, grants  # type: ignore
from authlib.oauth2.rfc6750 import BearerTokenValidator  # type: ignore
from flask import Flask  # type: ignore
from werkzeug.serving import make_server  # type: ignore

METHOD = sys.argv[1]  # How the client has to prove itself.


class Client(ClientMixin):  # type: ignore
    def get_allowed_scope(self, scope: str) -> str:
        return scope

    def check_client_secret(self, secret: str) -> bool:
        return secret == "a+secret/with=signs"

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method == METHOD

    def check_grant_type(self, grant_type: str) -> bool:
        return True


class Token(TokenMixin):  # type: ignore
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.expires_at = time.monotonic() + 1

    def check_client(self, client: Client) -> bool:
        return True

    def get_scope(self) -> str:
        return "read"

    def get_expires_in(self) -> int:
        return 1

    def is_expired(self) -> bool:
        return time.monotonic() > self.expires_at

    def is_revoked(self) -> bool:
        return False


tokens = [Token({"refresh_token": "first-refresh-token"})]


def find(name: str, value: str) -> Token | None:
    return next((token for token in tokens if token.fields.get(name) == value), None)


class ClientCredentials(grants.ClientCredentialsGrant):  # type: ignore
    TOKEN_ENDPOINT_AUTH_METHODS = [METHOD]


class Refresh(grants.RefreshTokenGrant):  # type: ignore
    TOKEN_ENDPOINT_AUTH_METHODS = [METHOD]
    INCLUDE_NEW_REFRESH_TOKEN = True

    def authenticate_refresh_token(self, refresh_token: str) -> Token | None:
        return find("refresh_token", refresh_token)

    def authenticate_user(self, token: Token) -> str:
        return "user"

    def revoke_old_credential(self, token: Token) -> None:
        tokens.remove(token)


class Validator(BearerTokenValidator):  # type: ignore
    def authenticate_token(self, access_token: str) -> Token | None:
        return find("access_token", access_token)


os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
app = Flask(__name__)
app.config["OAUTH2_REFRESH_TOKEN_GENERATOR"] = True
server = AuthorizationServer(app, lambda name: Client(), lambda fields, request: tokens.append(Token(fields)))
server.register_grant(ClientCredentials)
server.register_grant(Refresh)
protected = ResourceProtector()
protected.register_token_validator(Validator())
app.add_url_rule("/token", "token", server.create_token_response, methods=["POST"])
app.add_url_rule("/data", "data", protected("read")(lambda: "text"))
listener = make_server("127.0.0.1", 0, app)
print(listener.server_port, flush=True)
listener.serve_forever()
