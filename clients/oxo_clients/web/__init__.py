"""The web page. It runs in a process of its own, and knows the server only through OXI."""
