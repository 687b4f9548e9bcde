from oxo_server.cli import main

main()
