"""Moving lines over sockets, pipes and TLS, without ever making the referee wait."""
