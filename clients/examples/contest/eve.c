/* This entrant does not compile, so it forfeits its games. */
int main(void) { return 0 }
