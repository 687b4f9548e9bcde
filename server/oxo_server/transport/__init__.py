"""Moving lines over sockets and pipes, without ever making the referee wait."""
