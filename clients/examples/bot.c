/* A whole bot in C. It plays every game, at random.

       cc -O2 bot.c -o bot
       oxo match cmd:./bot random

   It finds fields by their quoted names, which is safe because a quote inside a JSON string is
   always escaped. A bot that reads `state` will want a JSON library. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_LINE = 64 * 1024 + 2, MAX_MOVES = 2048 };

/* Where the value of a field starts, or NULL. `key` comes with its quotes. */
static char *field(char *line, const char *key) {
    for (char *at = strstr(line, key); at; at = strstr(at + 1, key)) {
        char *after = at + strlen(key) + strspn(at + strlen(key), " ");
        if (*after == ':') return after + 1 + strspn(after + 1, " ");
    }
    return NULL;
}

static int has_type(char *line, const char *quoted) {
    const char *type = field(line, "\"type\"");
    return type && strncmp(type, quoted, strlen(quoted)) == 0;
}

static void answer(char *go) {
    long long id = atoll(field(go, "\"id\""));
    char *legal = field(go, "\"legal\""), *moves[MAX_MOVES];
    const char *between = "[\", ";
    int count = 0;
    *strchr(legal, ']') = '\0';
    for (char *move = strtok(legal, between); move && count < MAX_MOVES; move = strtok(NULL, between))
        moves[count++] = move;
    printf("{\"type\":\"bestmove\",\"id\":%lld,\"move\":\"%s\"}\n", id, moves[rand() % count]);
}

int main(void) {
    static char line[MAX_LINE];
    srand((unsigned)time(NULL));
    while (fgets(line, sizeof line, stdin) && !has_type(line, "\"quit\"")) {
        if (has_type(line, "\"oxi\"")) puts("{\"type\":\"id\",\"name\":\"c-bot\"}");
        else if (has_type(line, "\"isready\"")) puts("{\"type\":\"readyok\"}");
        else if (has_type(line, "\"go\"")) answer(line);
        fflush(stdout); /* Without this, the referee hears nothing. */
    }
    return 0;
}
