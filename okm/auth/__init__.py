"""Who may use the server: access tokens, and log-ins to the admin UI."""
