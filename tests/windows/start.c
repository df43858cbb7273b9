/* An executable's start. Rust reads its arguments from the system. */

void construct(void), ExitProcess(int);
int main(int, char **);

void mainCRTStartup(void) {
    construct();
    ExitProcess(main(0, 0));
}
