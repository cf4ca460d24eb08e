/* NCCL's topology file, in which a cloud tells of the PCIe switches that its guests cannot see. */
#include "sysfs.h"

#include <expat.h>
#include <unistd.h>

enum {
    MOST_BYTES = 4 << 20,
    MOST_DEPTH = 32,
    MOST_FUNCTIONS = 4096
};

/* A function's path is "/cpuN", then the address of each element around it, then its own. */
typedef struct {
    XML_Parser parser;
    rb_strings *declared;
    char path[MOST_DEPTH * 20];
    size_t lengths[MOST_DEPTH], depth;
    unsigned cpus;
} reading;

static void open_element(void *self, const char *name, const char **attributes)
{
    reading *work = self;
    size_t length = strlen(work->path);
    char address[16];
    if (++work->depth > MOST_DEPTH || work->declared->count == MOST_FUNCTIONS) {
        XML_StopParser(work->parser, XML_FALSE);
        return;
    }
    work->lengths[work->depth - 1] = length;
    if (!strcmp(name, "cpu"))
        rb_format(work->path + length, sizeof work->path - length, "/cpu%u", work->cpus++);
    for (; !strcmp(name, "pci") && *attributes; attributes += 2) {
        if (strcmp(*attributes, "busid") != 0 || !rb_pci_address(attributes[1], address))
            continue;
        rb_format(work->path + length, sizeof work->path - length, "/%s", address);
        *RB_APPEND(work->declared->items, work->declared->count) = rb_strdup(work->path);
    }
}

static void close_element(void *self, const char *name RB_UNUSED)
{
    reading *work = self;
    if (work->depth && work->depth <= MOST_DEPTH)
        work->path[work->lengths[--work->depth]] = '\0';
}

bool rb_nccl_topology_parse(const char *text, const char *origin, rb_pci_map *map, rb_error *error)
{
    reading work = {.parser = rb_allocated(XML_ParserCreate("UTF-8")), .declared = &map->declared};
    XML_SetUserData(work.parser, &work);
    XML_SetElementHandler(work.parser, open_element, close_element);
    bool good = XML_Parse(work.parser, text, (int)strlen(text), XML_TRUE) == XML_STATUS_OK;
    enum XML_Error code = XML_GetErrorCode(work.parser);
    if (!good)
        rb_fail(error, "%s:%lu: %s", origin, (unsigned long)XML_GetCurrentLineNumber(work.parser),
                code == XML_ERROR_ABORTED ? "more than 4096 PCI functions, or more than 32 levels"
                                          : XML_ErrorString(code));
    XML_ParserFree(work.parser);
    return good &&
           (map->declared.count || rb_fail(error, "%s has no <pci busid=...> element", origin));
}

/* Where NCCL looks. A prolog has none of a job's environment, so the host's file counts too. */
static char *find_file(void)
{
    static const char key[] = "NCCL_TOPO_FILE=",
                      usual[] = "/var/run/nvidia-topologyd/virtualTopology.xml";
    const char *given = getenv("NCCL_TOPO_FILE");
    if (given)
        return *given ? rb_strdup(given) : NULL;
    rb_error unread;
    RB_AUTO char *settings = rb_read_text_file("/etc/nccl.conf", MOST_BYTES, &unread);
    for (char *rest = settings, *line; (line = strsep(&rest, "\n"));)
        if (!strncmp(line, key, strlen(key)))
            return rb_strdup(rb_trim(line + strlen(key)));
    return access(usual, R_OK) ? NULL : rb_strdup(usual);
}

bool rb_nccl_topology_load(rb_pci_map *map, rb_error *error)
{
    RB_AUTO char *path = find_file();
    RB_AUTO char *text = path ? rb_read_text_file(path, MOST_BYTES, error) : NULL;
    return !path || (text && rb_nccl_topology_parse(text, path, map, error)) ||
           rb_fail(error,
                   "NCCL's topology file tells which GPU is nearest: %s. Correct it, or set "
                   "NCCL_TOPO_FILE to nothing",
                   error->text);
}
