/* Private copies of the string functions. libc's are intercepted by the sanitizers, which would
 * take the preload's lock-free code for data races of the program. */
#include <stddef.h>

#define PRIVATE(name) __asm__(".hidden " #name)

PRIVATE(memcpy);
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

PRIVATE(memset);
void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)byte;
    return to;
}

PRIVATE(strlen);
size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

PRIVATE(strcmp);
int strcmp(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (unsigned char)*a - (unsigned char)*b;
}
