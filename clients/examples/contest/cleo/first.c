/* A folder with a Makefile. Its bot always plays the first legal move. */
#include <stdio.h>
#include <string.h>

int main(void) {
    static char line[64 * 1024 + 2];
    while (fgets(line, sizeof line, stdin)) {
        const char *legal = strstr(line, "\"legal\":[\"");
        char move[32];
        if (strstr(line, "\"type\":\"oxi\"")) puts("{\"type\":\"id\",\"name\":\"first\"}");
        else if (strstr(line, "\"type\":\"isready\"")) puts("{\"type\":\"readyok\"}");
        else if (legal && sscanf(legal, "\"legal\":[\"%31[^\"]", move) == 1)
            printf("{\"type\":\"bestmove\",\"move\":\"%s\"}\n", move);
        fflush(stdout);
    }
    return 0;
}
