#include <stdio.h>

#ifdef _WIN32
__declspec(dllimport)
#endif
extern const unsigned PLUGIN_DATA;
unsigned plugin_first(unsigned), plugin_second(unsigned), plugin_third(void);
void plugin_panic(void);

int main(int count, char **arguments) {
    if (count > 1) plugin_panic();
    unsigned first = plugin_first(PLUGIN_DATA), second = plugin_second(PLUGIN_DATA);
    printf("%u %u %u\n", first, second, plugin_third());
}
