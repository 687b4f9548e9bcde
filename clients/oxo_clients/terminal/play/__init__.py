"""A person's side of an OXI conversation, whether with a server or a referee in this process."""
