"""Who may use the server."""

from okm.auth import tokens
from okm.auth.tokens import Token
from okm.engine.part import Part


class Admitting(Part):
    def create_token(self, role: str, *, user: str | None = None, name: str | None = None) -> tuple[str, Token]:
        """A new token for "admin", "application", "user" or "sparql". Its secret is told this once."""
        return tokens.create(self.workspace, role, user, name)

    def tokens(self) -> list[Token]:
        with self.workspace.turn() as knowledge:
            return sorted(knowledge[tokens.Tokens].by_digest.values(), key=lambda token: (token.created, token.id))

    def revoke_token(self, id: str) -> Token:
        """Revoke a token, by its id or its secret. The next request that bears it is refused."""
        return tokens.revoke(self.workspace, id)

    def authenticate(self, secret: str) -> Token | None:
        with self.workspace.turn() as knowledge:
            return knowledge[tokens.Tokens].by_digest.get(tokens.digest(secret))
