// Thousands of handlers, more frees than can be held back, and new locks in reused memory.
#include "common.h"

struct node {
    struct node *next;
    pthread_mutex_t mutex;
};

static struct node *list;
static int handlers_run;

static void grow(int count)
{
    while (count--) {
        struct node *node = realloc(opaque(malloc(8)), sizeof *node);
        *node = (struct node){list, PTHREAD_MUTEX_INITIALIZER};
        list = node;
    }
}

static void clear(void)
{
    while (list) {
        struct node *node = list;
        pthread_mutex_lock(&node->mutex);
        list = node->next;
        pthread_mutex_unlock(&node->mutex);
        free(node);
    }
}

static void churn(void)
{
    clear();
    grow(10);
    handlers_run++;
}

static void show_count(void) { printf("%d handlers\n", handlers_run); }

int main(void)
{
    atexit(show_count);
    for (int i = 0; i < 5000; i++)
        atexit(churn);
    grow(100000);
}
