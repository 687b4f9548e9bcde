first: first.c
	$(CC) -O2 -o first first.c
