/* simfab DIRECTORY <DESCRIPTION: builds a fabric's state there, and prints "HOST PORTS" lines. */
#include "simfab.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct fabric *fabric;
static int line_number;

void refuse(const char *format, ...)
{
    va_list arguments;

    fputs("simfab: ", stderr);
    if (line_number)
        fprintf(stderr, "line %d: ", line_number);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(2);
}

static void create_state(const char *directory)
{
    int fd = chdir(directory) == 0 ? open("state", O_RDWR | O_CREAT | O_EXCL, 0600) : -1;

    if (fd < 0 || ftruncate(fd, sizeof(*fabric)) != 0)
        refuse("cannot create the state in %s: %s", directory, strerror(errno));
    fabric = mmap(NULL, sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fabric == MAP_FAILED)
        refuse("cannot map the state: %s", strerror(errno));
    close(fd);
    fabric->size = sizeof(*fabric);
    fabric->queue_bytes = 8192;
    fabric->next_drain = NEVER;
    fabric->arena_used = 1; /* ring 0 ends a free list */
    /* Switch 0, which costs nothing, joins the ports that name no other. */
    fabric->switch_count = 1;
    fabric->switches[0].lane = 1;
    fabric->lane_count = 2;
}

static void read_line(char *line)
{
    char *words[80], *word;
    int count = 0;

    if (strncmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    while ((word = strsep(&line, " \t\r\n")) && *word != '#') {
        if (count == (int)COUNT(words))
            refuse("too many words");
        if (*word)
            words[count++] = word;
    }
    if (count > 0)
        describe(words, count);
}

static void list_hosts(void)
{
    int present = 0;

    for (int i = 0; i < fabric->port_count; i++) {
        present += !fabric->ports[i].missing;
        if (i + 1 == fabric->port_count || fabric->ports[i + 1].unit == 0) {
            printf("%s %d\n", fabric->ports[i].host, present);
            present = 0;
        }
    }
}

int main(int argc, char **argv)
{
    char *line = NULL;
    size_t size = 0;

    if (argc != 2)
        refuse("usage: simfab DIRECTORY <DESCRIPTION");
    create_state(argv[1]);
    while (getline(&line, &size, stdin) >= 0) {
        line_number++;
        read_line(line);
    }
    free(line);
    line_number = 0;
    finish_description();
    sysfs_write();
    gpus_write();
    list_hosts();
    return 0;
}
